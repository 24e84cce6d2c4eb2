"""Turns the spans that raters marked by source into the files that `kbrr train tagger` learns from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from kbrr.data.corpora import shuffle_key
from kbrr.errors import InputError
from kbrr.rating.study import Study
from kbrr.rating.summary import grouped
from kbrr.runs.ratings import Rating, Ratings
from kbrr.runs.run import Run

_VALID_SHARE = 0.2


def gold_spans(run: Run, saved: Ratings, studies: Mapping[str, Study]) -> dict[str, list[dict[str, Any]]]:
    """The rows of `train` and `valid`, which share no group."""
    marked = [rating for rating in saved.counted if rating.spans is not None and rating.value is None]
    group_of = {example.id: example.group for example in run.examples}
    groups = sorted({group_of[rating.id] for rating in marked}, key=shuffle_key)
    if len(groups) < 2:
        raise InputError(
            "Sources have been marked in fewer than two groups of this run",
            "Make a study with `kbrr rate RUN_DIR --questions sources`, and import its results.",
        )
    held_out = set(groups[: max(1, round(_VALID_SHARE * len(groups)))])
    splits: dict[str, list[dict[str, Any]]] = {"train": [], "valid": []}
    for (system, identifier, seed), ratings in grouped(
        marked, lambda rating: (rating.system, rating.id, rating.seed)
    ).items():
        item = studies[ratings[0].study].items[ratings[0].item]
        text = item.replies[0].text
        spans = [
            {"start": start, "end": end, "label": label, "text": text[start:end]}
            for start, end, label in _agreed(ratings)
        ]
        row = {"system": system, "id": identifier, "seed": seed, "response": text}
        row |= {"knowledge": [passage.text for passage in item.passages], "spans": spans}
        splits["valid" if group_of[identifier] in held_out else "train"].append(row)
    return splits


def _agreed(ratings: Sequence[Rating]) -> list[tuple[int, int, str]]:
    """Those that at least half of the raters marked. Of two that overlap, the commoner, or else the first."""
    kept: list[tuple[int, int, str]] = []
    for span, votes in Counter(span for rating in ratings for span in rating.spans or ()).most_common():
        if 2 * votes >= len(ratings) and not any(span[0] < end and start < span[1] for start, end, _ in kept):
            kept.append(span)
    return sorted(kept)
