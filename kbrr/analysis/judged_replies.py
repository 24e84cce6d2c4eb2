"""Each reply's own scores and verdicts, with no text, so that a page can show them without a model."""

from collections.abc import Sequence
from typing import NamedTuple

from kbrr.analysis.comparing import finite
from kbrr.analysis.samples import response_scores
from kbrr.claims.checkers.loading import DEFAULT_CHECKER
from kbrr.claims.checking import Checking
from kbrr.records import Claim, Evidence, Passage, Verdict
from kbrr.runs.scoring import LENGTH, ScoredRun, ScoredSystem

_DECIMALS = 2


class PlacedEvidence(NamedTuple):
    """The characters `start` to `end` of the example's passage number `passage`, as it was scored."""

    passage: int
    start: int
    end: int


class PlacedClaim(NamedTuple):
    start: int
    end: int
    verdict: Verdict
    support: float
    evidence: list[PlacedEvidence]


class JudgedReply(NamedTuple):
    id: str
    seed: int
    scores: dict[str, float | None]
    claims: list[PlacedClaim] | None
    """None if it was not checked."""


def judged_replies(scored: ScoredRun, name: str) -> list[JudgedReply]:
    system = scored.systems[name]
    metrics = [scored.metrics[metric_name] for metric_name in dict.fromkeys([*scored.run.metrics, LENGTH])]
    scores = {metric.name: response_scores(system, metric).round(_DECIMALS) for metric in metrics if metric.is_additive}
    # Their verdicts are saved by now, so this needs no model.
    is_checked = any(f"|checker:{DEFAULT_CHECKER}:" in metric.signature for metric in metrics)
    claims = _placed_claims(system, scored.run.setting.language) if is_checked else [None] * len(system.responses)
    return [
        JudgedReply(
            response.id, response.seed, {key: finite(values[place]) for key, values in scores.items()}, claims[place]
        )
        for place, response in enumerate(system.responses)
    ]


def _placed_claims(system: ScoredSystem, language: str) -> list[list[PlacedClaim]]:
    """Offsets are into the text as it was scored."""
    replies = Checking(DEFAULT_CHECKER, language).check(system.examples, system.texts)
    return [
        [_placed_claim(claim, example.cited_passages) for claim in reply.claims]
        for example, reply in zip(system.examples, replies, strict=True)
    ]


def _placed_claim(claim: Claim, passages: Sequence[Passage]) -> PlacedClaim:
    evidence = [_placed_evidence(evidence, passages) for evidence in claim.evidence]
    return PlacedClaim(claim.start, claim.end, claim.verdict, round(claim.support, _DECIMALS + 1), evidence)


def _placed_evidence(evidence: Evidence, passages: Sequence[Passage]) -> PlacedEvidence:
    """A title, which is not part of the text, stands for its whole passage."""
    cited = [number for number, passage in enumerate(passages) if passage.id == evidence.passage]
    for number in cited:
        if (start := passages[number].text.find(evidence.text)) >= 0:
            return PlacedEvidence(number, start, start + len(evidence.text))
    return PlacedEvidence(cited[0], 0, len(passages[cited[0]].text))
