"""The object that `run`, `score` and `compare` return."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from kbrr.analysis.findings import Findings
from kbrr.errors import InputError, first_line
from kbrr.report import exports, markup
from kbrr.report.bias_plot import bias_figure, curves_of
from kbrr.report.layout import Depth, document_of
from kbrr.report.published import SOURCE, Figures, published_beside, published_tables
from kbrr.report.table import Document
from kbrr.report.terminal import print_document
from kbrr.storage import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd


class Report:
    """Scores, intervals and tests. `report["system"]["metric"]` is one score with its interval."""

    def __init__(self, findings: Findings, published: Figures | None = None) -> None:
        self.findings = findings
        self.published = published or {}
        self.systems = findings.overall.estimates
        self.comparisons = findings.overall.differences

    @property
    def folder(self) -> Path | None:
        folders = self.findings.scored.run.folders
        return folders[0] if len(folders) == 1 else None

    def __getitem__(self, system: str) -> Any:
        return self.systems[system]

    def to_dict(self) -> dict[str, Any]:
        published = {"source": SOURCE, "from_other_data": True, "ranked": False, "tasks": self.published}
        return exports.as_dict(self.findings) | ({"published": published} if self.published else {})

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(exports.flat_rows(self.findings))

    def per_example(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(exports.per_response_rows(self.findings))

    def to_csv(self) -> str:
        return exports.to_csv(exports.flat_rows(self.findings))

    def to_markdown(self, depth: Depth = "differences") -> str:
        return markup.to_markdown(self._document(depth))

    def to_latex(self, depth: Depth = "scores") -> str:
        return markup.to_latex(self._document(depth))

    def show(self, depth: Depth = "differences", console: Console | None = None) -> None:
        print_document(self._document(depth), console)

    def plot(self, path: str | Path, metrics: Sequence[str] | None = None) -> None:
        """Save the plot of score against bias, in the format that the file's suffix names."""
        if not curves_of(self.findings.scored.run.systems):
            raise InputError("No system here has a bias to plot", "Include a profile such as knowledge-5.")
        with replacing(Path(path)) as draft:
            try:
                bias_figure(self.findings, metrics).savefig(draft, format=Path(path).suffix[1:] or "png")
            except ValueError as error:
                raise InputError(f"Cannot write {path}: {first_line(error)}", "Use .png, .svg or .pdf.") from error

    def save_beside_run(self, folder: Path) -> None:
        """Write report.json and bias.png, unless they already show these results."""
        content, path, plot = self.to_json(), folder / "report.json", folder / "bias.png"
        is_current = path.exists() and path.read_text(encoding="utf-8") == content
        if curves_of(self.findings.scored.run.systems) and not (is_current and plot.exists()):
            self.plot(plot)
        write_text(path, content)

    def with_published(self) -> "Report":
        """The same report, with the thesis's figures for its tasks and systems in tables of their own."""
        return Report(self.findings, published_beside(self.findings))

    def _document(self, depth: Depth) -> Document:
        own = document_of(self.findings, depth)
        return Document(own.tables + published_tables(self.published), own.notes)

    def _repr_html_(self) -> str:
        return markup.to_html(self._document("differences"))

    def __repr__(self) -> str:
        text = io.StringIO()
        self.show(console=Console(file=text, width=100, force_jupyter=False))
        return text.getvalue()
