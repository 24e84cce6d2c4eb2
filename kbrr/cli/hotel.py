"""`kbrr data import hotel` and `kbrr data filter`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kbrr.cli import options


class SplitBy(StrEnum):
    reply = "reply"
    hotel = "hotel"


def import_hotel(
    reviews: Annotated[Path, Argument(help="CSV, TSV, xlsx, JSON or JSONL. `hotel-demo` is the bundled sample.")],
    hotels: Annotated[Path | None, Option(help="The hotels' table, unless the reviews have its columns.")] = None,
    field: options.Fields = None,
    mask: Annotated[bool, Option(help="Replace names, places, numbers, contacts, greetings and sign-offs.")] = True,
    entity_model: Annotated[str | None, Option(help="The model that finds names and places, or `none`.")] = None,
    split_by: Annotated[
        SplitBy, Option(help="Keep near-copies of a reply, or whole hotels, on one side.")
    ] = SplitBy.reply,
    held_out: Annotated[float, Option(min=0.001, max=0.45, help="The share for test, and for valid.")] = 0.1,
    seed: Annotated[int, Option(help="The seed of the split.")] = 0,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Import reviews and replies for the hotel tasks."""
    from kbrr.data.hotel.corpus import IMPORTED, SAMPLE, sample_files
    from kbrr.data.hotel.importing import Choices, import_reviews
    from kbrr.data.masking.masker import ENTITY_MODEL
    from kbrr.data.reading.columns import one_column_each, parse_choices
    from kbrr.report.data_tables import import_document

    if str(reviews) == SAMPLE and not reviews.is_file():
        reviews, hotels = sample_files()
    fields = one_column_each(parse_choices(field or ()))
    choices = Choices(fields, mask, entity_model or ENTITY_MODEL, split_by.value, held_out, seed)
    options.print_result(import_reviews(IMPORTED, reviews, hotels, choices), import_document, as_json)


def filter_replies(
    task: options.Task = "hotel-fd",
    base: options.Base = None,
    epochs: options.Epochs = None,
    limit: options.TrainingLimit = None,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Choose the training replies of hotel-fd, by their perplexity. Repeat the command to resume."""
    from kbrr.data.hotel.corpus import store_of
    from kbrr.errors import InputError
    from kbrr.report.data_tables import filter_document
    from kbrr.specs.loading import changed_recipe, load_task

    spec = load_task(task)
    store = store_of(spec)
    if spec.filter is None:
        raise InputError(f"The spec of {spec.name} has no [filter] recipe", "Add one, or extend hotel-od.")
    recipe = changed_recipe(spec.filter, base=base, epochs=epochs, limit=limit)

    from kbrr.training.perplexity_filter import filter_store

    options.print_result(filter_store(store, recipe), filter_document, as_json)
