"""The ranking score, and its parts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.claims.checkers.loading import DEFAULT_CHECKER
from kbrr.errors import InputError
from kbrr.metrics.base import MeanMetric, judgements_of
from kbrr.protocols import Judgements, NoValue
from kbrr.quality.judging import PARTS, Part, ReplySigns, SignReader, parts_for
from kbrr.quality.weights import SHIPPED_WEIGHTS, read_weights
from kbrr.records import Example
from kbrr.storage import fingerprint

OVERALL = "overall"
LANGUAGES = ("en",)


def can_rank(examples: Sequence[Example], language: str) -> bool:
    return language in LANGUAGES and any(example.cited_passages or example.context for example in examples)


def with_overall(metrics: Sequence[str], examples: Sequence[Example], language: str) -> list[str]:
    """`overall` and its parts, as far as they apply, and then the others."""
    if not can_rank(examples, language):
        return list(metrics)
    return list(dict.fromkeys([OVERALL, *parts_for(examples), *metrics]))


class Overall(MeanMetric):
    """Grounded, informative, relevant and natural at once: the product of the four."""

    version = 3
    parts: tuple[Part, ...] = PARTS
    is_neural = True
    may_excuse_silence = True
    worst = 0.0

    def __init__(
        self,
        examples: Sequence[Example],
        language: str = "en",
        checker: str = DEFAULT_CHECKER,
        weights: Path = SHIPPED_WEIGHTS,
    ) -> None:
        if language not in LANGUAGES:
            raise InputError(
                f"overall and its parts know only English, and this text is in {language!r}",
                "Use another metric, such as attribution_k with a checker that knows the language.",
            )
        self._reader, self._weights = SignReader(examples, self.parts, checker), read_weights(weights)
        self.signature = f"{self._reader.signature}|weights:{fingerprint(self._weights.model_dump())[:8]}"
        self.stays_local = self._reader.stays_local

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        signs = self._reader.read(examples, responses)
        unsettled = [place for place, reply in enumerate(signs) if reply.is_unchecked]
        return replace(judgements_of(list(map(self.value, signs))), unsettled=unsettled)

    def value(self, signs: ReplySigns) -> float | NoValue:
        if signs.is_unchecked:
            return NoValue("a claim could not be checked")
        worths = signs.worths(self._weights)
        return (
            100 * math.prod(worths.values())
            if worths
            else NoValue("no example has the knowledge or context that it needs")
        )


class Grounded(Overall):
    """What the reply claims is supported, and its weakest claim counts most."""

    parts = ("grounded",)
    may_excuse_silence = False

    def value(self, signs: ReplySigns) -> float | NoValue:
        return NoValue("the response claims nothing") if signs.claims == [] else super().value(signs)


class Informative(Overall):
    """The reply brings knowledge that bears on the question and is new to the dialogue."""

    parts = ("informative",)


class Relevant(Overall):
    """The reply answers this turn or review, and would not fit any other."""

    parts = ("relevant",)


class Natural(Overall):
    """The reply is fluent and finished, and is not a paste, a loop or an echo."""

    parts = ("natural",)
    may_excuse_silence = False
