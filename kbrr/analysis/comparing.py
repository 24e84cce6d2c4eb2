"""Scores with intervals, and paired tests, with the group as the unit."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbrr.analysis.equal_length import at_equal_length, goes_with_length
from kbrr.analysis.results import Comparison, Difference, Estimate, star_count
from kbrr.analysis.samples import Sample, is_defined, response_scores, sample_of
from kbrr.analysis.silence import is_spoken, ranking_rows, ranking_score, silent_shares, without_shared_silence
from kbrr.metrics.binding import BoundMetric
from kbrr.protocols import Floats, Mask
from kbrr.runs.scoring import LENGTH, ScoredRun, own_knowledge
from kbrr.stats.classical import classical_tests
from kbrr.stats.corrections import holm
from kbrr.stats.resampling import (
    MIN_GROUPS,
    difference,
    draws_for,
    group_sizes,
    jackknife_interval,
    paired,
    randomisation_p,
    sum_by_group,
)
from kbrr.storage import fingerprint

Pairs = Sequence[tuple[str, str]]

_NOT_A_SUM = "it is not a sum over examples"
_UNEQUAL_N = "it depends on the number of responses, which differs"


class Comparer:
    def __init__(self, scored: ScoredRun) -> None:
        self.scored = scored
        self.groups = np.unique(np.array([example.group for example in scored.examples], object), return_inverse=True)[
            1
        ]
        self.sample = functools.cache(self._sample)
        self.everything = np.ones(len(self.groups), bool)
        self._data = fingerprint(scored.run.setting.evaluation())[:8]

    def compare(self, pairs: Pairs) -> Comparison:
        return self.compare_slices(pairs, [self.everything], self.scored.run.metrics)[0]

    def compare_slices(self, pairs: Pairs, slices: Sequence[Mask], metrics: Sequence[str]) -> list[Comparison]:
        """Holm's correction runs over every comparison of a metric, in all the slices."""
        results = [Comparison({name: {} for name in self.scored.systems}) for _ in slices]
        for name in metrics:
            metric = self.scored.metrics[name]
            found = []
            for chosen, result in zip(slices, results, strict=True):
                for system, estimates in result.estimates.items():
                    estimates[name] = self.estimate(system, metric, chosen)
                if metric.is_additive:
                    found += self.differences(pairs, metric, chosen, draws_for(len(pairs) * len(slices)))
                else:
                    found += [self._set_difference(pair, name, result) for pair in pairs]
            for place, adjusted in enumerate(self._adjusted(found, metric, slices)):
                results[place // len(pairs)].differences.append(adjusted)
        return results

    def estimate(self, system: str, metric: BoundMetric, chosen: Mask) -> Estimate:
        scored_system = self.scored.systems[system]
        signature = f"{metric.signature}|data:{self._data}"
        if metric.record.side == "k" and (retrieved := own_knowledge(scored_system, self.scored.examples)):
            signature += f"|knowledge:{fingerprint(retrieved)[:8]}"
        if scored_system.missing and scored_system.system.record.missing == "skip":
            signature += f"|answered:{fingerprint(sorted({response.id for response in scored_system.responses}))[:8]}"
        if not metric.is_additive:
            values = [value for value in scored_system.set_scores[metric.name].values() if not math.isnan(value)]
            value, reason = (float(np.mean(values)), _NOT_A_SUM) if values else (None, "there is too little text")
            return Estimate(
                value, None, None, _deviation(values), len(set(scored_system.places)), signature, reason=reason
            )
        sample, score = self.sample(system, metric.name), metric.additive.score
        rows, counted = scored_system.statistics[metric.name], sample.defined & chosen
        scored = is_defined(rows) & chosen[scored_system.places]
        expected = int(chosen.sum()) * len(scored_system.system.record.seeds)
        empty = Estimate(
            value=None,
            low=None,
            high=None,
            seed_sd=None,
            n=0,
            signature=signature,
            groups=0,
            left_out=int(chosen[scored_system.places].sum() - scored.sum()),
            coverage=float(scored.sum() / expected),
            silent=expected - int((is_spoken(scored_system, metric) & chosen[scored_system.places]).sum()),
        )
        if not counted.any():
            reasons = Counter(scored_system.reasons[metric.name].values())
            return replace(empty, reason=reasons.most_common(1)[0][0] if reasons else "there is no response")
        totals = sum_by_group(sample.rows[counted], self.groups[counted])
        sizes = self._evidence(metric, totals, counted)
        low, high = jackknife_interval(totals, score, sizes) or (None, None)
        by_seed = [
            score(rows[scored & (scored_system.seeds == seed)].sum(axis=0))
            for seed in np.unique(scored_system.seeds[scored])
        ]
        return replace(
            empty,
            value=finite(score(totals.sum(axis=0))),
            low=low,
            high=high,
            seed_sd=_deviation(by_seed),
            n=int(counted.sum()),
            groups=len(sizes),
            median=float(np.median(response_scores(scored_system, metric)[scored]))
            if metric.record.shows_median
            else None,
            reason=_too_few(len(sizes)),
        )

    def differences(self, pairs: Pairs, metric: BoundMetric, chosen: Mask, draws: int) -> list[Difference]:
        """Each pair is compared on the examples that both systems have a value for."""
        found, testable = [], {}
        for place, pair in enumerate(pairs):
            first, second = (self.sample(name, metric.name) for name in pair)
            shared = chosen & first.defined & second.defined
            if not shared.any():
                found.append(Difference(*pair, metric.name, n=0, reason="no example has a score for both"))
                continue
            totals = sum_by_group(np.hstack([first.rows, second.rows])[shared], self.groups[shared])
            found.append(self._difference(pair, metric, shared, totals))
            if found[-1].reason is None:
                testable[place] = totals[:, : first.rows.shape[1]], totals[:, first.rows.shape[1] :]
        p_values = randomisation_p(list(testable.values()), metric.additive.score, draws)
        for place, p in zip(testable, p_values, strict=True):
            found[place] = replace(found[place], p=p)
        return found

    def ranking_totals(self, system: str, metric: BoundMetric, chosen: Mask) -> Floats:
        """By group, with each silence as the worst reply."""
        return sum_by_group(ranking_rows(self.scored.systems[system], metric)[chosen], self.groups[chosen])

    def _adjusted(self, found: Sequence[Difference], metric: BoundMetric, slices: Sequence[Mask]) -> list[Difference]:
        """Holm's correction. A system keeps its stars only if it also leads with silences as the worst replies."""
        adjusted = [
            replace(result, p_adjusted=p)
            for result, p in zip(found, holm([unadjusted.p for unadjusted in found]), strict=True)
        ]
        strict_p = [tested.p for tested in adjusted]
        for place, result in enumerate(adjusted):
            if result.p is not None and result.is_significant and metric.better:
                chosen = slices[place * len(slices) // len(found)]
                strict_p[place] = max(result.p, self._p_despite_silence(result, metric, chosen, draws_for(len(found))))
        for place, strict in enumerate(holm(strict_p)):
            result = adjusted[place]
            if strict_p[place] != result.p and star_count(strict) < star_count(result.p_adjusted):
                adjusted[place] = replace(result, p_adjusted=strict, rests_on_silence=True)
        return adjusted

    def _p_despite_silence(self, found: Difference, metric: BoundMetric, chosen: Mask, draws: int) -> float:
        """0 where the leader has no more silence than the other on any example, as there is then nothing to doubt."""
        pair = [found.system, found.baseline]
        if (found.delta or 0) * metric.sign < 0:
            pair.reverse()
        leader, other = (silent_shares(self.scored.systems[name], metric)[chosen] for name in pair)
        if not (leader > other).any():
            return 0.0
        ahead, behind = without_shared_silence([self.ranking_totals(name, metric, chosen) for name in pair])
        score = ranking_score(metric)
        if score(ahead.sum(axis=0)) <= score(behind.sum(axis=0)):
            return 1.0
        return randomisation_p([(ahead, behind)], score, draws)[0] or 1.0

    def _difference(self, pair: tuple[str, str], metric: BoundMetric, shared: Mask, totals: Floats) -> Difference:
        samples, lengths = ((self.sample(pair[0], name), self.sample(pair[1], name)) for name in (metric.name, LENGTH))
        score = metric.additive.score
        delta = finite(paired(score)(totals.sum(axis=0)))
        sizes = min(
            (self._evidence(metric, side_totals, shared) for side_totals in np.split(totals, 2, axis=1)), key=len
        )
        low, high = jackknife_interval(totals, paired(score), sizes) or (None, None)
        equal = None
        # A difference that may be noise needs no explaining.
        if delta and metric.record.side and (low is None or high is None or low * high > 0):
            equal = at_equal_length(samples, lengths, shared, self.groups, score)
            equal = equal if goes_with_length(delta, equal, lengths[1].scores[shared].mean()) else None
        return Difference(
            *pair,
            metric.name,
            n=int(shared.sum()),
            delta=delta,
            low=low,
            high=high,
            **classical_tests(samples[0].scores[shared], samples[1].scores[shared])._asdict(),
            reason=_too_few(len(sizes)),
            at_equal_length=equal,
        )

    def _evidence(self, metric: BoundMetric, totals: Floats, chosen: Mask) -> Floats:
        """The sizes of the groups on which an interval rests."""
        if (column := metric.additive.evidence_column) is None:
            return group_sizes(self.groups[chosen])
        return totals[totals[:, column] > 0, column]

    def _set_difference(self, pair: tuple[str, str], metric: str, result: Comparison) -> Difference:
        first, second = (result.estimates[name][metric] for name in pair)
        n = min(first.n, second.n)
        if first.value is None or second.value is None:
            return Difference(*pair, metric, n, reason="a system has no value")
        if first.signature != second.signature:
            return Difference(*pair, metric, n, reason=_UNEQUAL_N if first.n != second.n else "the examples differ")
        delta = finite(difference(np.array(first.value), np.array(second.value)))
        return Difference(*pair, metric, n, delta, reason=_NOT_A_SUM)

    def _sample(self, system: str, metric: str) -> Sample:
        return sample_of(self.scored.systems[system], self.scored.metrics[metric], len(self.groups))


def finite(value: Floats | float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _deviation(by_seed: Sequence[Floats | float]) -> float | None:
    return finite(np.std(np.array(by_seed), ddof=1)) if len(by_seed) > 1 else None


def _too_few(groups: int) -> str | None:
    return f"it takes {MIN_GROUPS} groups, and there are only {groups}" if groups < MIN_GROUPS else None
