"""Ranks systems from their statistics by group, which is all that a leaderboard needs to keep."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kbrr.analysis.comparing import Comparer, finite
from kbrr.analysis.findings import response_counts
from kbrr.analysis.results import Difference, Estimate
from kbrr.analysis.silence import EXAMPLES, UNPRICED, ranking_score, without_shared_silence
from kbrr.errors import InputError
from kbrr.metrics.binding import BoundMetric
from kbrr.metrics.names import spelt_out
from kbrr.protocols import Floats
from kbrr.records import AttentionShares, Example
from kbrr.runs.run import Setting, System
from kbrr.runs.scoring import ScoredRun
from kbrr.stats.corrections import holm
from kbrr.stats.ranks import rank_ranges
from kbrr.stats.resampling import all_pairs_p, jackknife_interval, paired

_DECIMALS_THAT_RANK = 6


@dataclass(frozen=True)
class Contender:
    system: System
    estimates: Mapping[str, Estimate]
    totals: Mapping[str, Floats]
    """For each additive metric, one row per group, in which a silence counts as the worst reply."""
    counts: Mapping[str, float]
    is_outdated: bool = False
    """Its scores have an earlier definition than the others', and could not be computed again."""

    @property
    def is_ranked(self) -> bool:
        return not (self.system.record.reference or self.is_outdated)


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
            {metric: comparer.ranking_totals(name, scored.metrics[metric], comparer.everything) for metric in additive},
            response_counts(scored.systems[name]),
        )
        for name, estimates in comparer.compare([]).estimates.items()
    }


def default_ranking(preferred: Sequence[str], contenders: Mapping[str, Contender]) -> list[str]:
    """The task's choice where it was scored, or else the first mean: testing all pairs on BLEU takes far longer."""
    some = next(iter(contenders.values()))
    rankable = [name for name in some.totals if some.estimates[name].value is not None and name != "length"]
    means_first = sorted(rankable, key=lambda name: (spelt_out(name).side is None, some.totals[name].shape[1]))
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
        found, wins = _all_differences({name: contenders[name] for name in names}, metric)
        ranks[metric.name] = dict(zip(names, rank_ranges(len(names), wins), strict=True))
        differences += found
    if ranked_by:
        names = _best_first({name: contenders[name] for name in names}, ranked_by[0])
    ordered = {name: contenders[name] for name in [*names, *contenders]}
    metrics = list(dict.fromkeys([*ranks, *next(iter(contenders.values())).estimates]))
    return Standings(setting, metrics, ordered, ranks, differences, examples)


def _best_first(contenders: Mapping[str, Contender], metric: BoundMetric) -> list[str]:
    """Of two that are level, the one with fewer silences comes first."""
    score = ranking_score(metric)

    def standing(name: str) -> tuple[float, int]:
        contender = contenders[name]
        value = float(score(contender.totals[metric.name].sum(axis=0)))
        return -round(value, _DECIMALS_THAT_RANK), contender.estimates[metric.name].silent or 0

    return sorted(contenders, key=standing)


def _all_differences(
    contenders: Mapping[str, Contender], metric: BoundMetric
) -> tuple[list[Difference], list[tuple[int, int]]]:
    """Also the places of the winner and the loser of each pair that differs significantly."""
    if not contenders:
        return [], []
    names, score = list(contenders), ranking_score(metric)
    totals = without_shared_silence([each.totals[metric.name] for each in contenders.values()])
    p_values = all_pairs_p(totals, score)
    pairs = itertools.combinations(range(len(names)), 2)
    differences, wins = [], []
    for (first, second), p, adjusted in zip(pairs, p_values, holm(p_values), strict=True):
        n = min(contenders[names[place]].estimates[metric.name].n for place in (first, second))
        found = Difference(names[first], names[second], metric.name, n, p=p, p_adjusted=adjusted)
        differences.append(_with_delta(found, totals[first], totals[second], metric))
        lead = score(totals[first].sum(axis=0)) - score(totals[second].sum(axis=0))
        if found.is_significant and lead:
            wins.append((first, second) if lead > 0 else (second, first))
    return differences, wins


def _with_delta(found: Difference, first: Floats, second: Floats, metric: BoundMetric) -> Difference:
    if (first[:, UNPRICED] != second[:, UNPRICED]).any():
        return replace(found, reason="silence decides, as this metric has no worst value")
    gap = paired(metric.additive.score)
    both = np.hstack([first[:, :UNPRICED], second[:, :UNPRICED]])
    low, high = jackknife_interval(both, gap, first[:, EXAMPLES]) or (None, None)
    return replace(found, delta=finite(gap(both.sum(axis=0))), low=low, high=high)
