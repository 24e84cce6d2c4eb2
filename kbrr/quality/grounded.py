"""Whether what a reply claims is supported."""

from statistics import fmean
from typing import Literal, NamedTuple

from kbrr.claims.checking import CheckedReply
from kbrr.claims.terms import terms_in
from kbrr.quality.dialogue import Dialogue, dialogue_of
from kbrr.quality.weights import Weights
from kbrr.records import Claim, Example

_LEAST = 0.05
"""The checker can be wrong, so even a reply that it rejects is told apart by the other parts."""
_SHARE_THAT_RESTATES, _WORTH_OF_AN_OPINION = 0.5, 0.4


class ClaimSign(NamedTuple):
    support: float
    excuse: Literal["none", "small talk", "opinion"]
    """Why it may do without a source. To repeat what the other side said counts as an opinion."""


def claim_signs(example: Example, reply: CheckedReply) -> list[ClaimSign]:
    dialogue = dialogue_of(example.context)
    distinct = {claim.text.lower().rstrip(". "): claim for claim in reply.claims}
    return [_sign(claim, dialogue) for claim in distinct.values()]


def grounded(claims: list[ClaimSign], weights: Weights) -> float:
    if not claims:
        return 1.0
    least = {"small talk": weights.unsupported_small_talk, "opinion": _WORTH_OF_AN_OPINION}
    excused = [claim.support + least[claim.excuse] * (1 - claim.support) for claim in claims if claim.excuse != "none"]
    # Together they count as one claim, since none of them is a fault by itself.
    worths = [claim.support for claim in claims if claim.excuse == "none"] + ([fmean(excused)] if excused else [])
    combined = min(worths) ** weights.weakest_claim * fmean(worths) ** (1 - weights.weakest_claim)
    return _LEAST + (1 - _LEAST) * combined


def _sign(claim: Claim, dialogue: Dialogue) -> ClaimSign:
    if claim.verdict == "contradicted":
        return ClaimSign(claim.support, "none")
    if dialogue.is_small_talk:
        return ClaimSign(claim.support, "small talk")
    terms = terms_in(claim.text)
    restates = bool(terms) and fmean(bool(term.forms & dialogue.told) for term in terms) > _SHARE_THAT_RESTATES
    return ClaimSign(claim.support, "opinion" if restates or claim.verdict == "personal" else "none")
