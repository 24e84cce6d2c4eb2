"""ROUGE F1. It equals rouge-score's on ASCII text, and keeps the words of other scripts too."""

import functools
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from kbrr.metrics.base import ratio
from kbrr.metrics.ngrams import word_packer
from kbrr.metrics.overlap import F1
from kbrr.protocols import Floats, Side
from kbrr.text.words import stem


@functools.lru_cache(maxsize=500_000)
def _rouge_stem(word: str) -> str:
    return stem(word) if len(word) > 3 and word.isascii() else word


class Rouge1(F1):
    """Mean ROUGE-1 F1."""

    def __init__(self, side: Side, language: str = "en", ascii_rouge: bool = False) -> None:
        super().__init__(side, language)
        self._is_ascii = ascii_rouge
        self.signature += "|stem:porter" if language == "en" else "|stem:no"
        self.signature += "|letters:ascii" if ascii_rouge else ""

    def tokens(self, text: str) -> list[str]:
        found = super().tokens(text.lower().encode("ascii", "replace").decode() if self._is_ascii else text)
        return list(map(_rouge_stem, found)) if self.language == "en" else found


class Rouge2(Rouge1):
    """Mean ROUGE-2 F1."""

    order = 2


class RougeL(Rouge1):
    """Mean ROUGE-L F1."""

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> Floats:
        texts = list(dict.fromkeys([*responses, *targets]))
        packed = word_packer(self.tokens)(texts)
        parts = np.split(packed.tokens, np.cumsum(packed.lengths + 1)[:-1])
        tokens = {text: part[:-1].tolist() for text, part in zip(texts, parts, strict=True)}
        pairs = [(tokens[response], tokens[target]) for response, target in zip(responses, targets, strict=True)]
        shared = np.array([LCSseq.similarity(written, wanted) for written, wanted in pairs], dtype=float)
        return 100 * ratio(2 * shared, np.array([len(written) + len(wanted) for written, wanted in pairs], dtype=float))
