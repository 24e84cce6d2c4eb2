"""Finds the differences on a board that go with length, from each reply's saved scores."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kbrr.analysis.equal_length import at_equal_length, goes_with_length
from kbrr.analysis.pairing import baseline_pairs
from kbrr.analysis.rules import Rule
from kbrr.analysis.samples import Sample
from kbrr.analysis.standings import Contender, LengthMark
from kbrr.metrics.base import counted, mean_of, ratio
from kbrr.metrics.names import spelt_out
from kbrr.records import Example
from kbrr.runs.scoring import LENGTH
from kbrr.stats.resampling import group_sizes, jackknife_interval, paired, sum_by_group


def length_marks(
    contenders: Mapping[str, Contender], rules: Mapping[str, Rule], examples: Sequence[Example]
) -> Iterator[LengthMark]:
    """As in a run's table, each system is set against `unbiased`, or else the first, which on a board is the leader."""
    ranked = {name: contender for name, contender in contenders.items() if contender.is_ranked}
    if not ranked or not examples:
        return
    places = {example.id: place for place, example in enumerate(examples)}
    groups = np.unique(np.array([example.group for example in examples], object), return_inverse=True)[1]
    metrics = [name for name, rule in rules.items() if rule.score and spelt_out(name).side]
    samples = {name: _samples(contender, [LENGTH, *metrics], places) for name, contender in ranked.items()}
    for system, baseline in baseline_pairs({name: contender.system for name, contender in ranked.items()}, None):
        lengths = samples[system][LENGTH], samples[baseline][LENGTH]
        for metric in metrics:
            pair = samples[system][metric], samples[baseline][metric]
            shared = pair[0].defined & pair[1].defined
            if not shared.any():
                continue
            totals = sum_by_group(np.hstack([pair[0].rows, pair[1].rows])[shared], groups[shared])
            low, high = jackknife_interval(totals, paired(mean_of), group_sizes(groups[shared])) or (1, 1)
            delta = float(paired(mean_of)(totals.sum(axis=0)))
            equal = at_equal_length(pair, lengths, shared, groups, mean_of)
            if low * high > 0 and goes_with_length(delta, equal, lengths[1].scores[shared].mean()):
                yield LengthMark(system, baseline, metric)


def _samples(contender: Contender, metrics: list[str], places: dict[str, int]) -> dict[str, Sample]:
    examples = np.array([places[reply.id] for reply in contender.replies], int)
    samples = {}
    for metric in metrics:
        scores = np.array([reply.scores.get(metric) for reply in contender.replies], float)
        counts = np.bincount(examples, ~np.isnan(scores), len(places)).astype(float)
        means = ratio(np.bincount(examples, np.nan_to_num(scores), len(places)).astype(float), counts, np.nan)
        samples[metric] = Sample(np.nan_to_num(counted(means)), means, counts > 0)
    return samples
