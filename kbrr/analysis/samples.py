"""One system's statistics for one metric, by example. Seeds are averaged here, and never add to n."""

from dataclasses import dataclass

import numpy as np

from kbrr.metrics.base import ratio
from kbrr.metrics.binding import BoundMetric
from kbrr.protocols import Floats, Mask
from kbrr.runs.scoring import ScoredSystem
from kbrr.stats.resampling import sum_by_example


@dataclass(frozen=True)
class Sample:
    rows: Floats
    scores: Floats
    """The mean score of each example's responses, or NaN."""
    defined: Mask


def response_scores(system: ScoredSystem, metric: BoundMetric) -> Floats:
    rows = system.statistics[metric.name]
    return np.where(is_defined(rows), metric.additive.score_each(np.nan_to_num(rows)), np.nan)


def is_defined(rows: Floats) -> Mask:
    return ~np.isnan(rows.sum(axis=1))


def sample_of(system: ScoredSystem, metric: BoundMetric, example_count: int) -> Sample:
    def by_example(values: np.ndarray) -> Floats:
        return np.bincount(system.places, values, example_count).astype(float)

    rows = system.statistics[metric.name]
    defined = is_defined(rows)
    answers, scored = by_example(np.ones(len(rows))), by_example(defined)
    totals = sum_by_example(rows[defined], system.places[defined], example_count)
    scores = response_scores(system, metric)
    means = ratio(by_example(np.nan_to_num(scores)), by_example(~np.isnan(scores)), undefined=np.nan)
    return Sample(ratio(totals, answers[:, None]), means, scored > 0)
