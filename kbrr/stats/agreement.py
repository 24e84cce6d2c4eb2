"""How far raters agree with each other."""

import itertools
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

NOISE_BELOW = 0.1
"""Raters whose Krippendorff's alpha is lower agree hardly more than chance."""


class Agreement(NamedTuple):
    alpha: float | None
    raw: float | None
    """The share of pairs of ratings that are equal, as a mean over units."""
    units: int
    """Those that were rated at least twice."""
    reason: str | None = None
    """Why there is no alpha."""


def agreement_of(units: Sequence[Sequence[float]], is_nominal: bool = False) -> Agreement:
    """Krippendorff's alpha, on an interval scale unless the values are only names."""
    paired = [np.array(unit, float) for unit in units if len(unit) > 1]
    if not paired:
        return Agreement(None, None, 0, "nothing was rated twice")
    raw = fmean(fmean(first == second for first, second in itertools.combinations(unit, 2)) for unit in paired)
    everything = np.concatenate(paired)
    if np.ptp(everything) == 0:
        return Agreement(None, raw, len(paired), "the ratings do not vary, so chance would agree as well")
    disagreement = _share_of_unequal_pairs if is_nominal else _variance
    within = sum(len(unit) * disagreement(unit) for unit in paired) / len(everything)
    return Agreement(1 - within / disagreement(everything), raw, len(paired))


def _variance(values: np.ndarray) -> float:
    return float(values.var(ddof=1))


def _share_of_unequal_pairs(values: np.ndarray) -> float:
    equal_pairs = sum(count * (count - 1) for count in Counter(values.tolist()).values())
    return 1 - equal_pairs / (len(values) * (len(values) - 1))
