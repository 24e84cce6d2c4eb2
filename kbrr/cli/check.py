"""`kbrr check`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kbrr.cli import options
from kbrr.errors import KbrrError


def check(
    paths: Annotated[list[Path], Argument(help="Files, run folders, or a rated set such as ragtruth-qa.")],
    task: options.JoinedTask = None,
    split: options.Split = None,
    limit: options.Limit = None,
    examples: options.JoinedExamples = None,
    system: options.OnlySystems = None,
    checker: Annotated[
        str, Option(help="default, judge:model=NAME, an NLI model, a plugin, or a TOML file with settings.")
    ] = "default",
    field: options.Fields = None,
    language: options.Language = None,
    show: Annotated[int, Option(min=0, metavar="N", help="Show the N worst responses.")] = 10,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page with every response.")] = None,
    fail_under: Annotated[
        float | None, Option(min=0, max=100, help="Exit with 1 if a system's fully_supported_k is lower.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON line per response.")] = False,
    ray: options.Ray = None,
    device: options.Device = None,
) -> None:
    """Show which statements the knowledge does not support, and the evidence."""
    from kbrr.api import checking
    from kbrr.data.reading.columns import parse_choices
    from kbrr.progress import note

    with options.prints_to_stderr():
        report = checking.check(
            paths,
            task=task,
            split=split,
            limit=limit,
            examples=examples,
            systems=system or (),
            checker=checker,
            language=language,
            fields=parse_choices(field or ()),
            ray=ray,
        )
    if html:
        report.save_html(html)
    if as_json:
        sys.stdout.write(report.to_json())
    else:
        report.show(show)
    if unchecked := sum(figures["unchecked"] for figures in report.systems.values()):
        note(
            f"Responses with a claim that could not be checked: {unchecked:,}. Each such claim says why. "
            "If a judge failed, repeat the command to ask it again."
        )
    if fail_under is not None and (failing := report.under(fail_under)):
        figures = ", ".join(f"{name} {value:.1f}" for name, value in failing.items())
        raise KbrrError(
            f"fully_supported_k is under {fail_under:g}: {figures}", "Here a response with no value counts as 0."
        )
