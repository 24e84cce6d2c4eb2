"""One system's statistics for one metric, by example. Seeds are averaged here, and never add to n."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbrr.metrics.base import ratio
from kbrr.metrics.names import BoundMetric
from kbrr.protocols import Floats
from kbrr.runs.scoring import ScoredSystem

Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    rows: Floats
    scores: Floats
    """The mean score of each example's responses, or NaN."""
    answered: Mask
    defined: Mask


def response_scores(system: ScoredSystem, metric: BoundMetric) -> Floats:
    rows = system.statistics[metric.name]
    return np.where(is_defined(rows), metric.score_each(np.nan_to_num(rows)), np.nan)


def is_defined(rows: Floats) -> Mask:
    return ~np.isnan(rows.sum(axis=1))


def sample_of(system: ScoredSystem, metric: BoundMetric, example_count: int) -> Sample:
    def by_example(values: np.ndarray) -> Floats:
        return np.bincount(system.places, values, example_count).astype(float)

    rows = system.statistics[metric.name]
    defined = is_defined(rows)
    answers, scored = by_example(np.ones(len(rows))), by_example(defined)
    totals = np.column_stack([by_example(np.where(defined, column, 0.0)) for column in rows.T])
    scores = by_example(np.nan_to_num(response_scores(system, metric)))
    return Sample(ratio(totals, answers[:, None]), ratio(scores, scored, undefined=np.nan), answers > 0, scored > 0)
