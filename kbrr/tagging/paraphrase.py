"""Tells whether an English word means much the same as one of the knowledge's."""

from collections.abc import Collection

import torch
from torch import Tensor

from kbrr.models.sources import ModelSource
from kbrr.models.token_embeddings import TokenEmbedder

_SIMILARITY = 0.6


class WordMeanings:
    def __init__(self, source: ModelSource) -> None:
        self._embedder = TokenEmbedder(source)
        self._vectors: dict[str, Tensor] = {}

    def learn(self, words: Collection[str]) -> None:
        for word, embedded in self._embedder.embed(sorted(set(words) - self._vectors.keys())).items():
            self._vectors[word] = torch.nn.functional.normalize(embedded.vectors.mean(dim=0), dim=0)

    def paraphrases(self, words: Collection[str], known: Collection[str]) -> set[str]:
        """Those of `words` that are near one of `known`."""
        if not words or not known:
            return set()
        vectors, others = (torch.stack([self._vectors[word] for word in group]) for group in (words, known))
        nearest = (vectors @ others.T).amax(dim=1).tolist()
        return {word for word, similarity in zip(words, nearest, strict=True) if similarity >= _SIMILARITY}
