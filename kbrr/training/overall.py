"""Fits the weights of `overall` to people's ratings, and measures each fit on ratings that it has not seen."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import optimize, stats

from kbrr.claims.checkers.loading import DEFAULT_CHECKER
from kbrr.data.ratings import public_ratings
from kbrr.errors import InputError
from kbrr.models.sources import CARD_FILE, CARD_FORMAT
from kbrr.progress import note
from kbrr.protocols import Floats
from kbrr.quality.judging import PARTS, ReplySigns, SignReader
from kbrr.quality.weights import Weights
from kbrr.stats.correlation import auc, spearman
from kbrr.storage import write_json
from kbrr.text.cleaning import scored_words

_SETS = {
    "usr": (None, ["overall"]),
    "mtrag": (None, ["faithfulness", "appropriateness", "completeness", "naturalness"]),
    "faithdial": (None, ["attributable", "specific", "cooperative"]),
    "ragtruth-qa": ("even", ["supported"]),
}
"""The split of each set, and the ratings whose mean is followed."""
_FOLDS = 5
_BOUNDS = [(field.metadata[0].ge, field.metadata[1].le) for field in Weights.model_fields.values()]
_PULL_TO_THE_MIDDLE = 0.01


@dataclass(frozen=True)
class RatedSigns:
    signs: Sequence[ReplySigns]
    ratings: Floats
    groups: np.ndarray

    def where(self, kept: np.ndarray) -> "RatedSigns":
        return RatedSigns(list(itertools.compress(self.signs, kept)), self.ratings[kept], self.groups[kept])

    def scores(self, weights: Weights) -> Floats:
        return np.array([math.prod(reply.worths(weights).values()) for reply in self.signs])

    def agreement(self, scores: Floats) -> dict[str, float]:
        if set(self.ratings.tolist()) == {0, 1}:
            return {"auc": round(auc(scores, self.ratings), 3)}
        return {"spearman": round(spearman(scores, self.ratings), 3)}


def train_overall(folder: Path, limit: int | None = None) -> None:
    """`limit` is the most responses of each set."""
    if (folder / CARD_FILE).exists() and b'"overall"' not in (folder / CARD_FILE).read_bytes():
        raise InputError(f"{folder} holds another model", "Choose another folder with --out.")
    if limit == 1:
        raise InputError("A fit on one response of each set cannot be validated", "Raise --limit.")
    sets = {name: rated_signs(name, limit) for name in _SETS}
    card = {
        "format": CARD_FORMAT,
        "responses": {name: len(rated.signs) for name, rated in sets.items()},
        "overall": fitted(list(sets.values())).model_dump(),
        "set_left_out": {name: _with_set_left_out(sets, name) for name in sets},
        "groups_left_out": {"usr": _with_groups_left_out(sets, "usr")},
    }
    write_json(folder / CARD_FILE, card)


def rated_signs(name: str, limit: int | None = None) -> RatedSigns:
    note(f"Reading {name}")
    split, aspects = _SETS[name]
    rated = public_ratings(name, split)
    if limit:
        rated = rated[:: max(1, len(rated) // limit)][:limit]
    examples = [reply.example for reply in rated]
    replies = [scored_words(reply.response).strip() for reply in rated]
    return RatedSigns(
        SignReader(examples, PARTS, DEFAULT_CHECKER).read(examples, replies),
        np.array([fmean(fmean(reply.ratings[aspect]) for aspect in aspects) for reply in rated]),
        np.unique([example.group for example in examples], return_inverse=True)[1],
    )


def fitted(sets: Sequence[RatedSigns]) -> Weights:
    """Each set counts equally. The root of the score is spread about evenly, so this is a smooth Spearman."""
    ranks = [stats.rankdata(rated.ratings) for rated in sets]

    def loss(positions: Floats) -> float:
        weights = _weights_at(positions)
        roots = [np.sqrt(rated.scores(weights)) for rated in sets]
        agreement = fmean(np.corrcoef(*pair)[0, 1] for pair in zip(roots, ranks, strict=True) if np.ptp(pair[1]))
        return _PULL_TO_THE_MIDDLE * float(np.mean((positions - 0.5) ** 2)) - agreement

    middle = np.full(len(_BOUNDS), 0.5)
    found = optimize.minimize(loss, middle, method="L-BFGS-B", bounds=[(0, 1)] * len(middle), tol=1e-6)
    return Weights(**{name: round(value, 3) for name, value in _weights_at(found.x)})


def _weights_at(positions: Floats) -> Weights:
    """From 0 at each lower bound to 1 at the upper."""
    values = [min(high, low + at * (high - low)) for at, (low, high) in zip(positions.tolist(), _BOUNDS, strict=True)]
    return Weights(**dict(zip(Weights.model_fields, values, strict=True)))


def _with_set_left_out(sets: Mapping[str, RatedSigns], name: str) -> dict[str, float]:
    weights = fitted([rated for other, rated in sets.items() if other != name])
    return sets[name].agreement(sets[name].scores(weights))


def _with_groups_left_out(sets: Mapping[str, RatedSigns], name: str) -> dict[str, float]:
    rated, scores = sets[name], np.zeros(len(sets[name].signs))
    for fold in np.unique(rated.groups % _FOLDS):
        is_held_out = rated.groups % _FOLDS == fold
        weights = fitted(list({**sets, name: rated.where(~is_held_out)}.values()))
        scores[is_held_out] = rated.where(is_held_out).scores(weights)
    return rated.agreement(scores)
