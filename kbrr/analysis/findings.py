"""Everything that a report shows about a scored run."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kbrr.analysis.breakdowns import slices_by
from kbrr.analysis.comparing import Comparer
from kbrr.analysis.extremes import Extreme, largest_differences
from kbrr.analysis.pairing import baseline_pairs
from kbrr.analysis.results import Comparison
from kbrr.analysis.silence import ranking_score
from kbrr.errors import InputError
from kbrr.models.chat.replies import MOST_CHARACTERS_PER_TOKEN
from kbrr.records import Response
from kbrr.runs.scoring import ScoredRun, ScoredSystem

_PROMPTS_THAT_MAKE_A_CEILING, _LENGTH_SPREAD = 3, 1.15


@dataclass(frozen=True)
class Findings:
    scored: ScoredRun
    overall: Comparison
    breakdowns: dict[str, dict[str, Comparison]]
    extremes: list[Extreme]
    leaders: dict[str, list[str]]
    """By metric, the ranked systems with the best score, where a silence counts as the worst reply."""


def analyse(scored: ScoredRun, baseline: str | None = None, by: Sequence[str] = (), extremes: int = 0) -> Findings:
    comparer = Comparer(scored)
    pairs = baseline_pairs(scored.run.systems, baseline)
    additive = [name for name in scored.run.metrics if scored.metrics[name].is_additive]
    if (by or extremes) and not additive:
        raise InputError("None of these metrics has a score per example", "Add one, such as rouge1_k.")
    breakdowns = {}
    for field in by:
        slices = slices_by(field, scored.examples, scored.run.setting.language)
        comparisons = comparer.compare_slices(pairs, list(slices.values()), additive)
        breakdowns[field] = dict(zip(slices, comparisons, strict=True))
    largest = [
        extreme for pair in pairs if extremes for extreme in largest_differences(comparer, pair, additive[0], extremes)
    ]
    overall = comparer.compare(pairs)
    leaders = {name: _leaders(comparer, overall, name) for name in scored.run.metrics}
    return Findings(scored, overall, breakdowns, largest, leaders)


def _leaders(comparer: Comparer, overall: Comparison, name: str) -> list[str]:
    metric, standing = comparer.scored.metrics[name], {}
    for system, scored_system in comparer.scored.systems.items():
        estimate = overall.estimates[system][name]
        if scored_system.system.record.reference or estimate.value is None or metric.better is None:
            continue
        standing[system] = metric.sign * estimate.value
        if estimate.silent:
            standing[system] = float(
                ranking_score(metric)(comparer.ranking_totals(system, metric, comparer.everything).sum(axis=0))
            )
    best = max(standing.values(), default=0.0)
    return [system for system, value in standing.items() if len(standing) > 1 and math.isclose(value, best)]


def response_counts(system: ScoredSystem) -> dict[str, int | float]:
    statuses = Counter(response.status for response in system.responses)
    answered = len(system.responses) - statuses["failed"]
    return {
        "answered": answered,
        "missing": system.missing,
        "coverage": answered / (answered + system.missing),
        "cut": statuses["cut"],
        "empty": statuses["empty"],
        "refused": statuses["refused"],
    }


def token_counts(system: ScoredSystem) -> dict[str, int]:
    """As far as the generator told."""
    kinds = ("prompt_tokens", "completion_tokens")
    counts = {kind: sum(_count(response, kind) for response in system.responses) for kind in kinds}
    return counts if any(counts.values()) else {}


def cut_prompts(system: ScoredSystem) -> int:
    """How many prompts a server seems to have cut, as Ollama does without saying so.

    It then counts far too few tokens for a prompt, or the same highest number for prompts of unlike length.
    """
    sizes = [
        (_count(response, "prompt_tokens"), _count(response, "prompt_characters")) for response in system.responses
    ]
    sizes = [(tokens, characters) for tokens, characters in sizes if tokens and characters]
    most = max((tokens for tokens, _ in sizes), default=0)
    at_most = {characters for tokens, characters in sizes if tokens == most}
    is_ceiling = len(at_most) >= _PROMPTS_THAT_MAKE_A_CEILING and max(at_most) > _LENGTH_SPREAD * min(at_most)
    return sum(
        characters > MOST_CHARACTERS_PER_TOKEN * tokens or (is_ceiling and tokens == most)
        for tokens, characters in sizes
    )


def _count(response: Response, name: str) -> int:
    value = response.details.get(name)
    return value if isinstance(value, int) else 0
