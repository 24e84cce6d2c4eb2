"""Scores with intervals, and paired tests, with the group as the unit."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbrr.analysis.equal_length import at_equal_length, goes_with_length
from kbrr.analysis.results import Comparison, Difference, Estimate
from kbrr.analysis.samples import Mask, Sample, is_defined, response_scores, sample_of
from kbrr.metrics.names import BoundMetric
from kbrr.protocols import Floats
from kbrr.runs.scoring import LENGTH, ScoredRun
from kbrr.stats.classical import classical_tests
from kbrr.stats.corrections import holm
from kbrr.stats.resampling import (
    MIN_GROUPS,
    difference,
    draws_for,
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
        self.groups = np.unique(np.array([each.group for each in scored.examples], object), return_inverse=True)[1]
        self.sample = functools.cache(self._sample)
        self._data = fingerprint(scored.run.setting.evaluation())[:8]

    def compare(self, pairs: Pairs) -> Comparison:
        return self.compare_slices(pairs, [np.ones(len(self.groups), bool)], self.scored.run.metrics)[0]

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
            for place, (each, p) in enumerate(zip(found, holm([each.p for each in found]), strict=True)):
                results[place // len(pairs)].differences.append(replace(each, p_adjusted=p))
        return results

    def estimate(self, system: str, metric: BoundMetric, chosen: Mask) -> Estimate:
        own = self.scored.systems[system]
        signature = f"{metric.signature}|data:{self._data}"
        if own.missing and own.system.record.missing == "skip":
            signature += f"|answered:{fingerprint(sorted({each.id for each in own.responses}))[:8]}"
        if not metric.is_additive:
            values = [value for value in own.set_scores[metric.name].values() if not math.isnan(value)]
            value, reason = (float(np.mean(values)), _NOT_A_SUM) if values else (None, "there is too little text")
            return Estimate(value, None, None, _deviation(values), len(set(own.places)), signature, reason=reason)
        sample, score = self.sample(system, metric.name), metric.implementation.score
        rows, counted = own.statistics[metric.name], sample.defined & chosen
        scored = is_defined(rows) & chosen[own.places]
        left_out = int(chosen[own.places].sum() - scored.sum())
        if not counted.any():
            reason = f"it needs {metric.needs}"
            return Estimate(None, None, None, None, 0, signature, 0, left_out, reason=reason)
        totals = sum_by_group(sample.rows[counted], self.groups[counted])
        low, high = jackknife_interval(totals, score) or (None, None)
        by_seed = [score(rows[scored & (own.seeds == seed)].sum(axis=0)) for seed in np.unique(own.seeds[scored])]
        shows_median = getattr(metric.implementation, "shows_median", False)
        return Estimate(
            value=finite(score(totals.sum(axis=0))),
            low=low,
            high=high,
            seed_sd=_deviation(by_seed),
            n=int(counted.sum()),
            signature=signature,
            groups=len(totals),
            left_out=left_out,
            median=float(np.median(response_scores(own, metric)[scored])) if shows_median else None,
            reason=_too_few(len(totals)),
        )

    def differences(self, pairs: Pairs, metric: BoundMetric, chosen: Mask, draws: int) -> list[Difference]:
        """Each pair is compared on the examples that both systems answered."""
        found, testable = [], {}
        for place, pair in enumerate(pairs):
            first, second = (self.sample(name, metric.name) for name in pair)
            shared = chosen & first.answered & second.answered & (first.defined | second.defined)
            if not ((shared & first.defined).any() and (shared & second.defined).any()):
                found.append(Difference(*pair, metric.name, n=0, reason="no example has a score for both"))
                continue
            totals = sum_by_group(np.hstack([first.rows, second.rows])[shared], self.groups[shared])
            testable[place] = totals[:, : first.rows.shape[1]], totals[:, first.rows.shape[1] :]
            found.append(self._difference(pair, metric, shared, totals))
        p_values = randomisation_p(list(testable.values()), metric.implementation.score, draws)
        for place, p in zip(testable, p_values, strict=True):
            found[place] = replace(found[place], p=p)
        return found

    def _difference(self, pair: tuple[str, str], metric: BoundMetric, shared: Mask, totals: Floats) -> Difference:
        samples, lengths = ((self.sample(pair[0], name), self.sample(pair[1], name)) for name in (metric.name, LENGTH))
        score = metric.implementation.score
        delta = finite(paired(score)(totals.sum(axis=0)))
        low, high = jackknife_interval(totals, paired(score)) or (None, None)
        equal = None
        # A difference that may be noise needs no explaining.
        if delta and metric.parsed.side and (low is None or high is None or low * high > 0):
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
            reason=_too_few(len(totals)),
            at_equal_length=equal,
        )

    def _set_difference(self, pair: tuple[str, str], metric: str, result: Comparison) -> Difference:
        first, second = (result.estimates[name][metric] for name in pair)
        n = min(first.n, second.n)
        if first.value is None or second.value is None or first.signature != second.signature:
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
