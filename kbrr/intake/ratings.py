"""A user's own rated responses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.data.ratings import Rated
from kbrr.errors import InputError, first_few
from kbrr.intake.fields import Entry, named, naming_for
from kbrr.intake.options import IntakeOptions
from kbrr.intake.parts import Parts, parts_of
from kbrr.intake.rating_cells import rater_in, scores_in, unnested
from kbrr.intake.sources import file_source
from kbrr.progress import note
from kbrr.records import Example


def rated_in_file(path: Path, aspects: Sequence[str], options: IntakeOptions) -> list[Rated]:
    """Several raters' scores are a list, a column each, or rows that differ in a `rater` column."""
    rows = file_source(path, path.stem, naming_for(options, True).is_known)
    source = named(replace(rows, rows=map(unnested, rows.rows)), options, with_examples=True)
    note(f"{path}: {source.summary}")
    responses: dict[Any, list[Entry]] = defaultdict(list)
    for entry in source.entries:
        responses[entry.id, entry.system, entry.seed].append(entry)
    rated = []
    all_parts = parts_of([entries[0].described for entries in responses.values()])
    for entries, parts in zip(responses.values(), all_parts, strict=True):
        _require_one_row_per_rater(entries)
        given = {aspect: scores for aspect in aspects if (scores := _scores(entries, aspect))}
        rated.append(Rated(_example(str(entries[0].id), parts), entries[0].reply.text, entries[0].system, given))
    require_ratings(rated, aspects, str(path), source.entries[0].described.others)
    return rated


def require_ratings(rated: Sequence[Rated], aspects: Sequence[str], label: str, columns: Mapping[str, Any]) -> None:
    if lacking := [aspect for aspect in aspects if not any(aspect in reply.ratings for reply in rated)]:
        others = f", only {first_few(columns)}" if columns else ""
        raise InputError(f"{label} has no ratings under {lacking[0]!r}{others}", "Name their column with --rating.")


def _scores(entries: Sequence[Entry], aspect: str) -> list[float]:
    described = [entry.described for entry in entries]
    return [score.value for entry in described for score in scores_in(entry.row, entry.others, aspect)]


def _require_one_row_per_rater(entries: Sequence[Entry]) -> None:
    raters = {rater_in(entry.described.row, entry.described.others) for entry in entries} - {None}
    if len(entries) > 1 and (len(raters) < len(entries) or len({entry.reply.text for entry in entries}) > 1):
        raise InputError(
            f"{entries[1].where}: the id {entries[1].id!r} is repeated",
            "Tell systems apart with a `system` column, and ratings of one response with a `rater` column.",
        )


def _example(identifier: str, parts: Parts) -> Example:
    sections, passages = parts.knowledge or ({}, ())
    group = parts.group or identifier
    return Example(identifier, group, parts.context or (), sections, parts.reference or (), parts.fields, passages)
