"""Finds the few sentences or record fields that bear on a claim, in knowledge of any length."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from kbrr.claims.grammar import short_spans, starts_with_a_pronoun
from kbrr.claims.terms import Term, terms_in, terms_known
from kbrr.data.reading.columns import folded
from kbrr.records import Evidence, Passage
from kbrr.text.quantities import Quantity, quantities_in
from kbrr.text.sentences import sentence_spans

_EVIDENCE_WORDS, _LONGEST_VALUE = 90, 25
_COST_OF_A_WORD = 0.01


@dataclass(frozen=True)
class Piece:
    """A sentence of a passage, or a short field of a record."""

    passage: Passage
    text: str
    terms: frozenset[str]
    quantities: tuple[Quantity, ...]
    keys: tuple[str, ...] = ()
    """Of a field: the keys that lead to it."""

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.passage.id, self.text)

    @property
    def value(self) -> str:
        return self.text.partition(": ")[2]

    @functools.cached_property
    def size(self) -> int:
        return max(len(self.text.split()), len(self.text) // 10)


class Index:
    def __init__(self, passages: Sequence[Passage], language: str) -> None:
        self.language = language
        self.pieces = [piece for passage in passages for piece in _pieces(passage, language)]
        self.size = sum(piece.size for piece in self.pieces)
        self.holders: dict[str, set[int]] = defaultdict(set)
        for place, piece in enumerate(self.pieces):
            for term in piece.terms:
                self.holders[term].add(place)

    def holders_of(self, term: Term) -> set[int]:
        return set().union(*(self.holders.get(form, ()) for form in term.forms))

    def stating(self, quantity: Quantity) -> set[int]:
        return {place for place, piece in enumerate(self.pieces) if any(map(quantity.is_stated_by, piece.quantities))}

    def bearing_on(self, statement: str) -> list[Piece]:
        """In their own order, the pieces that together cover most of the statement's rare words and its figures."""
        wanted = [self.holders_of(term) for term in terms_in(statement, self.language)]
        wanted += map(self.stating, quantities_in(statement))
        weights = [math.log(1 + len(self.pieces) / max(1, len(holders))) for holders in wanted]
        chosen: list[int] = []
        room = _EVIDENCE_WORDS
        while gains := self._gains(wanted, weights, chosen, room):
            chosen.append(max(gains, key=lambda place: (gains[place], -place)))
            room -= self.pieces[chosen[-1]].size
        for place in chosen[:1]:
            # The sentence before may say who "she" is, or ask what this one answers.
            if self._leans_on_the_one_before(place) and self.pieces[place - 1].size <= room:
                chosen.append(place - 1)
        chosen += [place + 1 for place in chosen if self.pieces[place].text.endswith("?")]
        return [self.pieces[place] for place in sorted(set(chosen)) if place < len(self.pieces)]

    def _gains(self, wanted: list[set[int]], weights: list[float], chosen: list[int], room: int) -> dict[int, float]:
        gains: dict[int, float] = defaultdict(float)
        for holders, weight in zip(wanted, weights, strict=True):
            if holders.isdisjoint(chosen):
                for place in holders:
                    gains[place] += weight
        # Of two pieces with the same new word, the one that also shares the others is on the subject.
        return {
            place: gain + sum(place in holders for holders in wanted) / 4 - _COST_OF_A_WORD * self.pieces[place].size
            for place, gain in gains.items()
            if self.pieces[place].size <= room
        }

    def _leans_on_the_one_before(self, place: int) -> bool:
        piece, before = self.pieces[place], self.pieces[place - 1]
        is_next = place > 0 and before.passage is piece.passage
        return is_next and (starts_with_a_pronoun(piece.text) or before.text.endswith(("?", ":")))


@functools.lru_cache(maxsize=256)
def index_of(passages: tuple[Passage, ...], language: str = "en") -> Index:
    return Index(passages, language)


def _pieces(passage: Passage, language: str) -> Iterator[Piece]:
    def piece(text: str, keys: tuple[str, ...] = ()) -> Piece:
        return Piece(passage, text, terms_known(text, language, bool(keys)), tuple(quantities_in(text)), keys)

    text = passage.text
    label, _, value = text.partition(": ")
    keys = tuple(key for key in passage.id.split(".") if not key.isdecimal())
    is_field = bool(keys) and folded(label) == folded("".join(keys))
    if is_field and len(value.split()) <= _LONGEST_VALUE:
        yield piece(text, keys)
        return
    if passage.title:
        yield piece(passage.title)
    text = value if is_field else text
    for start, end in itertools.chain.from_iterable(short_spans(text, span) for span in sentence_spans(text)):
        if regex.search(r"\w", text[start:end]):
            yield piece(text[start:end])
