"""Precision, recall and F1 of lower-cased words, each counted at most as often as the other text has it."""

from collections.abc import Sequence

from kbrr.metrics.base import SidedMetric, ratio
from kbrr.metrics.ngrams import pair_counts, word_packer
from kbrr.protocols import Floats, Side
from kbrr.text.words import word_tokenizer_name, words


class F1(SidedMetric):
    """Mean F1 of shared words."""

    order = 1

    def __init__(self, side: Side, language: str = "en") -> None:
        super().__init__(side, language)
        self.signature = f"tok:{word_tokenizer_name(language)}|case:lower"

    def tokens(self, text: str) -> list[str]:
        return words(text, self.language)

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> Floats:
        counts = pair_counts(responses, targets, word_packer(self.tokens), self.order)
        return 100 * self.share(*(by_order[:, -1].astype(float) for by_order in counts))

    def share(self, written: Floats, wanted: Floats, shared: Floats) -> Floats:
        return ratio(2 * shared, written + wanted)


class Precision(F1):
    """Mean share of the response's words that the other text has."""

    def share(self, written: Floats, wanted: Floats, shared: Floats) -> Floats:
        return ratio(shared, written)


class Recall(F1):
    """Mean share of the other text's words that the response has."""

    def share(self, written: Floats, wanted: Floats, shared: Floats) -> Floats:
        return ratio(shared, wanted)
