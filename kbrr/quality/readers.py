"""The two small models that read replies, each loaded once for all the parts."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kbrr.models.sources import ModelSource

if TYPE_CHECKING:
    from kbrr.models.language_model import LanguageModel
    from kbrr.models.sentence_embeddings import SentenceEmbedder

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LANGUAGE_MODEL = "distilbert/distilgpt2"
_TEXTS_REMEMBERED = 200_000


class Surprise(NamedTuple):
    """A language model's view of a text."""

    total: float
    tokens: int
    chance_of_last_token: float


_surprises: dict[tuple[ModelSource, str], Surprise] = {}


def meanings(source: ModelSource, texts: Iterable[str]) -> dict[str, np.ndarray]:
    return _embedder(source).embed(texts)


def surprises(source: ModelSource, texts: Sequence[str]) -> list[Surprise]:
    """No text may be blank."""
    if len(_surprises) > _TEXTS_REMEMBERED:
        _surprises.clear()
    if new := [text for text in texts if (source, text) not in _surprises]:
        for text, losses in _language_model(source).token_losses(new).items():
            _surprises[source, text] = Surprise(math.fsum(losses), len(losses), math.exp(-losses[-1]))
    return [_surprises[source, text] for text in texts]


@functools.lru_cache(maxsize=1)
def _embedder(source: ModelSource) -> "SentenceEmbedder":
    from kbrr.models.sentence_embeddings import SentenceEmbedder

    return SentenceEmbedder(source)


@functools.lru_cache(maxsize=1)
def _language_model(source: ModelSource) -> "LanguageModel":
    from kbrr.models.language_model import LanguageModel

    return LanguageModel(source)
