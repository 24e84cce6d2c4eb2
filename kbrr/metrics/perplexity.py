"""Perplexity of each response alone, under a language model."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kbrr.errors import InputError
from kbrr.metrics.base import MeanMetric
from kbrr.models.sources import resolve
from kbrr.protocols import NoValue
from kbrr.records import Example
from kbrr.text.language import is_plainly_not_english

if TYPE_CHECKING:
    from kbrr.models.language_model import LanguageModel

DEFAULT_MODEL = "distilbert/distilgpt2"


class Perplexity(MeanMetric):
    """Mean perplexity of the responses that are not empty."""

    better = "lower"
    is_neural = True
    shows_median = True
    reads_masked = True

    def __init__(self, language: str = "en", model: str | None = None) -> None:
        if model is None and language != "en":
            raise InputError(
                f"The default model of ppl knows only English, and this text is in {language!r}",
                "Name a model for that language, as in ppl:model=NAME, or leave ppl out.",
            )
        self._knows_only_english = model is None
        self._source = resolve(model or DEFAULT_MODEL)
        self.signature = f"model:{self._source.identity}|bos:yes|window:sliding"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> list[float | NoValue]:
        foreign = set(filter(is_plainly_not_english, responses)) if self._knows_only_english else set()
        found = self._model.perplexities(["" if text in foreign else text for text in responses])
        not_english = NoValue("the reply is not in English")
        return [not_english if text in foreign else value for text, value in zip(responses, found, strict=True)]

    @functools.cached_property
    def _model(self) -> "LanguageModel":
        from kbrr.models.language_model import LanguageModel

        return LanguageModel(self._source)
