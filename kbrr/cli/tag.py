"""`kbrr tag`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kbrr.cli import options
from kbrr.errors import quantity


def tag(
    paths: Annotated[
        list[Path] | None, Argument(help="Files or run folders. With none, the task's gold responses.")
    ] = None,
    task: options.JoinedTask = None,
    split: options.Split = None,
    limit: options.Limit = None,
    system: options.OnlySystems = None,
    tagger: Annotated[str, Option(help="An installed tagger, or a folder from `kbrr train tagger`.")] = "matching",
    field: options.Fields = None,
    language: options.Language = None,
    as_json: Annotated[bool, Option("--json", "--jsonl", help="Print JSON Lines with character spans.")] = False,
    device: options.Device = None,
) -> None:
    """Label each entity of the responses as database, speaker or other."""
    from rich.console import Console

    from kbrr.api.responses import run_of
    from kbrr.api.tagging import tagged
    from kbrr.data.reading.columns import parse_choices
    from kbrr.intake.options import IntakeOptions
    from kbrr.progress import note, printable
    from kbrr.records import LABELS
    from kbrr.report.tagged_text import legend, tagged_text
    from kbrr.tagging.span_files import span_row

    intake = IntakeOptions(task=task, split=split, limit=limit, fields=parse_choices(field or ()), language=language)
    run = run_of(paths or (), intake, system or ())
    results = list(tagged(run, tagger, limit))
    console = Console(highlight=False, markup=False, emoji=False)
    in_colour = console.color_system is not None and not console.no_color
    for example, response, entities in results:
        if as_json:
            print(json.dumps(span_row(example, response, entities), ensure_ascii=False))
        else:
            console.print(printable(f"{response.system} {response.id}"), style="dim")
            console.print(tagged_text(response.text, entities, in_colour), soft_wrap=True)
    if in_colour and not as_json:
        console.print(legend())
    counts = Counter(entity.label for *_, entities in results for entity in entities)
    shares = ", ".join(f"{label} {100 * counts[label] / max(1, counts.total()):.1f}%" for label in LABELS)
    without = sum(not entities for *_, entities in results)
    note(f"Entities in {quantity(len(results), 'response')}: {counts.total():,}, of which {shares}.")
    if without:
        note(f"Responses with none: {without:,}.")
