"""The thesis's tests on per-example scores. They ignore groups, so their p is often too small."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from kbrr.protocols import Floats
from kbrr.stats.resampling import ROUNDING, difference

_MOST_FOR_AN_EXACT_TEST = 50


class Classical(NamedTuple):
    wilcoxon_p: float | None
    ttest_p: float | None
    cohens_d: float | None


def classical_tests(first: Floats, second: Floats) -> Classical:
    """Scores are paired by place. A pair with an undefined score is left out."""
    if first.shape != second.shape:
        raise ValueError(f"Paired samples need equal sizes, not {len(first)} and {len(second)}.")
    defined = ~(np.isnan(first) | np.isnan(second))
    first, second = first[defined], second[defined]
    # Rounded, so that equal differences tie in Wilcoxon's ranks however they were computed.
    gaps = difference(first, second).round(9)
    if len(gaps) and not gaps.any():
        return Classical(1.0, 1.0, 0.0)
    if len(gaps) < 2:
        return Classical(None, None, None)
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    t_p = 2 * stdtr(len(gaps) - 1, -abs(gaps.mean() / error)) if error > ROUNDING else None
    pooled = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    return Classical(
        wilcoxon_p=_wilcoxon_p(gaps),
        ttest_p=None if t_p is None else float(t_p),
        cohens_d=float(gaps.mean() / pooled) if pooled > ROUNDING else None,
    )


def _wilcoxon_p(gaps: Floats) -> float:
    """scipy's figure. Its normal approximation is written out, as importing it takes longer than most runs' tests."""
    if len(gaps) <= _MOST_FOR_AN_EXACT_TEST:
        from scipy.stats import wilcoxon

        return float(wilcoxon(gaps).pvalue)
    gaps = gaps[gaps != 0]
    _, places, ties = np.unique(np.abs(gaps), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[places]
    return float(2 * ndtr(-abs(ranks @ np.sign(gaps)) / np.sqrt(ranks @ ranks)))
