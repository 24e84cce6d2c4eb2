"""Ranks systems from their statistics by group, which is all that a leaderboard needs to keep."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kbrr.analysis.comparing import Comparer, finite
from kbrr.analysis.findings import response_counts
from kbrr.analysis.results import Difference, Estimate
from kbrr.errors import InputError
from kbrr.metrics.names import BoundMetric, parse
from kbrr.protocols import Floats
from kbrr.records import AttentionShares, Example
from kbrr.runs.run import Setting, System
from kbrr.runs.scoring import ScoredRun
from kbrr.stats.corrections import holm
from kbrr.stats.ranks import rank_ranges
from kbrr.stats.resampling import all_pairs_p, jackknife_interval, paired, sum_by_group


@dataclass(frozen=True)
class Contender:
    system: System
    estimates: Mapping[str, Estimate]
    totals: Mapping[str, Floats]
    """For each additive metric, one row per group."""
    counts: Mapping[str, float]

    @property
    def is_ranked(self) -> bool:
        return not self.system.record.reference


@dataclass(frozen=True)
class Standings:
    setting: Setting
    metrics: Sequence[str]
    contenders: Mapping[str, Contender]
    """Best first, then the reference rows."""
    ranks: Mapping[str, Mapping[str, tuple[int, int]]]
    """By metric and system, the best and the worst rank that the tests allow."""
    differences: Sequence[Difference]
    examples: Sequence[Example] = ()
    attention: Mapping[str, AttentionShares] = field(default_factory=dict)


def contenders_of(scored: ScoredRun) -> dict[str, Contender]:
    comparer = Comparer(scored)
    additive = [name for name in scored.run.metrics if scored.metrics[name].is_additive]
    return {
        name: Contender(
            scored.systems[name].system,
            estimates,
            {metric: sum_by_group(comparer.sample(name, metric).rows, comparer.groups) for metric in additive},
            response_counts(scored.systems[name]),
        )
        for name, estimates in comparer.compare([]).estimates.items()
    }


def default_ranking(preferred: Sequence[str], contenders: Mapping[str, Contender]) -> list[str]:
    """The task's choice where it was scored, or else the first mean: testing all pairs on BLEU takes far longer."""
    some = next(iter(contenders.values()))
    rankable = [name for name in some.totals if some.estimates[name].value is not None and name != "length"]
    means_first = sorted(rankable, key=lambda name: (parse(name).side is None, some.totals[name].shape[1]))
    return [name for name in preferred if name in rankable] or means_first[:1]


def standings_of(
    setting: Setting,
    contenders: Mapping[str, Contender],
    ranked_by: Sequence[BoundMetric],
    examples: Sequence[Example] = (),
) -> Standings:
    """Every pair of ranked systems is tested, with Holm's correction over all pairs."""
    names = [name for name, each in contenders.items() if each.is_ranked]
    ranks, differences = {}, []
    for metric in ranked_by:
        if (
            not metric.is_additive
            or metric.better is None
            or any(metric.name not in contenders[name].totals for name in names)
        ):
            raise InputError(f"Systems cannot be ranked by {metric.name}", "Choose a scored metric that has tests.")
        found = _all_differences({name: contenders[name] for name in names}, metric)
        wins = [
            (names.index(each.system), names.index(each.baseline))[:: 1 if each.delta * _sign(metric) > 0 else -1]
            for each in found
            if each.is_significant and each.delta
        ]
        ranks[metric.name] = dict(zip(names, rank_ranges(len(names), wins), strict=True))  # type: ignore[arg-type]
        differences += found
    if ranked_by:
        names.sort(key=lambda name: -_sign(ranked_by[0]) * (contenders[name].estimates[ranked_by[0].name].value or 0))
    ordered = {name: contenders[name] for name in [*names, *contenders]}
    metrics = list(dict.fromkeys([*ranks, *next(iter(contenders.values())).estimates]))
    return Standings(setting, metrics, ordered, ranks, differences, examples)


def _sign(metric: BoundMetric) -> int:
    return 1 if metric.better == "higher" else -1


def _all_differences(contenders: Mapping[str, Contender], metric: BoundMetric) -> list[Difference]:
    gap = paired(metric.implementation.score)
    found = []
    for (name, first), (other, second) in itertools.combinations(contenders.items(), 2):
        totals = np.hstack([first.totals[metric.name], second.totals[metric.name]])
        low, high = jackknife_interval(totals, gap) or (None, None)
        n = min(first.estimates[metric.name].n, second.estimates[metric.name].n)
        found.append(Difference(name, other, metric.name, n, finite(gap(totals.sum(axis=0))), low, high))
    p_values = all_pairs_p([each.totals[metric.name] for each in contenders.values()], metric.implementation.score)
    return [
        replace(each, p=p, p_adjusted=adjusted)
        for each, p, adjusted in zip(found, p_values, holm(p_values), strict=True)
    ]
