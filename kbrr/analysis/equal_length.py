"""Asks how much of a difference would remain if two systems wrote replies of equal length."""

import numpy as np

from kbrr.analysis.results import AtEqualLength
from kbrr.analysis.samples import Sample
from kbrr.metrics.base import ratio
from kbrr.metrics.ngrams import Ints
from kbrr.protocols import Floats, Mask
from kbrr.stats.resampling import ROUNDING, Score, group_sizes, jackknife_interval, paired, sum_by_group

_LENGTH_CHANGE = 0.05
_SHARE_EXPLAINED = 0.25
_MOMENTS = 5

Pair = tuple[Sample, Sample]


def at_equal_length(samples: Pair, lengths: Pair, shared: Mask, groups: Ints, score: Score) -> AtEqualLength:
    """Take from the difference the part that a regression on the log ratio of lengths accounts for."""
    gap = samples[0].scores - samples[1].scores
    log_ratio = np.log1p(lengths[0].scores) - np.log1p(lengths[1].scores)
    moments = np.column_stack([np.ones_like(gap), log_ratio, gap, log_ratio**2, log_ratio * gap])
    moments[np.isnan(moments).any(axis=1)] = 0
    totals = sum_by_group(np.hstack([moments, samples[0].rows, samples[1].rows])[shared], groups[shared])

    def adjusted(totals: Floats) -> Floats:
        x, y, xx, xy = np.moveaxis(ratio(totals[..., 1:_MOMENTS], totals[..., :1], undefined=np.nan), -1, 0)
        variance = np.where(xx - x * x > ROUNDING, xx - x * x, 0.0)
        # If every reply is longer by the same ratio, length and system cannot be told apart.
        explained = np.where(np.abs(x) > ROUNDING, ratio(xy - x * y, variance, undefined=np.nan) * x, 0.0)
        return paired(score)(totals[..., _MOMENTS:]) - explained

    delta = float(adjusted(totals.sum(axis=0)))
    low, high = jackknife_interval(totals, adjusted, group_sizes(groups[shared])) or (None, None)
    length_delta = float((lengths[0].scores - lengths[1].scores)[shared].mean())
    return AtEqualLength(None if np.isnan(delta) else delta, low, high, length_delta)


def goes_with_length(delta: float, equal: AtEqualLength, baseline_length: float) -> bool:
    if not delta or abs(equal.length_delta) < _LENGTH_CHANGE * baseline_length:
        return False
    return equal.delta is None or (delta - equal.delta) / delta >= _SHARE_EXPLAINED
