"""The metrics that sum up a checker's verdicts on what responses claim."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbrr.claims.checkers.loading import DEFAULT_CHECKER
from kbrr.claims.checking import CheckedReply, Checking
from kbrr.metrics.base import MeanMetric, counted, judgements_of
from kbrr.metrics.overlap import Precision
from kbrr.protocols import Floats, Judgements, NoValue
from kbrr.records import Example


class _OfVerdicts(MeanMetric):
    version = 3
    sides = ("k",)
    is_neural = True
    worst: float = 0.0

    def __init__(self, language: str = "en", checker: str | None = None, model: str | None = None) -> None:
        name = f"{checker or 'nli'}:model={model}" if model else checker or DEFAULT_CHECKER
        self._language, self._checking = language, Checking(name, language)
        self.signature = f"checker:{self._checking.checker.signature}"
        self.stays_local = self._checking.checker.stays_local

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        raise NotImplementedError

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        replies = self._checking.check(examples, responses)
        values = [
            self.value(reply, example, response) if example.cited_passages else NoValue("the example has no knowledge")
            for reply, example, response in zip(replies, examples, responses, strict=True)
        ]
        unsettled = [place for place, reply in enumerate(replies) if reply.has("unchecked")]
        return replace(judgements_of(values), unsettled=unsettled)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats:
        return counted(np.array([self.worst if example.cited_passages else np.nan for example in examples]))


class FullySupported(_OfVerdicts):
    """Mean probability that all that a response claims is supported."""

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        return reply.full_support


class Faithfulness(_OfVerdicts):
    """Mean support of a response's claims."""

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        return reply.mean_support


class Attribution(_OfVerdicts):
    """Mean of faithfulness and word precision. A response that claims nothing gets 0 for the first."""

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        support = reply.mean_support
        if reply.has("unchecked"):
            return support
        [precision] = Precision("k", self._language).similarities([response], [example.knowledge_text])
        return ((0 if isinstance(support, NoValue) else support) + precision) / 2


class Contradicted(_OfVerdicts):
    """Share of responses with a claim that the knowledge contradicts."""

    better = "lower"
    worst = 100.0

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        if reply.has("contradicted"):
            return 100.0
        # To claim nothing is a silence here too.
        return reply.full_support if isinstance(reply.full_support, NoValue) else 0.0


class Unsupported(_OfVerdicts):
    """Share of responses with a claim that the knowledge contradicts or does not support."""

    # Saying nothing would win it.
    better = None

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        if reply.has("unsupported") or reply.has("contradicted"):
            return 100.0
        return reply.full_support if reply.has("unchecked") else 0.0


class Personal(_OfVerdicts):
    """Share of responses with the speaker's own opinion or experience."""

    better = None

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        return 100.0 * reply.has("personal")


class Abstaining(_OfVerdicts):
    """Share of responses that decline to answer, in whole or in part."""

    better = None

    def value(self, reply: CheckedReply, example: Example, response: str) -> float | NoValue:
        return 100.0 * bool(reply.abstentions)
