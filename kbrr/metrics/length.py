"""Length in words."""

from collections.abc import Sequence

from kbrr.metrics.base import MeanMetric
from kbrr.records import Example
from kbrr.text.language import UNSPACED_LANGUAGES
from kbrr.text.words import word_count, word_tokenizer_name


class Length(MeanMetric):
    """Mean number of words."""

    better = None
    reads_masked = True

    def __init__(self, language: str = "en") -> None:
        self._language = language
        self.signature = f"tok:{word_tokenizer_name(language) if language in UNSPACED_LANGUAGES else 'space'}"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> list[float]:
        return [word_count(response, self._language) for response in responses]
