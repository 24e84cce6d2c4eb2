"""`kbrr data`."""

import json
from typing import Annotated

from typer import Argument, Typer

from kbrr.cli import options

app = Typer(no_args_is_help=True, help="Fetch, import and inspect data.")


@app.command()
def fetch(
    datasets: Annotated[
        list[str] | None, Argument(help="Such as topical-chat-open or dstc11. By default, all.")
    ] = None,
) -> None:
    """Download public datasets into the data folder ($KBRR_DATA)."""
    from kbrr.data.downloads import fetch_datasets
    from kbrr.locations import data_home

    fetch_datasets(datasets or [])
    print(data_home())


@app.command()
def export(
    task: Annotated[str, Argument(help="A task's name, or a spec file.")],
    split: options.Split = None,
    limit: options.Limit = None,
) -> None:
    """Print a task's examples as JSON Lines. Add a `response` to each, and score the file."""
    from kbrr.data.corpora import load_split
    from kbrr.data.scored_knowledge import with_scored_knowledge
    from kbrr.specs.loading import load_task

    spec = load_task(task)
    for example in load_split(spec, split, limit):
        print(json.dumps(with_scored_knowledge(example, spec.scoring).as_row()))
