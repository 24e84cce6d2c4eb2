"""Intervals and tests over groups, for any score of summed statistics."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import stdtrit

from kbrr.protocols import Floats

Score = Callable[[Floats], Floats]

MIN_GROUPS = 6
"""With fewer groups, even the most extreme swap has p above 0.05."""
ROUNDING = 1e-9
_DOMINANT_SHARE, _AMPLE_GROUPS = 0.3, 12
_SWAPS_HELD, _EXACT_IN_FLOAT32 = 4_000_000, 2**24


def sum_by_group(rows: Floats, groups: np.ndarray) -> Floats:
    """One row of totals for each group that occurs, in the order of the groups' numbers."""
    _, places = np.unique(groups, return_inverse=True)
    return np.column_stack([np.bincount(places, column) for column in rows.T])


def group_sizes(groups: np.ndarray) -> Floats:
    return np.unique(groups, return_counts=True)[1].astype(float)


def sum_by_example(rows: Floats, places: np.ndarray, count: int) -> Floats:
    """One row of totals for each of `count` examples, whether or not it has any rows."""
    return np.column_stack([np.bincount(places, column, count) for column in rows.T]).astype(float)


def difference(first: Floats, second: Floats) -> Floats:
    """The first less the second, where a difference at rounding level counts as none."""
    gap = first - second
    return np.where(np.abs(gap) <= ROUNDING * np.maximum(1, np.abs(first)), 0.0, gap)


def paired(score: Score) -> Score:
    """The difference in a score, from two systems' totals laid side by side."""
    return lambda totals: difference(*map(score, np.split(totals, 2, axis=-1)))


def jackknife_interval(groups: Floats, score: Score, sizes: Floats | None = None) -> tuple[float, float] | None:
    """The 95% leave-one-group-out t interval around the score of all groups. Their `sizes` are equal unless given."""
    if len(groups if sizes is None else sizes) < MIN_GROUPS:
        return None
    total = groups.sum(axis=0)
    return interval_around(float(score(total)), score(_settled(total - groups)), sizes)


def interval_around(value: float, leave_one_out: Floats, sizes: Floats | None = None) -> tuple[float, float] | None:
    count = len(leave_one_out)
    freedom = max(1, (count if sizes is None else effective_groups(sizes)) - 1)
    half_width = float(stdtrit(freedom, 0.975) * np.sqrt((count - 1) * leave_one_out.var()))
    if not np.isfinite(half_width):
        return None
    half_width = 0.0 if half_width <= ROUNDING else half_width
    return value - half_width, value + half_width


def effective_groups(sizes: Floats) -> float:
    """Their number, unless one or a few dominate. The variance then rests on those, and Kish's count is taken."""
    shares = sizes / sizes.sum()
    kish = float(1 / (shares**2).sum())
    is_dominated = shares.max() >= _DOMINANT_SHARE or kish < min(len(sizes) / 2, _AMPLE_GROUPS)
    return kish if is_dominated else len(sizes)


def draws_for(comparisons: int) -> int:
    """Enough draws for the smallest p to survive Holm's correction."""
    return max(10_000, 100 * comparisons)


def randomisation_p(pairs: Sequence[tuple[Floats, Floats]], score: Score, draws: int) -> list[float | None]:
    """Two-sided p for each pair of systems, from swapping their statistics group by group."""
    found: dict[int, float] = {}
    for count in {len(first) for first, _ in pairs if len(first) >= MIN_GROUPS}:
        places = [place for place, (first, _) in enumerate(pairs) if len(first) == count]
        first, second = (np.stack([pairs[place][side] for place in places], axis=1) for side in (0, 1))
        p_values = _swap_test(first.sum(axis=0), second.sum(axis=0), second - first, lambda moved: moved, score, draws)
        found |= dict(zip(places, p_values, strict=True))
    return [found.get(place) for place in range(len(pairs))]


def all_pairs_p(systems: Sequence[Floats], score: Score) -> list[float | None]:
    """The same test for every pair, in the order of `itertools.combinations`, with one product per system."""
    first, second = np.triu_indices(len(systems), k=1)
    if not len(first) or len(systems[0]) < MIN_GROUPS:
        return [None] * len(first)
    groups = np.stack(systems, axis=1)
    totals = groups.sum(axis=0)

    def by_pair(moved: Floats) -> Floats:
        return moved.take(second, axis=1) - moved.take(first, axis=1)

    return list(_swap_test(totals[first], totals[second], groups, by_pair, score, draws_for(len(first))))


def _swap_test(
    first: Floats, second: Floats, groups: Floats, by_pair: Callable[[Floats], Floats], score: Score, draws: int
) -> list[float]:
    """`first` and `second` are each pair's totals. `by_pair` turns sums of `groups` into what a swap moves."""
    first_scores = score(first)
    observed = np.abs(difference(first_scores, score(second)))
    threshold = observed - ROUNDING * np.maximum(1, np.abs(first_scores))
    count, flat = len(groups), groups.reshape(len(groups), -1)
    is_exact = count < draws.bit_length()
    if (flat == flat.round()).all() and np.abs(flat).sum(axis=0).max() < _EXACT_IN_FLOAT32:
        flat = flat.astype(np.float32)  # Counts add up exactly, and twice as fast.
    as_extreme = np.zeros(len(first))
    for swaps in _every_swap(count) if is_exact else _random_swaps(count, first.size, draws):
        moved = by_pair((swaps.astype(flat.dtype) @ flat).astype(float).reshape(len(swaps), *groups.shape[1:]))
        gaps = np.abs(score(_settled(first + moved)) - score(_settled(second - moved)))
        as_extreme += (~(gaps < threshold)).sum(axis=0)  # An undefined score counts against rejecting.
    return (as_extreme / 2**count if is_exact else (as_extreme + 1) / (draws + 1)).tolist()


def _every_swap(groups: int) -> Iterator[Floats]:
    for start in range(0, 2**groups, 1024):
        numbers = np.arange(start, min(start + 1024, 2**groups))
        yield (numbers[:, None] >> np.arange(groups) & 1).astype(float)


def _random_swaps(groups: int, columns: int, draws: int) -> Iterator[np.ndarray]:
    """The draws depend only on the number of groups, not on what else is being compared."""
    bits, words = np.random.PCG64(0), -(-groups // 64)
    at_once = max(1, _SWAPS_HELD // max(groups, 8 * columns))
    for start in range(0, draws, at_once):
        raw = bits.random_raw((min(at_once, draws - start), words)).astype("<u8")
        yield np.unpackbits(raw.view(np.uint8), axis=1, count=groups)


def _settled(totals: Floats) -> Floats:
    """A count that should be zero must be exactly zero, as BLEU smooths only zeros."""
    return np.where(np.abs(totals) < ROUNDING, 0.0, totals)
