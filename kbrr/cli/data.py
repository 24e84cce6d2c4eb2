"""`kbrr data`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from kbrr.cli import hotel, options
from kbrr.errors import InputError

app = Typer(no_args_is_help=True, help="Fetch, import and inspect data.")
importers = Typer(no_args_is_help=True, help="Import your own data.")
importers.command("hotel")(hotel.import_hotel)
app.add_typer(importers, name="import")
app.command("filter")(hotel.filter_replies)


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
    task: options.Task,
    split: options.Split = None,
    limit: options.Limit = None,
    openai_batch: Annotated[
        str | None, Option(metavar="SYSTEM", help="Print OpenAI batch requests for this system, such as openai-high.")
    ] = None,
    model: Annotated[str | None, Option(help="The model that the batch asks for.")] = None,
) -> None:
    """Print a task's examples as JSON Lines. Add a `response` to each, and score the file."""
    from kbrr.runs.exporting import batch_requests, example_rows
    from kbrr.specs.loading import load_task

    spec = load_task(task)
    rows = batch_requests(spec, split, limit, openai_batch, model) if openai_batch else example_rows(spec, split, limit)
    for row in rows:
        print(json.dumps(row))


@app.command()
def drafts(
    run_dir: Annotated[Path, Argument(help="A run folder.")],
    file: Annotated[Path, Argument(help="The file to write: .xlsx, .csv, .tsv, .jsonl, .json or .parquet.")],
    system: options.OnlySystems = None,
    replace: Annotated[bool, Option("--replace", help="Write over the file if it exists.")] = False,
) -> None:
    """Write a run's replies beside the reviews or dialogues that they answer, as a spreadsheet."""
    from kbrr.progress import note
    from kbrr.report.drafts import draft_rows
    from kbrr.report.row_files import write_rows
    from kbrr.runs.folder import read_run
    from kbrr.runs.merging import merge

    if file.exists() and not replace:
        raise InputError(f"{file} exists, and may hold edited drafts", "Name another file, or pass --replace.")
    run = merge([read_run(run_dir)], system or ())
    write_rows(file, draft_rows(run, with_reference_rows=bool(system)))
    if run.setting.scoring.masking:
        note("The import was masked, so reviews and drafts may hold placeholders such as <NAME>.")
    print(file)


@app.command()
def stats(task: options.Task = "hotel-od", split: options.Split = None, as_json: options.Json = False) -> None:
    """Show a task's sizes and token lengths, and how much each bucket cuts."""
    from kbrr.data.statistics import task_statistics
    from kbrr.report.data_tables import statistics_document
    from kbrr.specs.loading import load_task

    options.print_result(task_statistics(load_task(task), split), statistics_document, as_json)
