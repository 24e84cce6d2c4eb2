"""Adds ratings to a run folder, as often as more arrive, and doubles or loses none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from kbrr.data.reading.files import read_rows
from kbrr.errors import InputError, unknown_name
from kbrr.intake.naming import Naming
from kbrr.rating.external import FIELDS, external_ratings
from kbrr.rating.results import is_of_a_study, study_ratings
from kbrr.rating.study import read_studies
from kbrr.runs.folder import read_run
from kbrr.runs.ratings import Rating, read_ratings, require_question_name, write_ratings
from kbrr.storage import exclusive

_SHEET_COLUMNS = ("study", "item", "rater")


def import_ratings(
    folder: Path,
    paths: Sequence[Path],
    questions: Sequence[str] = (),
    rater: str | None = None,
    fields: Mapping[str, Sequence[str]] | None = None,
    replace: bool = False,
) -> Counter[str]:
    """Counts the ratings that were `new`, `known`, `changed` and `outdated`. After a fault, none is added."""
    run, studies = read_run(folder), read_studies(folder)
    for question in questions:
        require_question_name(question)
    incoming: list[tuple[Path, Rating]] = []
    for path in paths:
        naming = Naming(FIELDS, fields or {})
        rows = list(read_rows(path, lambda column: column.lower() in (*_SHEET_COLUMNS, *FIELDS, *questions)))
        if not rows:
            raise InputError(f"{path} has no rows", "Check that this is the right file.")
        if is_of_a_study(rows[0]):
            ratings = [rating for row in rows for rating in study_ratings(row, studies, rater)]
        else:
            ratings = external_ratings(rows, run, naming, questions or ["rating"], rater)
        if not ratings:
            raise InputError(f"{path} holds no answers", "Import it once the raters have filled it in.")
        _require_one_answer_each(path, ratings)
        incoming += [(path, rating) for rating in ratings]
    with exclusive(folder):
        saved = read_ratings(folder)
        kept, outcomes = {rating.key: rating for rating in saved.ratings}, Counter[str]()
        for path, rating in incoming:
            outcome = _outcome(path, kept.get(rating.key), rating, replace)
            outcomes[outcome] += is_one_answer(rating)
            if outcome in ("new", "changed"):
                kept[rating.key] = rating
        write_ratings(folder, saved.model_copy(update={"ratings": list(kept.values())}))
    return outcomes


def exclude_raters(folder: Path, raters: Sequence[str], undo: bool = False) -> None:
    read_run(folder)
    with exclusive(folder):
        saved = read_ratings(folder)
        known = list(dict.fromkeys(rating.rater for rating in saved.ratings))
        for name in set(raters) - set(known):
            raise unknown_name("rater", name, known)
        excluded = set(saved.excluded) - set(raters) if undo else {*saved.excluded, *raters}
        write_ratings(folder, saved.model_copy(update={"excluded": sorted(excluded)}))


def is_one_answer(rating: Rating) -> bool:
    """A preference is kept from both sides, and counts once."""
    return rating.against is None or rating.system < rating.against


def _require_one_answer_each(path: Path, ratings: Sequence[Rating]) -> None:
    seen: dict[object, Rating] = {}
    for rating in ratings:
        first = seen.setdefault(rating.key, rating)
        is_unnamed_repeat = first is not rating and rating.rater.startswith("unnamed-")
        if is_unnamed_repeat or _answer(first) != _answer(rating):
            raise InputError(
                f"{path} rates {_described(rating)} twice", "Tell the raters apart with a `rater` column, or keep one."
            )


def _outcome(path: Path, saved: Rating | None, rating: Rating, may_replace: bool) -> str:
    if saved is None:
        return "new"
    if _answer(saved) == _answer(rating):
        return "known"
    if saved.at is not None and rating.at is not None:
        return "changed" if rating.at >= saved.at else "outdated"
    if not may_replace and saved.reply == rating.reply:
        raise InputError(
            f"{path} rates {_described(rating)} otherwise than {rating.rater} did before",
            "If it is another rater's, give --rater NAME. If it is a correction, pass --replace.",
        )
    return "changed"


def _answer(rating: Rating) -> tuple[object, ...]:
    return rating.value, rating.spans, rating.passes_check, rating.reply


def _described(rating: Rating) -> str:
    return f"the {rating.question} of {rating.item or f'{rating.system} on the id {rating.id!r}'}"
