"""How closely each metric follows each rating."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from kbrr.analysis.audit.figures import Aspect, Figure
from kbrr.analysis.comparing import finite
from kbrr.data.ratings import Rated
from kbrr.metrics.binding import BoundMetric
from kbrr.protocols import Floats, Mask, SetMetric
from kbrr.stats.agreement import NOISE_BELOW, agreement_of
from kbrr.stats.correlation import auc, kendall, partial_spearman, pearson, spearman

_CORRELATIONS = {"pearson": pearson, "spearman": spearman, "kendall": kendall}
_MIN_SYSTEMS = 3


def agreement_on(rated: Sequence[Rated], aspect: str) -> dict[str, Any] | None:
    found = agreement_of([reply.ratings.get(aspect, ()) for reply in rated])
    if not found.units:
        return None
    is_noise = found.alpha is not None and found.alpha < NOISE_BELOW
    return {
        "alpha": found.alpha,
        "raw": found.raw,
        "reason": found.reason,
        "responses": found.units,
        "is_noise": is_noise,
    }


def most_trusted(metrics: Sequence[BoundMetric], aspect: Aspect, scores: Mapping[str, Floats]) -> dict[str, Any] | None:
    """The metric that follows the ratings best, and those that these ratings cannot tell from it."""
    usable = [candidate for candidate in metrics if candidate.better and candidate.is_additive]
    directed = {
        metric.name: metric.sign * _filled(scores[metric.name][aspect.places], metric.better == "lower")
        for metric in usable
        if not np.isnan(scores[metric.name][aspect.places]).all()
    }
    figures = {name: aspect.figure(_on(spearman, values, aspect.ratings), -1, 1) for name, values in directed.items()}
    defined = {name: figure["value"] for name, figure in figures.items() if figure["value"] is not None}
    if not defined:
        return None
    best = max(defined, key=defined.__getitem__)

    def is_behind(name: str) -> bool:
        of_best, of_other = (_on(spearman, directed[rival], aspect.ratings) for rival in (best, name))
        return (aspect.figure(lambda kept: of_best(kept) - of_other(kept))["low"] or 0) > 0

    as_good = [name for name in defined if name != best and not is_behind(name)]
    return {"metric": best, "spearman": figures[best], "as_good": as_good}


def audit_metric(
    metric: BoundMetric, aspect: Aspect, rated: Sequence[Rated], scores: Mapping[str, Floats], baseline: str | None
) -> dict[str, Any]:
    """`scores` holds each additive metric's value per response, the length among them."""
    if isinstance(metric.implementation, SetMetric):
        return {"signature": metric.signature, "system": _of_sets(metric.implementation, aspect, rated)}
    raw, lengths, ratings = scores[metric.name][aspect.places], scores["length"][aspect.places], aspect.ratings
    result: dict[str, Any] = {"signature": metric.signature, "undefined": int(np.isnan(raw).sum())}
    if np.isnan(raw).all():
        return result
    filled = _filled(raw, metric.better == "lower")
    by_response = {name: aspect.figure(_on(measure, filled, ratings), -1, 1) for name, measure in _CORRELATIONS.items()}
    at_equal_length = {"spearman": aspect.figure(_on(partial_spearman, filled, ratings, lengths), -1, 1)}
    main = auc if aspect.is_label else spearman
    if aspect.is_label:
        by_response["auc"] = aspect.figure(_on(auc, filled, ratings), 0, 1)
        at_equal_length["auc"] = aspect.figure(_on(auc, filled, ratings, lengths), 0, 1)
    if baseline not in (None, metric.name):
        other = _filled(scores[str(baseline)][aspect.places], False)
        gain = aspect.figure(lambda kept: main(filled[kept], ratings[kept]) - main(other[kept], ratings[kept]))
        if max(abs(gain["low"] or 0), abs(gain["high"] or 0)) > 1:
            gain |= {"low": None, "high": None}  # So wide a guess says nothing.
        result["over_baseline"] = {main.__name__: gain}
    return result | {"response": by_response, "at_equal_length": at_equal_length, "system": _of_systems(aspect, filled)}


def _on(measure: Callable[..., float], *columns: Floats) -> Callable[[Mask], float]:
    return lambda kept: measure(*(column[kept] for column in columns))


def _filled(scores: Floats, lower_is_better: bool) -> Floats:
    """A response with no score gets the worst, so that every metric is judged on the same responses."""
    return np.nan_to_num(
        scores, nan=np.nanmax(scores) if lower_is_better else min(0.0, np.nanmin(np.nan_to_num(scores)))
    )


def _of_systems(aspect: Aspect, scores: Floats) -> dict[str, Figure]:
    names, systems = np.unique(aspect.systems, return_inverse=True)
    if len(names) < _MIN_SYSTEMS:
        return {}

    def means(values: Floats, kept: Mask) -> Floats:
        counts = np.bincount(systems[kept])
        return np.bincount(systems[kept], values[kept])[counts > 0] / counts[counts > 0]

    def of_means(measure: Callable[[Floats, Floats], float]) -> Callable[[Mask], float]:
        return lambda kept: measure(means(scores, kept), means(aspect.ratings, kept))

    return {name: aspect.figure(of_means(measure), -1, 1) for name, measure in _CORRELATIONS.items()}


def _of_sets(metric: SetMetric, aspect: Aspect, rated: Sequence[Rated]) -> dict[str, Figure]:
    """Such a score depends on the number of responses, so every system gives equally many."""
    system_places = [np.flatnonzero(aspect.systems == name) for name in np.unique(aspect.systems)]
    size = min(map(len, system_places))
    scores = np.array(
        [metric.score_set([rated[aspect.places[n]].response for n in places[:size]]) for places in system_places]
    )
    ratings = np.array([aspect.ratings[places].mean() for places in system_places])
    if len(system_places) < _MIN_SYSTEMS or any(map(math.isnan, scores)):
        return {}
    return {
        name: {"value": finite(measure(scores, ratings)), "low": None, "high": None}
        for name, measure in _CORRELATIONS.items()
    }
