"""Everything that a report shows about a scored run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kbrr.analysis.breakdowns import slices_by
from kbrr.analysis.comparing import Comparer
from kbrr.analysis.extremes import Extreme, largest_differences
from kbrr.analysis.pairing import baseline_pairs
from kbrr.analysis.results import Comparison
from kbrr.errors import InputError
from kbrr.runs.scoring import ScoredRun, ScoredSystem


@dataclass(frozen=True)
class Findings:
    scored: ScoredRun
    overall: Comparison
    breakdowns: dict[str, dict[str, Comparison]]
    extremes: list[Extreme]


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
        each for pair in pairs if extremes for each in largest_differences(comparer, pair, additive[0], extremes)
    ]
    return Findings(scored, comparer.compare(pairs), breakdowns, largest)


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
    counts = {kind: sum(response.details.get(kind, 0) for response in system.responses) for kind in kinds}
    return counts if any(counts.values()) else {}
