"""Perplexity of each response alone, under a language model."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kbrr.metrics.base import MeanMetric
from kbrr.models.sources import resolve
from kbrr.progress import note
from kbrr.records import Example

if TYPE_CHECKING:
    from kbrr.models.language_model import LanguageModel

DEFAULT_MODEL = "distilbert/distilgpt2"


class Perplexity(MeanMetric):
    """Mean perplexity of the responses that are not empty."""

    better = "lower"
    is_neural = True
    shows_median = True

    def __init__(self, language: str = "en", model: str = DEFAULT_MODEL) -> None:
        if language != "en" and model == DEFAULT_MODEL:
            note(f"ppl: distilgpt2 knows English, and this text is {language!r}. Name a model: ppl:model=NAME")
        self._source = resolve(model)
        self.signature = f"model:{self._source.identity}|bos:yes|window:sliding"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> list[float]:
        return self._model.perplexities(responses)

    @functools.cached_property
    def _model(self) -> "LanguageModel":
        from kbrr.models.language_model import LanguageModel

        return LanguageModel(self._source)
