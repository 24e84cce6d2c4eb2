"""The object that `run`, `score` and `compare` return."""

import base64
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from kbrr.analysis.curves import curves_of
from kbrr.analysis.findings import Findings
from kbrr.errors import InputError, first_line, unknown_name
from kbrr.metrics.names import first_of_side, split_names
from kbrr.report import exports, markup, row_files
from kbrr.report.attention import attention_appendix
from kbrr.report.bias_plot import bias_figure
from kbrr.report.layout import Depth, document_of
from kbrr.report.published import SOURCE, published_beside, published_tables
from kbrr.report.table import Appendix, Document
from kbrr.report.terminal import print_document
from kbrr.report.tradeoff_plot import tradeoff_figure
from kbrr.runs.attention import read_attention
from kbrr.storage import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd


class Report:
    """Scores, intervals and tests.

    Attributes:
        systems: Each score with its interval, by system and metric. Indexing the report gives the same.
        comparisons: Each system's difference from its baseline, with the tests.

    Example:
        report["new"]["overall"].value
        report.to_latex(caption="Replies to guests")
    """

    def __init__(self, findings: Findings, appendices: Sequence[Appendix] = ()) -> None:
        self.findings = findings
        self.appendices = appendices
        self.systems = findings.overall.estimates
        self.comparisons = findings.overall.differences

    @property
    def folder(self) -> Path | None:
        folders = self.findings.scored.run.folders
        return folders[0] if len(folders) == 1 else None

    def __getitem__(self, system: str) -> Any:
        return self.systems[system]

    def to_dict(self) -> dict[str, Any]:
        return exports.as_dict(self.findings) | {appendix.key: appendix.data for appendix in self.appendices}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(exports.flat_rows(self.findings))

    def per_example(self, with_texts: bool = False) -> "pd.DataFrame":
        """A row per response. `with_texts` adds its context, knowledge, references and other columns."""
        import pandas as pd

        return pd.DataFrame(exports.per_response_rows(self.findings, with_texts))

    def save_per_example(self, path: str | Path, with_texts: bool = False) -> None:
        """The same rows, in the format that the file's suffix names."""
        row_files.write_rows(Path(path), list(exports.per_response_rows(self.findings, with_texts)))

    def to_csv(self) -> str:
        return row_files.to_csv(exports.flat_rows(self.findings))

    def to_markdown(self, depth: Depth = "differences") -> str:
        return markup.to_markdown(self._document(depth))

    def to_latex(self, depth: Depth = "scores", caption: str | None = None, label: str | None = None) -> str:
        """With booktabs, and each metric's best score in bold."""
        return markup.to_latex(self._document(depth), caption, label)

    def show(self, depth: Depth = "differences", console: Console | None = None) -> None:
        print_document(self._document(depth), console)

    def plot(self, path: str | Path, metrics: Sequence[str] | None = None) -> None:
        """Save the plot of score against bias, in the format that the file's suffix names."""
        if not curves_of(self.findings.scored.run.systems):
            raise InputError("No system here has a bias to plot", "Include a profile such as knowledge-5.")
        _save(bias_figure(self.findings, metrics), Path(path))

    def plot_tradeoff(self, path: str | Path, metrics: str | Sequence[str] | None = None) -> None:
        """Save a plot of two metrics, with 95% intervals. By default, the first `_k` and the first `_tg` one."""
        scored = self.findings.scored
        names = split_names(metrics) if metrics else [first_of_side(scored.run.metrics, side) for side in ("k", "tg")]
        if len(names) != 2 or None in names:
            raise InputError(
                "This plot needs two metrics, by default a _k and a _tg one", "Name them, as in --axes recall_k,length."
            )
        for name in names:
            if name not in scored.run.metrics:
                raise unknown_name("metric of this report", str(name), scored.run.metrics)
        across, up = (scored.metrics[str(name)] for name in names)
        unranked = [name for name, system in scored.run.systems.items() if system.record.reference]
        _save(tradeoff_figure(self.systems, unranked, across.name, up.name, (across.better, up.better)), Path(path))

    def save_beside_run(self, folder: Path) -> None:
        """Write report.json and the plots, unless they already show these results."""
        content, path = self.to_json(), folder / "report.json"
        is_current = path.exists() and path.read_text(encoding="utf-8") == content
        figures = {appendix.key: appendix.figure for appendix in self.appendices if appendix.figure}
        if curves_of(self.findings.scored.run.systems):
            figures["bias"] = lambda: bias_figure(self.findings)
        for name, figure in figures.items():
            if not (is_current and (folder / f"{name}.png").exists()):
                _save(figure(), folder / f"{name}.png")
        write_text(path, content)

    def with_published(self) -> "Report":
        """The same report, with the thesis's figures for its tasks and systems in tables of their own."""
        figures = published_beside(self.findings)
        data = {"source": SOURCE, "from_other_data": True, "ranked": False, "tasks": figures}
        appendix = Appendix("published", data, Document(published_tables(figures)))
        return Report(self.findings, [*self.appendices, appendix]) if figures else self

    def with_attention(self, is_wanted: bool = True) -> "Report":
        """The same report, with the attention that its run folder holds."""
        saved = read_attention(self.folder) if is_wanted and self.folder else {}
        recorded = {name: saved[name] for name in self.systems if name in saved}
        return Report(self.findings, [*self.appendices, attention_appendix(recorded)]) if recorded else self

    def _document(self, depth: Depth) -> Document:
        parts = [document_of(self.findings, depth), *(appendix.document for appendix in self.appendices)]
        return Document([table for part in parts for table in part.tables], [n for part in parts for n in part.notes])

    def _repr_html_(self) -> str:
        images = []
        for appendix in self.appendices:
            if appendix.figure:
                appendix.figure().savefig(content := io.BytesIO(), format="png")
                source = base64.b64encode(content.getvalue()).decode()
                images.append(f'<img alt="Plot of {appendix.key}" src="data:image/png;base64,{source}">')
        return markup.to_html(self._document("differences")) + "".join(images)

    def __repr__(self) -> str:
        text = io.StringIO()
        self.show(console=Console(file=text, width=100, force_jupyter=False))
        return text.getvalue()


def _save(figure: Any, path: Path) -> None:
    with replacing(path) as draft:
        try:
            figure.savefig(draft, format=path.suffix[1:] or "png")
        except ValueError as error:
            raise InputError(f"Cannot write {path}: {first_line(error)}", "Use .png, .svg or .pdf.") from error
