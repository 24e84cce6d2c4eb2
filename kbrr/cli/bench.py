"""`kbrr bench`."""

import contextlib
import sys
from typing import Annotated

from typer import Option, Typer

from kbrr.cli import options
from kbrr.cli.options import Format, MissingRule

app = Typer(no_args_is_help=True, help="Generate responses for a task, and score them.")


@app.command()
def run(
    task: options.Task = "demo",
    system: Annotated[
        list[str] | None, Option(help="A name, spec file or FILE.py:Class. Repeat for more. By default, every profile.")
    ] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to run.")] = None,
    metrics: options.Metrics = None,
    model: Annotated[str | None, Option(help="Run the systems on this model instead of their own.")] = None,
    baseline: options.Baseline = None,
    by: options.By = None,
    chance: options.Chance = False,
    missing: options.Missing = MissingRule.error,
    out: options.Out = None,
    ray: options.Ray = None,
    per_example: options.PerExample = None,
    published: options.Published = False,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
) -> None:
    """Run systems on a task. Repeat the command to resume."""
    from kbrr.api import running

    with contextlib.redirect_stdout(sys.stderr):  # What a plugin prints is not a result.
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
            ray=ray,
        )
    report = report.with_published() if published else report
    options.print_report(report, form, as_json, "details" if details else "scores", per_example)
