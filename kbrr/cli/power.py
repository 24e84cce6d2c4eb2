"""`kbrr power`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kbrr.cli import options


def power(
    runs: Annotated[list[Path], Argument(help="The run folders of a pilot, with two systems or more.")],
    metric: Annotated[str, Option(help="The metric that is to decide.")],
    delta: Annotated[
        float | None, Option(help="The difference to find. By default, the smallest that the pilot could find.")
    ] = None,
    baseline: options.Baseline = None,
    system: options.OnlySystems = None,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Say how many examples and groups a test needs."""
    from kbrr.api import planning
    from kbrr.report.plan_tables import plan_document

    with options.prints_to_stderr():
        plan = planning.power(*runs, metric=metric, delta=delta, baseline=baseline, systems=system or ())
    options.print_result(plan, plan_document, as_json)
