"""The statistics by which systems are ranked, in which no silence can pay.

A silence is a reply that is missing, empty or evasive, or that the metric has no value for. It counts
as the worst possible reply. Where a metric has no worst value, the system with fewer silences is ahead.
"""

from collections.abc import Sequence

import numpy as np

from kbrr.analysis.samples import is_defined, response_scores
from kbrr.metrics.binding import BoundMetric
from kbrr.protocols import Direction, Floats, Mask
from kbrr.runs.scoring import ScoredSystem
from kbrr.stats.resampling import Score, sum_by_example

UNPRICED, EXAMPLES = -2, -1
"""After the metric's own columns: the silences for which it has no worst value, and the number of examples."""
_UNPRICED_COST = 1e6


def is_spoken(system: ScoredSystem, metric: BoundMetric) -> Mask:
    spoken = ~system.is_silent
    if metric.additive.may_excuse_silence:
        spoken |= response_scores(system, metric) > 0
    if metric.additive.no_value_is_silence:
        spoken &= is_defined(system.statistics[metric.name])
    return spoken


def silent_shares(system: ScoredSystem, metric: BoundMetric) -> Floats:
    """By example, the share of its seeds that are silent."""
    return 1 - np.bincount(system.places, is_spoken(system, metric), len(metric.examples)) / len(
        system.system.record.seeds
    )


def ranking_rows(system: ScoredSystem, metric: BoundMetric) -> Floats:
    """A row per example."""
    statistics, count = system.statistics[metric.name], len(metric.examples)
    counted = is_spoken(system, metric) & is_defined(statistics)
    rows = sum_by_example(statistics[counted], system.places[counted], count) / len(system.system.record.seeds)
    unpriced = silent_shares(system, metric)
    silent = np.flatnonzero(unpriced)
    worst = metric.worst_rows(silent.tolist(), statistics) if len(silent) else None
    if worst is not None:
        rows[silent] += unpriced[silent, None] * np.nan_to_num(worst)
        unpriced = np.zeros(count)
    return np.column_stack([rows, unpriced, np.ones(count)])


def ranking_score(metric: BoundMetric) -> Score:
    """More is better, whichever way the metric runs."""
    return ranking_by(metric.additive.score, metric.better)


def ranking_by(score: Score, better: Direction | None) -> Score:
    sign = -1 if better == "lower" else 1
    return lambda totals: sign * np.nan_to_num(score(totals[..., :UNPRICED])) - _UNPRICED_COST * totals[..., UNPRICED]


def without_shared_silence(systems: Sequence[Floats]) -> list[Floats]:
    """What no system has a value for tells none of them apart, and its cost would drown small differences."""
    shared = np.zeros_like(systems[0])
    shared[:, UNPRICED] = np.min([totals[:, UNPRICED] for totals in systems], axis=0)
    return [totals - shared for totals in systems]
