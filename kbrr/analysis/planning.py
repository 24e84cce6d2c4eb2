"""Plans a test's size from a pilot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kbrr.analysis.comparing import Comparer
from kbrr.analysis.results import SIGNIFICANCE
from kbrr.errors import InputError, quantity
from kbrr.metrics.binding import BoundMetric
from kbrr.stats.power import POWER, groups_needed, smallest_difference
from kbrr.stats.resampling import MIN_GROUPS, ROUNDING, paired, sum_by_group


def plan(
    comparer: Comparer, pairs: Sequence[tuple[str, str]], metric: BoundMetric, delta: float | None
) -> dict[str, Any]:
    """The figures at the top are those of the pair that is hardest to tell apart."""
    # Holm's correction asks this of a difference that is the only real one.
    alpha = SIGNIFICANCE / len(pairs)
    comparisons = [found for pair in pairs if (found := _plan_of_pair(comparer, pair, metric, delta, alpha))]
    if not comparisons:
        raise InputError(
            f"The difference in {metric.name} is the same in every group, so there is no variance to plan from",
            "Run a pilot with two systems that differ.",
        )
    hardest = max(comparisons, key=lambda found: (found["examples"], found["smallest_difference"] or math.inf))
    return {**hardest, "metric": metric.name, "power": POWER, "alpha": alpha, "comparisons": comparisons}


def _plan_of_pair(
    comparer: Comparer, pair: tuple[str, str], metric: BoundMetric, delta: float | None, alpha: float
) -> dict[str, Any] | None:
    first, second = (comparer.sample(name, metric.name) for name in pair)
    shared = first.defined & second.defined
    groups = len(np.unique(comparer.groups[shared]))
    if groups < MIN_GROUPS:
        raise InputError(
            f"{pair[0]} and {pair[1]} both have {metric.name} in only {quantity(groups, 'group')}",
            f"A pilot needs at least {MIN_GROUPS}, and 20 or more for a steady plan.",
        )
    totals = sum_by_group(np.hstack([first.rows, second.rows])[shared], comparer.groups[shared])
    leave_one_out = paired(metric.additive.score)(totals.sum(axis=0) - totals)
    spread = math.sqrt(groups * (groups - 1) * leave_one_out.var())
    if not spread > ROUNDING:
        return None
    # Examples on which the metric has no value have to be run too, but unrated ones need not be rated.
    counted = comparer.everything if metric.additive.no_value_is_silence else shared
    pilot = {"examples": int(counted.sum()), "groups": len(np.unique(comparer.groups[counted]))}
    smallest = smallest_difference(spread, groups, alpha)
    growth = 1.0 if delta is None else groups_needed(delta, spread, alpha) / groups
    return {
        **{name: math.ceil(count * growth - ROUNDING) for name, count in pilot.items()},
        "delta": smallest if delta is None else delta,
        "system": pair[0],
        "baseline": pair[1],
        "smallest_difference": smallest,
        "pilot": pilot,
    }
