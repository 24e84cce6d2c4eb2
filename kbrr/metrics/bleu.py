"""Corpus BLEU, equal to sacrebleu's."""

from collections.abc import Sequence

import numpy as np

from kbrr.metrics.base import LONG_REPLY_WORDS, SidedMetric, Targets, ratio
from kbrr.metrics.ngrams import clipped_matches, distinct, ngram_totals, word_packer
from kbrr.protocols import Floats, Side
from kbrr.records import Example
from kbrr.text.words import bleu_tokenizer_name, bleu_tokens


def bleu_score(totals: Floats, effective_order: bool = False) -> Floats:
    """From the response length, the reference length, then matches and n-grams by order."""
    length, reference_length = totals[..., 0], totals[..., 1]
    matches, ngrams = np.split(totals[..., 2:], 2, axis=-1)
    counted = ngrams > 0
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches <= 0, axis=-1))
    mean_log = ratio(np.log(ratio(smoothed, ngrams, undefined=1.0)).sum(axis=-1), counted.sum(axis=-1))
    brevity = np.exp(np.minimum(0, 1 - ratio(reference_length, length)))
    defined = (matches > 0).any(axis=-1) & (effective_order | counted.all(axis=-1))
    return np.where(defined, 100 * brevity * np.exp(mean_log), 0.0)


class Bleu(SidedMetric):
    """Corpus BLEU."""

    orders = 4

    def __init__(self, side: Side, language: str = "en") -> None:
        super().__init__(side, language)
        self.width = 2 + 2 * self.orders
        self.signature = f"order:{self.orders}|tok:{bleu_tokenizer_name(language)}|case:mixed|smooth:exp"

    def compare(self, responses: Sequence[str], targets: Sequence[Targets]) -> Floats:
        sets, places = distinct(targets)
        pack = word_packer(lambda text: bleu_tokens(text, self.language))
        packed_responses, packed_targets = pack(responses), pack([text for target_set in sets for text in target_set])
        sizes = [len(target_set) for target_set in sets]
        target_sets = np.repeat(np.arange(len(sets)), sizes)
        matches = clipped_matches(packed_responses, places, packed_targets, target_sets, self.orders)
        set_lengths = [part.tolist() for part in np.split(packed_targets.lengths, np.cumsum(sizes)[:-1])]
        lengths = packed_responses.lengths
        closest = [
            min(set_lengths[place], key=lambda other: (abs(other - length), other))
            for place, length in zip(places.tolist(), lengths.tolist(), strict=True)
        ]
        return np.column_stack([lengths, closest, matches, ngram_totals(lengths, self.orders)]).astype(float)

    def score(self, totals: Floats) -> Floats:
        return bleu_score(totals)

    def score_each(self, rows: Floats) -> Floats:
        """Sentence BLEU, which passes over orders that the response is too short for."""
        return bleu_score(rows, effective_order=True)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats:
        """As short as an empty reply for the brevity penalty, and as wrong as a long one for the precision."""
        rows = self.statistics(examples, [""] * len(examples))
        rows[:, -self.orders :] += LONG_REPLY_WORDS
        return rows


class Bleu1(Bleu):
    """Corpus BLEU up to single words."""

    orders = 1


class Bleu2(Bleu):
    """Corpus BLEU up to word pairs."""

    orders = 2


class Bleu3(Bleu):
    """Corpus BLEU up to word triples."""

    orders = 3
