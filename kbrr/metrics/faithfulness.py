"""How much of what a response claims is supported by its knowledge, by an NLI model."""

import functools
import math
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from kbrr.errors import InputError
from kbrr.metrics.base import SidedMetric
from kbrr.metrics.claims import claims_in, has_a_new_number, premises_for
from kbrr.metrics.overlap import Precision
from kbrr.models.sources import ModelSource, resolve
from kbrr.protocols import Side

if TYPE_CHECKING:
    from kbrr.models.entailment import Entailment

DEFAULT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_VERSION = 1


class Faithfulness(SidedMetric):
    """Mean share of claims that are supported, each counted by its probability."""

    sides = ("k",)
    is_neural = True
    needs = "a claim"

    def __init__(self, side: Side, language: str = "en", model: str = DEFAULT_MODEL) -> None:
        super().__init__(side, language)
        if language != "en":
            raise InputError(f"faithfulness_k knows only English, and this text is in {language!r}", "Leave it out.")
        self._source = resolve(model)
        self.signature = f"model:{self._source.identity}|claims:{_VERSION}"

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> list[float]:
        claims = [claims_in(response) for response in responses]
        premises = {
            (claim, knowledge): [] if has_a_new_number(claim, knowledge) else premises_for(claim, knowledge)
            for own, knowledge in zip(claims, targets, strict=True)
            for claim in own
        }
        entailed = _entailment(self._source).probabilities(
            [(premise, claim) for (claim, _), own in premises.items() for premise in own]
        )
        support = {
            key: max((entailed[premise, key[0]] for premise in own), default=0.0) for key, own in premises.items()
        }
        return [
            100 * fmean(support[claim, knowledge] for claim in own) if own else math.nan
            for own, knowledge in zip(claims, targets, strict=True)
        ]


class Attribution(Faithfulness):
    """Mean of faithfulness and word precision. A response that claims nothing gets 0 for the first."""

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> list[float]:
        precisions = Precision(self.side, self.language).similarities(responses, targets)
        return ((np.nan_to_num(super().similarities(responses, targets)) + precisions) / 2).tolist()


@functools.lru_cache(maxsize=1)
def _entailment(source: ModelSource) -> "Entailment":
    """Shared, since both metrics ask about the same claims."""
    from kbrr.models.entailment import Entailment

    return Entailment(source)
