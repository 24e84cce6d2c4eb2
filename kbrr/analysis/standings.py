"""Ranks systems from their statistics by group, which is all that a leaderboard needs to keep."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbrr.analysis.comparing import Comparer, finite
from kbrr.analysis.findings import response_counts
from kbrr.analysis.judged_replies import JudgedReply, judged_replies
from kbrr.analysis.results import Difference, Estimate
from kbrr.analysis.rules import Rule
from kbrr.analysis.silence import EXAMPLES, UNPRICED, ranking_by, without_shared_silence
from kbrr.errors import InputError
from kbrr.metrics.names import spelt_out
from kbrr.protocols import Floats
from kbrr.records import AttentionShares, Example
from kbrr.runs.run import Setting, System
from kbrr.runs.scoring import ScoredRun
from kbrr.stats.corrections import holm
from kbrr.stats.ranks import rank_ranges
from kbrr.stats.resampling import Score, all_pairs_p, jackknife_interval, paired

_DECIMALS_THAT_RANK = 6


@dataclass(frozen=True)
class Contender:
    system: System
    estimates: Mapping[str, Estimate]
    totals: Mapping[str, Floats]
    """For each additive metric, one row per group, in which a silence counts as the worst reply."""
    counts: Mapping[str, float]
    replies: Sequence[JudgedReply] = ()
    outputs: Path | str | None = None
    """Of an entry: the file of its outputs, or their address."""
    is_outdated: bool = False
    """Its scores have an earlier definition than the others', and could not be computed again."""

    @property
    def is_ranked(self) -> bool:
        return not (self.system.record.reference or self.is_outdated)


class LengthMark(NamedTuple):
    system: str
    baseline: str
    metric: str


class Ranking(NamedTuple):
    order: list[str]
    """Best first."""
    ranks: dict[str, tuple[int, int]]
    """The best and the worst that the tests allow."""
    differences: list[Difference]


@dataclass(frozen=True)
class Standings:
    setting: Setting
    rules: Mapping[str, Rule]
    """For every metric, in the order of the columns."""
    contenders: Mapping[str, Contender]
    """Best first, then the reference rows."""
    rankings: Mapping[str, Ranking]
    examples: Sequence[Example] = ()
    attention: Mapping[str, AttentionShares] = field(default_factory=dict)
    neural_sample: int | None = None
    is_board: bool = False
    length_marks: Sequence[LengthMark] = ()

    @property
    def metrics(self) -> list[str]:
        return list(self.rules)

    @property
    def ranks(self) -> dict[str, dict[str, tuple[int, int]]]:
        return {metric: ranking.ranks for metric, ranking in self.rankings.items()}

    @property
    def differences(self) -> list[Difference]:
        return [difference for ranking in self.rankings.values() for difference in ranking.differences]

    @property
    def ranked(self) -> dict[str, Contender]:
        return {name: contender for name, contender in self.contenders.items() if contender.is_ranked}


def contenders_of(scored: ScoredRun) -> dict[str, Contender]:
    comparer = Comparer(scored)
    additive = [name for name in scored.run.metrics if scored.metrics[name].is_additive]
    return {
        name: Contender(
            scored.systems[name].system,
            estimates,
            {metric: comparer.ranking_totals(name, scored.metrics[metric], comparer.everything) for metric in additive},
            response_counts(scored.systems[name]),
            judged_replies(scored, name),
        )
        for name, estimates in comparer.compare([]).estimates.items()
    }


def default_ranking(preferred: Sequence[str], contenders: Mapping[str, Contender]) -> list[str]:
    """Those preferred that were scored, or else the first mean: testing all pairs on BLEU takes far longer."""
    some = next(iter(contenders.values()))
    rankable = [name for name in some.totals if some.estimates[name].value is not None and name != "length"]
    means_first = sorted(rankable, key=lambda name: (spelt_out(name).side is None, some.totals[name].shape[1]))
    return [name for name in dict.fromkeys(preferred) if name in rankable] or means_first[:1]


def standings_of(
    setting: Setting, contenders: Mapping[str, Contender], rules: Mapping[str, Rule], ranked_by: Sequence[str]
) -> Standings:
    ranked = {name: contender for name, contender in contenders.items() if contender.is_ranked}
    rankings = {metric: ranking_of(ranked, metric, rules[metric]) for metric in ranked_by}
    order = rankings[ranked_by[0]].order if ranked_by else list(ranked)
    return Standings(
        setting,
        {metric: rules[metric] for metric in [*ranked_by[:1], *rules]},
        {name: contenders[name] for name in [*order, *contenders]},
        rankings,
    )


def ranking_of(contenders: Mapping[str, Contender], metric: str, rule: Rule, with_tests: bool = True) -> Ranking:
    """Every pair is tested, with Holm's correction over all pairs."""
    if (
        rule.score is None
        or not rule.can_rank
        or any(metric not in contender.totals for contender in contenders.values())
    ):
        raise InputError(f"Systems cannot be ranked by {metric}", "Choose a scored metric that has tests.")
    if not contenders:
        return Ranking([], {}, [])
    names, score = list(contenders), ranking_by(rule.score, rule.better)
    estimates = [contender.estimates[metric] for contender in contenders.values()]
    totals = without_shared_silence([contender.totals[metric] for contender in contenders.values()])
    standing = [float(score(rows.sum(axis=0))) for rows in totals]
    pairs = list(itertools.combinations(range(len(names)), 2))
    p_values = all_pairs_p(totals, score) if with_tests else [None] * len(pairs)
    differences, wins = [], []
    for (first, second), p, adjusted in zip(pairs, p_values, holm(p_values), strict=True):
        n = min(estimates[first].n, estimates[second].n)
        found = Difference(names[first], names[second], metric, n, p=p, p_adjusted=adjusted)
        differences.append(_with_delta(found, totals[first], totals[second], rule.score))
        if found.is_significant and standing[first] != standing[second]:
            wins.append((first, second) if standing[first] > standing[second] else (second, first))
    # Of two that are level, the one with fewer silences comes first.
    order = sorted(
        range(len(names)), key=lambda n: (-round(standing[n], _DECIMALS_THAT_RANK), estimates[n].silent or 0)
    )
    return Ranking([names[n] for n in order], dict(zip(names, rank_ranges(len(names), wins), strict=True)), differences)


def _with_delta(found: Difference, first: Floats, second: Floats, score: Score) -> Difference:
    if (first[:, UNPRICED] != second[:, UNPRICED]).any():
        return replace(found, reason="silence decides, as this metric has no worst value")
    gap = paired(score)
    both = np.hstack([first[:, :UNPRICED], second[:, :UNPRICED]])
    low, high = jackknife_interval(both, gap, first[:, EXAMPLES]) or (None, None)
    return replace(found, delta=finite(gap(both.sum(axis=0))), low=low, high=high)
