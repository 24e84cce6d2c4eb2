"""Turns supported claims into false ones, of the kinds that labelled replies seldom show."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import regex

from kbrr.claims.signs import Signs
from kbrr.claims.terms import terms_in
from kbrr.records import Statement
from kbrr.tagging.english import tagged_words

_TERMS_OF_A_PLAIN_FACT = 5
_AUXILIARY = regex.compile(r"\b(?:is|are|was|were|can|will|should)\b(?!')(?P<denied> not)?")


def corrupted(supported: Sequence[Signs], count: int, seed: int = 0) -> Iterator[Statement]:
    """Up to `count` of each kind."""
    draw = random.Random(seed)
    kinds: list[Callable[[Signs, Signs, random.Random], str | None]] = [
        _negated,
        _with_another_noun,
        _of_another_text,
        _of_a_new_thing,
        _moved_to_another_thing,
    ]
    for kind in kinds:
        made = 0
        for signs in draw.sample(supported, len(supported)):
            if made < count and (text := kind(signs, draw.choice(supported), draw)):
                made += 1
                yield replace(signs.statement, text=text)


def _negated(signs: Signs, other: Signs, draw: random.Random) -> str | None:
    text = signs.statement.text
    if signs.new_terms or not (verb := _AUXILIARY.search(text)):
        return None
    if verb["denied"]:
        return text[: verb.start("denied")] + text[verb.end() :]
    return f"{text[: verb.end()]} not{text[verb.end() :]}"


def _with_another_noun(signs: Signs, other: Signs, draw: random.Random) -> str | None:
    nouns = _nouns(signs.statement.text)
    foreign = _foreign_nouns(signs, other)
    if signs.new_terms or not (nouns and foreign):
        return None
    start, end = draw.choice(nouns)
    return signs.statement.text[:start] + draw.choice(foreign) + signs.statement.text[end:]


def _of_another_text(signs: Signs, other: Signs, draw: random.Random) -> str | None:
    terms = terms_in(other.statement.text)
    lacking = [term for term in terms if not signs.index.holders_of(term)]
    return other.statement.text if terms and 2 * len(lacking) >= len(terms) and not other.new_terms else None


def _of_a_new_thing(signs: Signs, other: Signs, draw: random.Random) -> str | None:
    nouns, foreign = _nouns(signs.statement.text), _foreign_nouns(signs, other)
    if signs.new_terms or not (nouns and foreign):
        return None
    start, end = nouns[0]
    opening = draw.choice([f"The {signs.statement.text[start:end]} has", "It has", "There is"])
    return f"{opening} a {draw.choice(foreign).lower()}."


def _moved_to_another_thing(signs: Signs, other: Signs, draw: random.Random) -> str | None:
    """Every word is the knowledge's, and the subject is from a sentence about something else."""
    own_nouns, terms = _nouns(signs.statement.text), signs.terms
    unrelated = [piece.text for piece in signs.index.pieces if not any(term.forms & piece.terms for term in terms)]
    nouns = [text[start:end] for text in unrelated for start, end in _nouns(text)]
    if signs.new_terms or len(terms) > _TERMS_OF_A_PLAIN_FACT or not (own_nouns and nouns):
        return None
    start, end = own_nouns[0]
    return signs.statement.text[:start] + draw.choice(nouns) + signs.statement.text[end:]


def _foreign_nouns(signs: Signs, other: Signs) -> list[str]:
    nouns = [other.statement.text[start:end] for start, end in _nouns(other.statement.text)]
    return [noun for noun in nouns if not any(map(signs.index.holders_of, terms_in(noun)))]


def _nouns(text: str) -> list[tuple[int, int]]:
    return [
        (start, end) for start, end, tag in tagged_words(text) if tag.startswith("NN") and terms_in(text[start:end])
    ]
