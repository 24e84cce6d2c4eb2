"""How much a system repeats itself across its responses."""

import math
from collections import Counter
from collections.abc import Sequence

from kbrr.protocols import SetMetric
from kbrr.text.near_copies import SIMILARITY, have_near_copy
from kbrr.text.words import word_tokenizer_name, words


class Distinct1(SetMetric):
    """Distinct words, as a share of all words."""

    order = 1
    reads_masked = True

    def __init__(self, language: str = "en") -> None:
        self._language = language
        self.signature = f"tok:{word_tokenizer_name(language)}|case:lower"

    def score_set(self, responses: Sequence[str]) -> float:
        ngrams: Counter[tuple[str, ...]] = Counter()
        for response in responses:
            found = words(response, self._language)
            ngrams.update(zip(*(found[start:] for start in range(self.order)), strict=False))
        return 100 * len(ngrams) / ngrams.total() if ngrams else math.nan


class Distinct2(Distinct1):
    """Distinct word pairs, as a share of all word pairs."""

    order = 2


class Duplicates(SetMetric):
    """Share of responses that have an exact copy among the others."""

    better = "lower"
    reads_masked = True
    signature = "case:mixed|space:folded"

    def score_set(self, responses: Sequence[str]) -> float:
        copies = Counter(" ".join(response.split()) for response in responses)
        return 100 * sum(count for count in copies.values() if count > 1) / len(responses)


class NearDuplicates(SetMetric):
    """Share of responses that have a near-copy among the others, names aside."""

    better = "lower"
    reads_masked = True

    def __init__(self, language: str = "en") -> None:
        self._language = language
        self.signature = f"tok:{word_tokenizer_name(language)}|bigram-jaccard:{SIMILARITY}"

    def score_set(self, responses: Sequence[str]) -> float:
        return 100 * sum(have_near_copy(responses, self._language)) / len(responses)
