"""Whether a response fits its own review or dialogue better than it fits the others of its group."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from kbrr.metrics.base import MeanMetric, ratio
from kbrr.metrics.ngrams import distinct
from kbrr.protocols import Floats
from kbrr.records import Example
from kbrr.text.words import word_tokenizer_name, words


class Specificity(MeanMetric):
    """TF-IDF cosine with the response's own context, less the mean with the others of its group.

    An example that is alone in its group is set against all the others.
    """

    needs = "a context, or any other context to set it against"
    version = 2
    reads_masked = True
    worst = -100.0

    def __init__(self, examples: Sequence[Example], language: str = "en") -> None:
        self._language = language
        self._examples = [example for example in examples if words(example.context_text, language)]
        self._place = {example.id: place for place, example in enumerate(self._examples)}
        self.signature = f"tok:{word_tokenizer_name(language)}|case:lower|idf:contexts"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        values = np.full(len(responses), np.nan)
        kept = [number for number, example in enumerate(examples) if example.id in self._place]
        if not kept:
            return values
        vectorizer, contexts, groups, group_sums = self._fitted
        places = [self._place[examples[number].id] for number in kept]
        vectors = vectorizer.transform([responses[number] for number in kept])
        with_own_context, whole_group = (
            np.asarray(vectors.multiply(others).sum(axis=1)).ravel()
            for others in (contexts[places], group_sums[groups[places]])
        )
        other_count = np.bincount(groups)[groups[places]] - 1.0
        is_alone = other_count == 0
        everything = vectors @ np.asarray(group_sums.sum(axis=0)).ravel()
        others = np.where(is_alone, everything, whole_group) - with_own_context
        other_count[is_alone] = len(self._examples) - 1
        values[kept] = 100 * (with_own_context - ratio(others, other_count, undefined=np.nan))
        return values

    @functools.cached_property
    def _fitted(self) -> tuple[Any, Any, Any, Any]:
        from scipy.sparse import csr_matrix
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(analyzer=functools.partial(words, language=self._language))
        contexts = vectorizer.fit_transform([example.context_text for example in self._examples])
        _, groups = distinct([example.group for example in self._examples])
        membership = csr_matrix((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        return vectorizer, contexts, groups, membership @ contexts
