"""`kbrr bench`."""

from typing import Annotated

from typer import Argument, Option, Typer

from kbrr.cli import options
from kbrr.cli.options import Format, MissingRule

app = Typer(no_args_is_help=True, help="Generate responses for a task, and score them.")


@app.command()
def run(
    task: Annotated[str, Argument(help="A task's name, or a spec file.")] = "demo",
    system: Annotated[
        list[str] | None, Option(help="A profile, plugin or spec file. Repeat for more. By default, every profile.")
    ] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to run.")] = None,
    metrics: options.Metrics = None,
    model: Annotated[str | None, Option(help="Run the profiles on this checkpoint instead of the task's.")] = None,
    baseline: options.Baseline = None,
    by: options.By = None,
    chance: options.Chance = False,
    missing: options.Missing = MissingRule.error,
    out: options.Out = None,
    per_example: options.PerExample = None,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
) -> None:
    """Run systems on a task. Repeat the command to resume."""
    from kbrr.api import running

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
        missing=missing.value,
        out=out,
    )
    options.print_report(report, form, as_json, "details" if details else "scores", per_example)
