"""People's ratings, as a run folder keeps them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict

from kbrr.errors import InputError, quantity
from kbrr.progress import note
from kbrr.runs.run import Run, System
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.storage import fingerprint, read_versioned, write_text

FORMAT = 1
FOLDER = "ratings"
_FILE = "ratings.json"


class Rating(Spec):
    """One rater's answer to one question about one response. A preference is two: one for each side."""

    model_config = ConfigDict(allow_inf_nan=False)

    study: str = ""
    item: str = ""
    rater: str
    question: str
    system: str
    id: str
    seed: int = 0
    reply: str = ""
    """The fingerprint of the text that was rated."""
    against: str | None = None
    value: float | None = None
    spans: list[tuple[int, int, str]] | None = None
    passes_check: bool | None = None
    """Given for an attention check, which rates no response."""
    seconds: float | None = None
    at: float | None = None
    """When it was given, in seconds since 1970, by the rater's clock."""

    @property
    def key(self) -> tuple[str, str, str, str, str, str, int]:
        return self.study, self.item, self.rater, self.question, self.system, self.id, self.seed


class Ratings(Spec):
    format: int = FORMAT
    excluded: list[str] = []
    """Raters whose ratings are kept, and not counted."""
    ratings: list[Rating] = []

    @property
    def counted(self) -> list[Rating]:
        return [rating for rating in self.ratings if rating.passes_check is None and rating.rater not in self.excluded]


def read_ratings(folder: Path) -> Ratings:
    path = folder / FOLDER / _FILE
    return validated(Ratings, read_versioned(path, FORMAT), str(path)) if path.exists() else Ratings()


def write_ratings(folder: Path, ratings: Ratings) -> None:
    lines = ",\n".join(rating.model_dump_json(exclude_none=True) for rating in ratings.ratings)
    head = ratings.model_dump_json(exclude={"ratings"}).removesuffix("}")
    write_text(folder / FOLDER / _FILE, f'{head},"ratings":[\n{lines}\n]}}\n')


def with_ratings(run: Run, folder: Path) -> Run:
    """Each question becomes a metric, and each response carries what it was given."""
    given = [rating for rating in read_ratings(folder).counted if rating.value is not None]
    questions = list(dict.fromkeys(rating.question for rating in given))
    if not questions:
        return run
    by_response: dict[tuple[str, str, int], list[Rating]] = defaultdict(list)
    for rating in given:
        by_response[rating.system, rating.id, rating.seed].append(rating)
    systems = {name: _rated(system, by_response, questions) for name, system in run.systems.items()}
    metrics = list(dict.fromkeys([*run.metrics, *(f"column:name={question}" for question in questions)]))
    return replace(run, systems=systems, metrics=metrics)


def require_question_name(name: str) -> None:
    if not name.strip() or any(sign in name for sign in ",:="):
        raise InputError(f"{name!r} cannot name a rating, as it must fit in a metric's name", "Leave out , : and =")


def _rated(system: System, ratings: Mapping[tuple[str, str, int], list[Rating]], questions: list[str]) -> System:
    responses, stale = [], 0
    for response in system.responses:
        given = ratings.get((system.own_name, response.id, response.seed), [])
        current = [rating for rating in given if rating.reply == fingerprint(response.text)]
        stale += len(given) - len(current)
        values = {
            name: tuple(rating.value or 0.0 for rating in current if rating.question == name) for name in questions
        }
        responses.append(replace(response, ratings=values))
    if stale:
        note(f"{system.own_name}: leaving out {quantity(stale, 'rating')} of replies that have since been replaced.")
    return replace(system, responses=responses)
