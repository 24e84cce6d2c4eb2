"""A user's own rated responses."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.data.ratings import Rated
from kbrr.data.reading.cells import structured
from kbrr.data.reading.columns import folded
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few
from kbrr.intake.fields import Entry, named, naming_for
from kbrr.intake.options import IntakeOptions
from kbrr.intake.parts import Parts, parts_of
from kbrr.intake.sources import file_source
from kbrr.progress import note
from kbrr.records import Example

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NO_RATING = ("", "none", "null", "nan", "na", "n/a")
_RATER_COLUMNS = ("rater", "raterid", "annotator", "annotatorid", "worker", "workerid")
_ANY_LIST = re.compile(r"\s*[\[{]")


def rated_in_file(path: Path, aspects: Sequence[str], options: IntakeOptions) -> list[Rated]:
    """Several raters' scores are a list, numbered columns, or rows that differ in a `rater` column."""
    source = named(file_source(path, path.stem, naming_for(options, True).is_known), options, with_examples=True)
    note(f"{path}: {source.summary}")
    responses: dict[Any, list[Entry]] = defaultdict(list)
    for entry in source.entries:
        responses[entry.id, entry.system, entry.seed].append(entry)
    rated = []
    all_parts = parts_of([rows[0].described for rows in responses.values()])
    for rows, parts in zip(responses.values(), all_parts, strict=True):
        _require_one_row_per_rater(rows)
        ratings = {
            aspect: [x for row in rows for x in scores_in(row.described.row, row.described.others, aspect)]
            for aspect in aspects
        }
        given = {aspect: scores for aspect, scores in ratings.items() if scores}
        rated.append(Rated(_example(str(rows[0].id), parts), rows[0].reply.text, rows[0].system, given))
    require_ratings(rated, aspects, str(path), source.entries[0].described.others)
    return rated


def require_ratings(rated: Sequence[Rated], aspects: Sequence[str], label: str, columns: Mapping[str, Any]) -> None:
    if lacking := [aspect for aspect in aspects if not any(aspect in each.ratings for each in rated)]:
        others = f", only {first_few(columns)}" if columns else ""
        raise InputError(f"{label} has no ratings under {lacking[0]!r}{others}", "Name their column with --rating.")


def scores_in(row: Row, columns: Mapping[str, Any], aspect: str) -> list[float]:
    wanted = re.compile(re.escape(folded(aspect)) + r"s?\d*")
    scores = []
    for cell in (value for name, value in columns.items() if wanted.fullmatch(folded(str(name)))):
        listed = structured(row, cell, _ANY_LIST)
        for value in listed if isinstance(listed, list | tuple) else [listed]:
            text = re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", str(value).strip().lower())
            if text not in _NO_RATING:
                scores.append(_number(text))
            if scores and not math.isfinite(scores[-1]):
                raise row.fault(f"the {aspect} is {first_few([cell])}", "Give a number, or yes or no.")
    return scores


def _number(text: str) -> float:
    try:
        return _TRUTH[text] if text in _TRUTH else float(text)
    except ValueError:
        return math.nan


def _require_one_row_per_rater(rows: Sequence[Entry]) -> None:
    columns = [(name, value) for row in rows for name, value in row.described.others.items()]
    raters = {str(value) for name, value in columns if folded(str(name)) in _RATER_COLUMNS}
    if len(rows) > 1 and (len(raters) < len(rows) or len({row.reply.text for row in rows}) > 1):
        raise InputError(
            f"{rows[1].where}: the id {rows[1].id!r} is repeated",
            "Tell systems apart with a `system` column, and ratings of one response with a `rater` column.",
        )


def _example(identifier: str, parts: Parts) -> Example:
    sections, passages = parts.knowledge or ({}, ())
    group = parts.group or identifier
    return Example(identifier, group, parts.context or (), sections, parts.reference or (), parts.fields, passages)
