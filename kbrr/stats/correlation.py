"""How well scores follow ratings. Each measure is NaN where either side varies only by rounding."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from kbrr.protocols import Floats
from kbrr.stats.resampling import MIN_GROUPS, ROUNDING, group_sizes, interval_around

_LENGTH_STRATA = 5
_MOST_BLOCKS = 60


def is_constant(values: Floats) -> bool:
    """To the precision of a float32 model."""
    return not len(values) or bool(np.ptp(values) <= max(ROUNDING, 1e-6 * np.abs(values).max()))


def _ranks(values: Floats) -> Floats:
    """Values that differ only by rounding tie."""
    if is_constant(values):
        return np.full(len(values), (len(values) + 1) / 2)
    distinct, places = np.unique(values, return_inverse=True)
    is_step = np.diff(distinct) > ROUNDING * np.maximum(1, np.abs(distinct[1:]))
    return stats.rankdata(np.append(0, is_step.cumsum())[places])


def pearson(first: Floats, second: Floats) -> float:
    if len(first) < 3 or is_constant(first) or is_constant(second):
        return math.nan
    return float(np.corrcoef(first, second)[0, 1])


def spearman(first: Floats, second: Floats) -> float:
    return pearson(_ranks(first), _ranks(second))


def kendall(first: Floats, second: Floats) -> float:
    return (
        math.nan
        if math.isnan(pearson(first, second))
        else float(stats.kendalltau(_ranks(first), _ranks(second)).statistic)
    )


def partial_spearman(first: Floats, second: Floats, held: Floats) -> float:
    """The correlation of the ranks, once what the ranks of `held` explain is taken from both."""
    if len(first) < 4 or is_constant(first) or is_constant(second):
        return math.nan
    design = np.column_stack([np.ones(len(held)), _ranks(held)])
    ranks = np.column_stack([_ranks(first), _ranks(second)])
    return pearson(*(ranks - design @ np.linalg.lstsq(design, ranks)[0]).T)


def auc(scores: Floats, labels: Floats, held: Floats | None = None) -> float:
    """The chance that a positive scores above a negative. With `held`, only within its quintiles."""
    if is_constant(scores):
        return math.nan
    strata = np.zeros(len(scores), int)
    if held is not None and len(held):
        strata = np.searchsorted(np.quantile(held, np.arange(1, _LENGTH_STRATA) / _LENGTH_STRATA), held)
    wins = pairs = 0.0
    for inside in (strata == stratum for stratum in np.unique(strata)):
        positive = labels[inside] > 0
        wins += _ranks(scores[inside])[positive].sum() - positive.sum() * (positive.sum() + 1) / 2
        pairs += positive.sum() * (~positive).sum()
    return float(wins / pairs) if pairs else math.nan


def grouped_interval(
    measure: Callable[[NDArray[np.bool_]], float], groups: np.ndarray
) -> tuple[float, tuple[float, float] | None]:
    """A measure of the chosen rows, and its jackknife interval. Many groups are left out in blocks."""
    value = measure(np.ones(len(groups), bool))
    blocks = np.unique(groups, return_inverse=True)[1] % _MOST_BLOCKS
    if math.isnan(value) or blocks.max() + 1 < MIN_GROUPS:
        return value, None
    leave_one_out = np.array([measure(blocks != block) for block in range(blocks.max() + 1)])
    return value, interval_around(value, leave_one_out, group_sizes(blocks))
