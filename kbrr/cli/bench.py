"""`kbrr bench`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from kbrr.cli import options
from kbrr.cli.options import Format, MissingRule
from kbrr.errors import InputError

app = Typer(no_args_is_help=True, help="Generate responses for a task, and score them.")
Seeds = Annotated[int | None, Option(min=1, help="How many seeds to run.")]
Model = Annotated[str | None, Option(help="Run the systems on this model instead of their own.")]
Attention = Annotated[bool, Option("--attention", help="Plot each segment's share of attention, by layer and step.")]


@app.command()
def run(
    task: options.Task = "demo",
    system: Annotated[
        list[str] | None, Option(help="A name, spec file or FILE.py:Class. Repeat for more. By default, every profile.")
    ] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    seeds: Seeds = None,
    metrics: options.Metrics = None,
    model: Model = None,
    baseline: options.Baseline = None,
    by: options.By = None,
    chance: options.Chance = False,
    attention: Attention = False,
    missing: options.Missing = MissingRule.error,
    out: options.Out = None,
    ray: options.Ray = None,
    per_example: options.PerExample = None,
    with_texts: options.WithTexts = False,
    caption: options.Caption = None,
    label: options.Label = None,
    published: options.Published = False,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Run systems on a task. Repeat the command to resume."""
    from kbrr.api import running

    output = options.Output(form, as_json, "details" if details else "scores", per_example, with_texts, caption, label)
    with options.prints_to_stderr():
        report = running.run(
            task,
            system or (),
            split=split,
            limit=limit,
            seeds=seeds,
            metrics=metrics,
            model=model,
            baseline=baseline,
            by=by or (),
            chance=chance,
            attention=attention,
            missing=missing.value,
            out=out,
            ray=ray,
        )
    output.show(report.with_published() if published else report)


@app.command()
def tune(
    task: options.Task,
    system: Annotated[
        list[str] | None, Option(help="A swept spec, or a family of profiles. Repeat for more. By default, the task's.")
    ] = None,
    maximise: Annotated[
        str | None, Option(metavar="METRIC", help="By default overall, or outside English a _k metric.")
    ] = None,
    margin: Annotated[
        list[str] | None,
        Option(metavar="METRIC=LOSS", help="Replaces the defaults: chrf_tg=1 and faithfulness_k=5. Repeat for more."),
    ] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    valid_limit: Annotated[int | None, Option(min=1, help="The same for the validation split.")] = None,
    seeds: Seeds = None,
    metrics: options.Metrics = None,
    model: Model = None,
    attention: Attention = False,
    out: Annotated[Path | None, Option(help="A folder for the two run folders, which are named by split.")] = None,
    ray: options.Ray = None,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Choose each system's strength on the validation split, and report only that on the test split."""
    from kbrr.api import tuning

    with options.prints_to_stderr():
        report = tuning.tune(
            task,
            system or (),
            maximise=maximise,
            margins=dict(map(_margin, margin)) if margin else None,
            split=split,
            limit=limit,
            valid_limit=valid_limit,
            seeds=seeds,
            metrics=metrics,
            model=model,
            attention=attention,
            out=out,
            ray=ray,
        )
    options.Output(form, as_json, "details" if details else "scores").show(report)


def _margin(text: str) -> tuple[str, float]:
    metric, _, loss = text.rpartition("=")
    try:
        return metric, float(loss)
    except ValueError as error:
        raise InputError(f"--margin {text} gives no number", "Write it as in --margin chrf_tg=1.") from error
