"""How many groups a paired test needs, from the spread of the differences between groups."""

import math

from scipy import optimize, stats

from kbrr.stats.resampling import MIN_GROUPS

POWER = 0.8
_MOST_GROUPS = 10**9


def power_of(delta: float, spread: float, groups: int, alpha: float) -> float:
    """`spread` is the standard error of the difference, times the root of the number of groups behind it."""
    if 2.0 ** (1 - groups) >= alpha:
        return 0.0  # Even the most extreme swap is not rare enough.
    shift = abs(delta) / spread * math.sqrt(groups)
    return float(stats.nct.sf(stats.t.isf(alpha / 2, groups - 1), groups - 1, shift))


def groups_needed(delta: float, spread: float, alpha: float) -> int:
    too_few, enough = MIN_GROUPS - 1, MIN_GROUPS
    while enough < _MOST_GROUPS and power_of(delta, spread, enough, alpha) < POWER:
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if power_of(delta, spread, middle, alpha) < POWER:
            too_few = middle
        else:
            enough = middle
    return enough


def smallest_difference(spread: float, groups: int, alpha: float) -> float | None:
    """None if so few groups can find no difference at all."""
    largest = 20 * spread / math.sqrt(groups)
    if power_of(largest, spread, groups, alpha) < POWER:
        return None
    return float(optimize.brentq(lambda delta: power_of(delta, spread, groups, alpha) - POWER, 0, largest))
