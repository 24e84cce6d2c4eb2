"""Finds the stretches of a text that were lifted from another, even with a few words changed, added or dropped."""

import functools
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import regex

from kbrr.text.words import word_spans

_LONGEST_STEP = 3
"""From one matching word to the next, in either text. Two words may differ between them."""
_NEAR, _LONG_PHRASE, _FEWEST_WORDS = 12, 5, 3
_INVISIBLE = regex.compile(r"\p{Cf}")


class Stretch(NamedTuple):
    """The words `first` to `last` of a text, of which `matches` stand in the source from its word `source_first`."""

    first: int
    last: int
    source_first: int
    matches: int


def plain_words(text: str) -> list[str]:
    """Neither case, width nor an invisible character makes a copy differ."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).lower()
    return [text[start:end] for start, end in word_spans(text)]


def matches_needed(usual: int, length: int) -> int:
    """A text that is shorter than the usual stretch can still be lifted whole."""
    return max(_FEWEST_WORDS, min(usual, length))


def lifted_stretches(words: Sequence[str], source: str, fewest_matches: int) -> list[Stretch]:
    """For each word, the longest stretch that ends at it, if that is long enough."""
    source_places = _places_of_words(source)
    endings: list[dict[int, Stretch]] = []
    found = []
    for place, word in enumerate(words):
        here = {at: _extended(endings, place, at) for at in source_places.get(word, ())}
        endings.append(here)
        longest = max(here.values(), key=lambda stretch: stretch.matches, default=None)
        if longest and longest.matches >= fewest_matches:
            found.append(longest)
    return found


def places_in(stretches: Collection[Stretch]) -> set[int]:
    furthest = {stretch.first: stretch.last for stretch in stretches}
    return {place for first, last in furthest.items() for place in range(first, last + 1)}


def quoted_places(words: Sequence[str], source: str, fewest: int) -> set[int]:
    """The words in runs that follow the source and add nothing to it, though they may leave words out."""
    source_places = _places_of_words(source)
    places: set[int] = set()
    runs_ending_at: dict[int, int] = {}
    for place, word in enumerate(words):
        runs_ending_at = {
            at: 1 + max(runs_ending_at.get(at - step, 0) for step in range(1, _LONGEST_STEP + 1))
            for at in source_places.get(word, ())
        }
        longest = max(runs_ending_at.values(), default=0)
        if longest >= fewest:
            places.update(range(place + 1 - longest, place + 1))
    return places


def repeated_places(words: Sequence[str]) -> set[int]:
    """The words of a pair that was just used, or of a long phrase that was used at all."""
    places: set[int] = set()
    for size, reach in ((2, _NEAR), (_LONG_PHRASE, len(words))):
        last_seen: dict[tuple[str, ...], int] = {}
        for start in range(len(words) - size + 1):
            phrase = tuple(words[start : start + size])
            if phrase in last_seen and start - last_seen[phrase] <= reach:
                places.update(range(start, start + size))
            last_seen[phrase] = start
    return places


def _extended(endings: Sequence[dict[int, Stretch]], place: int, source_place: int) -> Stretch:
    best = Stretch(place, place, source_place, 1)
    for earlier in endings[-_LONGEST_STEP:]:
        for step in range(1, _LONGEST_STEP + 1):
            before = earlier.get(source_place - step)
            if before and before.matches >= best.matches:
                best = Stretch(before.first, place, before.source_first, before.matches + 1)
    return best


@functools.lru_cache(maxsize=256)
def _places_of_words(source: str) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, word in enumerate(plain_words(source)):
        places[word].append(place)
    return dict(places)
