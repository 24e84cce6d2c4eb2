"""Finds the examples on which two systems differ most."""

from dataclasses import dataclass

import numpy as np

from kbrr.analysis.comparing import Comparer
from kbrr.analysis.samples import response_scores
from kbrr.stats.resampling import difference


@dataclass(frozen=True)
class Extreme:
    system: str
    baseline: str
    metric: str
    id: str
    delta: float
    knowledge: str
    response: str
    baseline_response: str


def largest_differences(comparer: Comparer, pair: tuple[str, str], metric: str, count: int) -> list[Extreme]:
    gaps = np.nan_to_num(difference(*(comparer.sample(name, metric).scores for name in pair)))
    extremes = []
    for place in np.argsort(-np.abs(gaps), kind="stable")[: min(count, np.count_nonzero(gaps))].tolist():
        example = comparer.scored.examples[place]
        response, other = (_typical_response(comparer, name, metric, place) for name in pair)
        extremes.append(Extreme(*pair, metric, example.id, float(gaps[place]), example.knowledge_text, response, other))
    return extremes


def _typical_response(comparer: Comparer, system: str, metric: str, place: int) -> str:
    """Of the example's responses, the one whose score is nearest their mean."""
    scored_system = comparer.scored.systems[system]
    numbers = np.flatnonzero(scored_system.places == place)
    scores = response_scores(scored_system, comparer.scored.metrics[metric])[numbers]
    return scored_system.responses[numbers[np.nanargmin(np.abs(scores - np.nanmean(scores)))]].text
