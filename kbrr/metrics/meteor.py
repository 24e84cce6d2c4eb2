"""METEOR, equal to nltk's: exact matches, then stems, then WordNet synonyms, each from the right."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from kbrr.metrics.base import SidedMetric
from kbrr.metrics.wordnet import synonyms, wordnet_folder
from kbrr.protocols import Side
from kbrr.text.words import bleu_tokenizer_name, bleu_tokens, stem

_ALPHA, _BETA, _GAMMA = 0.9, 3.0, 0.5


class _Target:
    """A target's words, indexed once for all the responses that are compared with it."""

    def __init__(self, tokens: list[str], stemmed: bool) -> None:
        self.length = len(tokens)
        self.by_word: dict[str, list[int]] = defaultdict(list)
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        for place in reversed(range(len(tokens))):
            self.by_word[tokens[place]].append(place)
            if stemmed:
                self.by_stem[stem(tokens[place])].append(place)


class Meteor(SidedMetric):
    """Mean METEOR."""

    def __init__(self, side: Side, language: str = "en") -> None:
        super().__init__(side, language)
        self._english = language == "en"
        if self._english:
            wordnet_folder()
        matching = "exact+porter+wordnet-3.0" if self._english else "exact"
        self.signature = f"tok:{bleu_tokenizer_name(language)}|case:lower|match:{matching}"

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> list[float]:
        indexed = {text: _Target(self._tokens(text), self._english) for text in dict.fromkeys(targets)}
        pairs = zip(responses, targets, strict=True)
        return [100 * self._meteor(self._tokens(response), indexed[target]) for response, target in pairs]

    def _tokens(self, text: str) -> list[str]:
        return [token.lower() for token in bleu_tokens(text, self.language)]

    def _meteor(self, tokens: list[str], target: _Target) -> float:
        matched: dict[int, int] = {}
        left = _align(list(enumerate(tokens))[::-1], target.by_word, matched)
        if self._english:
            left = _align([(place, stem(token)) for place, token in left], target.by_stem, matched)
            # As in nltk, it is the stems that are looked up in WordNet.
            _align(left, target.by_stem, matched, synonyms)
        if not matched:
            return 0.0
        pairs = sorted((place, wanted) for wanted, place in matched.items())
        chunks = 1 + sum((place + 1, wanted + 1) != following for (place, wanted), following in pairwise(pairs))
        f_mean = len(pairs) / (_ALPHA * target.length + (1 - _ALPHA) * len(tokens))
        return f_mean * (1 - _GAMMA * (chunks / len(pairs)) ** _BETA)


def _align(
    tokens: list[tuple[int, str]],
    places: dict[str, list[int]],
    matched: dict[int, int],
    alternatives: Callable[[str], Collection[str]] | None = None,
) -> list[tuple[int, str]]:
    """Give each token the last free place that fits it, in `matched`. Return the tokens that get none."""
    left = []
    for own_place, token in tokens:
        if alternatives is None:
            candidates = places.get(token, ())
        else:
            fitting = [word for word in alternatives(token) if word in places]
            candidates = sorted([place for word in fitting for place in places[word]], reverse=True)
        for place in candidates:
            if place not in matched:
                matched[place] = own_place
                break
        else:
            left.append((own_place, token))
    return left
