"""Chooses, in each family of settings, the best one that costs no more than stated margins."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kbrr.analysis.pairing import UNBIASED
from kbrr.errors import InputError
from kbrr.stats.resampling import ROUNDING

Measure = Callable[[str, str], float | None]
"""A system's score on a metric."""


@dataclass(frozen=True)
class Goal:
    maximise: str
    margins: Mapping[str, float]
    """How much worse than the unbiased run each metric may be."""
    lower_is_better: frozenset[str] = frozenset()


@dataclass
class Candidate:
    system: str
    family: str
    scores: dict[str, float | None] = field(default_factory=dict)
    """A margin is measured only for a setting that would otherwise be chosen."""
    verdict: str = "gains less"


@dataclass(frozen=True)
class Tuning:
    goal: Goal
    unbiased: dict[str, float]
    candidates: list[Candidate]
    chosen: dict[str, str | None]
    """By family. None where no setting beats the unbiased run within the margins."""
    best: str


def tune(families: Mapping[str, Sequence[str]], goal: Goal, measure: Measure) -> Tuning:
    measure = functools.cache(measure)
    unbiased = {metric: _required(measure, metric) for metric in (goal.maximise, *goal.margins)}

    def gain(system: str, metric: str) -> float:
        value = measure(system, metric)
        return (
            -math.inf if value is None else (value - unbiased[metric]) * (-1 if metric in goal.lower_is_better else 1)
        )

    def broken_margin(candidate: Candidate) -> str | None:
        for metric, margin in goal.margins.items():
            candidate.scores[metric] = measure(candidate.system, metric)
            if gain(candidate.system, metric) < -margin - ROUNDING:
                return metric
        return None

    candidates, chosen = [], dict.fromkeys(families)
    for family, systems in families.items():
        members = [Candidate(system, family, {goal.maximise: measure(system, goal.maximise)}) for system in systems]
        candidates += members
        for candidate in sorted(members, key=lambda candidate: -gain(candidate.system, goal.maximise)):
            if gain(candidate.system, goal.maximise) <= ROUNDING:
                candidate.verdict = "no gain"
            elif chosen[family] is None:
                broken = broken_margin(candidate)
                candidate.verdict = f"costs {broken}" if broken else "chosen"
                chosen[family] = None if broken else candidate.system
    best = max([UNBIASED, *filter(None, chosen.values())], key=lambda system: gain(system, goal.maximise))
    return Tuning(goal, unbiased, candidates, chosen, best)


def _required(measure: Measure, metric: str) -> float:
    if (value := measure(UNBIASED, metric)) is None:
        raise InputError(f"The unbiased run has no {metric} on the validation split", "Tune on other metrics.")
    return value
