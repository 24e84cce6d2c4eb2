"""Options that several commands share, and printing a report as they ask."""

import json
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from kbrr.models.device_choice import on_device

if TYPE_CHECKING:
    from kbrr.report.layout import Depth
    from kbrr.report.report import Report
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
Task = Annotated[str, Argument(help="A task's name, or a spec file.")]
Base = Annotated[str | None, Option(help="Start from this model instead of the recipe's.")]
Epochs = Annotated[float | None, Option(help="Replace the recipe's number of epochs.")]
TrainingLimit = Annotated[int | None, Option(min=1, help="Train on a fixed sample of this size.")]
Published = Annotated[bool, Option("--published", help="Also show the thesis's figures, which are from other data.")]
Split = Annotated[str | None, Option(help="The task's split, if not its default.")]
Limit = Annotated[int | None, Option(min=1, help="Use a fixed sample of this size, spread over groups.")]
Metrics = Annotated[str | None, Option(metavar="A,B", help="Metric names; `kbrr list` shows them.")]
Baseline = Annotated[str | None, Option(help="Compare with this system. By default `unbiased`, else the first.")]
By = Annotated[
    list[str] | None, Option(metavar="FIELD", help="Break down by an example field, `group` or `knowledge_length`.")
]
Chance = Annotated[bool, Option("--chance", help="Add the chance level of each _k and _src metric.")]
Missing = Annotated[MissingRule, Option(help="Refuse missing and failed responses, score them as empty, or skip them.")]
Out = Annotated[Path | None, Option(help="The run folder. By default one in ./runs, named after the settings.")]
Fields = Annotated[list[str] | None, Option("--field", metavar="FIELD=COLUMN", help="Say which column holds a field.")]
Language = Annotated[str | None, Option(help="A code such as en, de or ja. By default it is detected.")]
OnlySystems = Annotated[list[str] | None, Option("--system", help="Take only this system. Repeat for more.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on a Ray cluster: HOST:PORT, or `local`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
FormatChoice = Annotated[Format, Option("--format", help="How to print the results.")]
Details = Annotated[bool, Option("--details", help="Show every test, effect size and signature.")]
PerExample = Annotated[Path | None, Option(metavar="FILE", help="Write each response's scores as JSON Lines.")]


def print_report(report: "Report", form: Format, as_json: bool, depth: "Depth", per_example: Path | None) -> None:
    if per_example is not None:
        import jsonlines

        from kbrr.report.exports import per_response_rows
        from kbrr.storage import replacing

        with replacing(per_example) as draft, jsonlines.open(draft, "w") as writer:
            writer.write_all(per_response_rows(report.findings))
    if as_json or form is Format.json:
        sys.stdout.write(report.to_json())
    elif form is Format.csv:
        sys.stdout.write(report.to_csv())
    elif form is Format.table:
        report.show(depth)
    else:
        sys.stdout.write(report.to_markdown(depth) if form is Format.markdown else report.to_latex(depth))


def print_result(result: Any, document_of: Callable[[Any], "Document"], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
        return
    from kbrr.report.terminal import print_document

    print_document(document_of(result))
