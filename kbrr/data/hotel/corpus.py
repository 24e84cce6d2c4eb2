"""The hotel tasks' examples, from an import or from the bundled sample."""

from collections.abc import Sequence
from pathlib import Path

from kbrr.data.hotel.store import FILTERED_SPLITS, Store, store_path
from kbrr.errors import InputError
from kbrr.locations import BENCHMARKS
from kbrr.progress import note
from kbrr.records import Example
from kbrr.specs.schema import TaskSpec

IMPORTED, SAMPLE = "hotel", "hotel-demo"


def sample_files() -> tuple[Path, Path]:
    folder = BENCHMARKS / "samples" / SAMPLE
    return folder / "reviews.csv", folder / "hotels.csv"


def load(task: TaskSpec, split: str, store: str = IMPORTED, filtered: bool = False) -> Sequence[Example]:
    opened = store_of(task)
    if not (filtered and split in FILTERED_SPLITS):
        return opened.split(split)
    if (kept := opened.fact("kept_perplexities")) is None:
        raise InputError(f"The {split} split of {task.name} has not been filtered", "Run `kbrr data filter` first.")
    return opened.split(split, kept)


def store_of(task: TaskSpec) -> Store:
    if task.corpus.loader != "hotel":
        raise InputError(f"{task.name} is not a hotel task", "Name one, such as hotel-fd or hotel-demo.")
    name = task.corpus.settings.get("store", IMPORTED)
    if name == SAMPLE and not store_path(name).exists():
        from kbrr.data.hotel.importing import Choices, import_reviews

        note("Importing the bundled sample, which is model-written.")
        import_reviews(SAMPLE, *sample_files(), Choices(held_out=0.2))
    return Store(store_path(name))
