"""Gathers the signs of each part for a run's replies, and weighs them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from kbrr.claims.checking import Checking
from kbrr.models.sources import resolve
from kbrr.quality.declining import Stance, stance_of
from kbrr.quality.grounded import ClaimSign, claim_signs, grounded
from kbrr.quality.informative import KnowledgeSigns, informative, knowledge_signs
from kbrr.quality.natural import WordingSigns, natural, wording_signs
from kbrr.quality.readers import EMBEDDING_MODEL, LANGUAGE_MODEL
from kbrr.quality.relevant import FitSigns, OtherTurns, relevant
from kbrr.quality.weights import Weights
from kbrr.records import Example

Part = Literal["grounded", "informative", "relevant", "natural"]
PARTS: tuple[Part, ...] = ("grounded", "informative", "relevant", "natural")
_RELEVANCE_OF_DECLINING, _WORTH_OF_A_NEEDLESS_ANSWER = 0.6, 0.1


@dataclass(frozen=True)
class ReplySigns:
    """The signs of a part that was not asked for are None."""

    stance: Stance = "answers"
    claims: list[ClaimSign] | None = None
    is_unchecked: bool = False
    knowledge: KnowledgeSigns | None = None
    fit: FitSigns | None = None
    wording: WordingSigns | None = None

    def worths(self, weights: Weights) -> dict[Part, float]:
        """Each part, from 0 to 1."""
        found: dict[Part, float] = {}
        if self.claims is not None:
            found["grounded"] = grounded(self.claims, weights)
        if self.knowledge is not None:
            fixed = {"evades": 0.0, "rightly declines": 1.0, "should decline": _WORTH_OF_A_NEEDLESS_ANSWER}
            found["informative"] = fixed.get(self.stance, informative(self.knowledge, weights))
        if self.fit is not None:
            found["relevant"] = self._relevance(relevant(self.fit, weights))
        if self.wording is not None:
            found["natural"] = natural(self.wording, weights)
        return found

    def _relevance(self, of_its_words: float) -> float:
        if self.stance == "rightly declines":
            return _RELEVANCE_OF_DECLINING + (1 - _RELEVANCE_OF_DECLINING) * of_its_words
        return 0.0 if self.stance == "evades" else of_its_words


def parts_for(examples: Sequence[Example]) -> list[Part]:
    """A part drops out only if no example has what it needs, so that leaving that out of a few gains nothing."""
    has_knowledge = any(example.cited_passages for example in examples)
    has_context = any(example.context for example in examples)
    applies = {"grounded": has_knowledge, "informative": has_knowledge, "relevant": has_context, "natural": True}
    return [part for part in PARTS if applies[part]]


class SignReader:
    def __init__(self, examples: Sequence[Example], parts: Collection[Part], checker: str) -> None:
        self.parts = [part for part in parts_for(examples) if part in parts]
        self._checking = Checking(checker, "en") if "grounded" in self.parts else None
        self._embedder = resolve(EMBEDDING_MODEL) if {"informative", "relevant"} & set(self.parts) else None
        self._language_model = resolve(LANGUAGE_MODEL) if "natural" in self.parts else None
        self._other_turns = OtherTurns(examples, self._embedder) if self._embedder else None

    @property
    def stays_local(self) -> bool:
        return self._checking is not None and self._checking.checker.stays_local

    @property
    def signature(self) -> str:
        described = [f"parts:{'+'.join(self.parts) or 'none'}"]
        described += [f"checker:{self._checking.checker.signature}"] if self._checking else []
        described += [f"model:{source.identity}" for source in (self._embedder, self._language_model) if source]
        return "|".join(described)

    def read(self, examples: Sequence[Example], replies: Sequence[str]) -> list[ReplySigns]:
        signs = [ReplySigns()] * len(replies)

        def add(name: str, values: Sequence[Any]) -> None:
            signs[:] = [replace(so_far, **{name: value}) for so_far, value in zip(signs, values, strict=True)]

        if self._checking:
            checked = self._checking.check(examples, replies)
            add("claims", list(map(claim_signs, examples, checked)))
            add("is_unchecked", [reply.has("unchecked") for reply in checked])
        if self._embedder:
            add("stance", [stance_of(*pair, self._embedder) for pair in zip(examples, replies, strict=True)])
        if self._embedder and "informative" in self.parts:
            add("knowledge", knowledge_signs(examples, replies, self._embedder))
        if self._other_turns and "relevant" in self.parts:
            add("fit", self._other_turns.fit_signs(examples, replies))
        if self._language_model:
            add("wording", wording_signs(examples, replies, self._language_model))
        return signs
