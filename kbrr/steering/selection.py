"""Fills a bucket with the pieces of knowledge that are nearest in meaning to the review or question."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kbrr.errors import InputError
from kbrr.models.sources import ModelSource
from kbrr.models.token_embeddings import TokenEmbedder
from kbrr.records import Example
from kbrr.text.pieces import whole_pieces


class Selector:
    def __init__(self, source: ModelSource, tokenize: Callable[[str], Sequence[int]]) -> None:
        self._embedder, self._tokenize = TokenEmbedder(source), tokenize
        self._pieces = functools.lru_cache(maxsize=256)(self._embedded_pieces)
        self._query = functools.lru_cache(maxsize=20_000)(lambda query: self._embedded([query])[0])

    def select_for(self, example: Example, knowledge: str, tokens: int) -> str:
        if not (example.context and example.context[-1].strip()):
            raise InputError(
                f"`select` needs a review or question, and example {example.id!r} has none", "Give it a context."
            )
        return self.select(knowledge, example.context[-1], tokens)

    def select(self, knowledge: str, query: str, tokens: int) -> str:
        """The most relevant pieces that fit in `tokens`, in their own order. If none fits, the most relevant one."""
        if len(self._tokenize(knowledge)) <= tokens:
            return knowledge
        pieces, sizes, vectors = self._pieces(knowledge)
        ranking = (vectors @ self._query(query)).argsort(descending=True, stable=True).tolist()
        chosen = []
        for place in ranking:
            if sizes[place] <= tokens:
                chosen.append(place)
                tokens -= sizes[place]
        return " ".join(pieces[place] for place in sorted(chosen or ranking[:1])).rstrip(",;")

    def _embedded_pieces(self, knowledge: str) -> tuple[list[str], list[int], Tensor]:
        pieces = list(dict.fromkeys(whole_pieces(knowledge)))
        return pieces, [len(self._tokenize(piece)) for piece in pieces], self._embedded(pieces)

    def _embedded(self, texts: Sequence[str]) -> Tensor:
        # Never batched with another example's texts, whose company could change the rounding.
        embedded = self._embedder.embed(texts)
        return normalize(torch.stack([embedded[text].vectors.mean(dim=0) for text in texts]))
