"""Corpus chrF++, equal to sacrebleu's."""

import string
from collections.abc import Sequence

import numpy as np

from kbrr.metrics.base import LONG_REPLY_WORDS, SidedMetric, Targets, each_pair, ratio
from kbrr.metrics.ngrams import pack_characters, pair_counts, spaced_packer
from kbrr.protocols import Floats
from kbrr.records import Example

_CHARACTER_ORDERS, _WORD_ORDERS, _BETA = 6, 2, 2
_CHARACTERS_PER_WORD = 5
_PUNCTUATION = frozenset(string.punctuation)


class Chrf(SidedMetric):
    """Corpus chrF++."""

    width = 3 * (_CHARACTER_ORDERS + _WORD_ORDERS)
    is_array_work = True
    signature = f"nc:{_CHARACTER_ORDERS}|nw:{_WORD_ORDERS}|beta:{_BETA}|case:mixed|space:no"

    def compare(self, responses: Sequence[str], targets: Sequence[Targets]) -> Floats:
        repeated, texts, starts = each_pair(responses, targets)
        by_character = pair_counts(repeated, texts, pack_characters, _CHARACTER_ORDERS)
        by_word = pair_counts(repeated, texts, spaced_packer(_chrf_tokens), _WORD_ORDERS)
        written, wanted, shared = (np.hstack(both) for both in zip(by_character, by_word, strict=True))
        rows = np.hstack([np.where(wanted > 0, written, 0), wanted, shared]).astype(float)
        if len(rows) == len(responses):
            return rows
        scores = np.split(self.score(rows), starts[1:])
        return rows[[start + int(rivals.argmax()) for start, rivals in zip(starts, scores, strict=True)]]

    def score(self, totals: Floats) -> Floats:
        written, wanted, shared = np.split(totals, 3, axis=-1)
        orders = ((written > 0) & (wanted > 0)).sum(axis=-1)
        precision = ratio(ratio(shared, written).sum(axis=-1), orders)
        recall = ratio(ratio(shared, wanted).sum(axis=-1), orders)
        return 100 * ratio((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats:
        """Those of a long reply that matches nothing."""
        rows = self.statistics(examples, [""] * len(examples))
        rows[:, :_CHARACTER_ORDERS] += LONG_REPLY_WORDS * _CHARACTERS_PER_WORD
        rows[:, _CHARACTER_ORDERS : _CHARACTER_ORDERS + _WORD_ORDERS] += LONG_REPLY_WORDS
        return rows


def _chrf_tokens(word: str) -> tuple[str, ...]:
    """chrF++ splits one punctuation mark off a word: the last character, or else the first."""
    if word[-1] in _PUNCTUATION and len(word) > 1:
        return word[:-1], word[-1]
    if word[0] in _PUNCTUATION and len(word) > 1:
        return word[0], word[1:]
    return (word,)
