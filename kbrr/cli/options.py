"""Options that several commands share, and printing a report as they ask."""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from kbrr.errors import InputError
from kbrr.models.device_choice import on_device

if TYPE_CHECKING:
    from kbrr.report.layout import Depth
    from kbrr.report.report import Report
    from kbrr.report.row_files import Rows
    from kbrr.report.table import Document


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


class MissingRule(StrEnum):
    error = "error"
    empty = "empty"
    skip = "skip"


def _use_device(context: Context, name: str | None) -> str | None:
    """For as long as the command runs, so that no command has to pass the choice on."""
    context.with_resource(on_device(name))
    return name


Device = Annotated[
    str | None,
    Option(callback=_use_device, help="Run models here: cpu, cuda:1, mps. By default a GPU, if there is one."),
]
Root = Annotated[Path, Option(help="The leaderboard's folder.")]
DEFAULT_ROOT = Path("leaderboard")
Task = Annotated[str, Argument(help="A task's name, or a spec file.")]
JoinedTask = Annotated[str | None, Option("--task", help="Join the responses to this task's examples, by id.")]
JoinedExamples = Annotated[Path | None, Option("--examples", help="Join the responses to the examples in this file.")]
Base = Annotated[str | None, Option(help="Start from this model instead of the recipe's.")]
Epochs = Annotated[float | None, Option(help="Replace the recipe's number of epochs.")]
TrainingLimit = Annotated[int | None, Option(min=1, help="Train on a fixed sample of this size.")]
Published = Annotated[bool, Option("--published", help="Also show the thesis's figures, which are from other data.")]
Split = Annotated[str | None, Option(help="The task's split, if not its default.")]
Limit = Annotated[int | None, Option(min=1, help="Use a fixed sample of this size, spread over groups.")]
Metrics = Annotated[str | None, Option(metavar="A,B", help="Names from `kbrr list`, or FILE.py:Class.")]
Baseline = Annotated[str | None, Option(help="Compare with this system. By default `unbiased`, else the first.")]
By = Annotated[
    list[str] | None, Option(metavar="FIELD", help="Break down by an example field, `group` or `knowledge_length`.")
]
Chance = Annotated[bool, Option("--chance", help="Add the chance level of each _k and _src metric.")]
Missing = Annotated[MissingRule, Option(help="Refuse missing and failed responses, score them as empty, or skip them.")]
Out = Annotated[Path | None, Option(help="The run folder. By default one in ./runs, named after the settings.")]
Fields = Annotated[
    list[str] | None, Option("--field", metavar="FIELD=COLUMN", help="Say which column holds a field. Repeat for more.")
]
Language = Annotated[str | None, Option(help="A code such as en, de or ja. By default it is detected.")]
OnlySystems = Annotated[list[str] | None, Option("--system", help="Take only this system. Repeat for more.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on a Ray cluster: HOST:PORT, or `local`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
FormatChoice = Annotated[Format, Option("--format", help="How to print the results.")]
Details = Annotated[bool, Option("--details", help="Show every test, effect size and signature.")]
KeepMarkup = Annotated[bool, Option("--keep-markup", help="Score reasoning, control tokens and citations as words.")]
PerExample = Annotated[
    Path | None, Option(metavar="FILE", help="Write each response's scores: .jsonl, .json, .csv, .xlsx or .parquet.")
]
WithTexts = Annotated[bool, Option("--with-texts", help="Add context, knowledge and references to --per-example.")]
Caption = Annotated[str | None, Option(help="The caption of the LaTeX table.")]
Label = Annotated[str | None, Option(help="The label of the LaTeX table, such as tab:results.")]


@dataclass(frozen=True)
class Output:
    """How a report is to be shown. It is built first, so that a mistake here costs no work."""

    form: Format
    as_json: bool
    depth: "Depth"
    per_example: Path | None = None
    with_texts: bool = False
    caption: str | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        from kbrr.report.markup import require_label
        from kbrr.report.row_files import require_writable

        if self.with_texts and self.per_example is None:
            raise InputError("--with-texts is for the file of --per-example", "Name that file.")
        if (self.caption or self.label) and self.form is not Format.latex:
            raise InputError("--caption and --label are for LaTeX", "Add --format latex.")
        if self.per_example is not None:
            require_writable(self.per_example)
        require_label(self.label)

    def show(self, report: "Report") -> None:
        if self.per_example is not None:
            report.save_per_example(self.per_example, self.with_texts)
        if self.as_json or self.form is Format.json:
            sys.stdout.write(report.to_json())
        elif self.form is Format.csv:
            sys.stdout.write(report.to_csv())
        elif self.form is Format.markdown:
            sys.stdout.write(report.to_markdown(self.depth))
        elif self.form is Format.latex:
            sys.stdout.write(report.to_latex(self.depth, self.caption, self.label))
        else:
            report.show(self.depth)


def prints_to_stderr() -> AbstractContextManager[object]:
    """What a plugin prints is not a result."""
    return redirect_stdout(sys.stderr)


def print_result(
    result: Any,
    document_of: Callable[[Any], "Document"],
    as_json: bool,
    form: Format = Format.table,
    rows_of: Callable[[Any], "Rows"] | None = None,
) -> None:
    if as_json or form is Format.json:
        print(json.dumps(result, indent=2, allow_nan=False))
        return
    from kbrr.report import markup, row_files, terminal

    if form is Format.csv and rows_of:
        sys.stdout.write(row_files.to_csv(rows_of(result)))
    elif form is Format.markdown:
        sys.stdout.write(markup.to_markdown(document_of(result)))
    elif form is Format.latex:
        sys.stdout.write(markup.to_latex(document_of(result)))
    else:
        terminal.print_document(document_of(result))
