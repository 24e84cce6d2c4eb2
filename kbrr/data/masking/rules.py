"""What can be found by its form: contact details, numbers, titled names, and a hotel's own name."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import regex

from kbrr.text.words import words


class Span(NamedTuple):
    start: int
    end: int
    label: str


TITLE = r"(?:Mr|Mrs|Ms|Miss|Dr|Chef)\b\.?"
_DOMAIN_ENDINGS = r"com|org|net|info|biz|travel|io|co\.[a-z]{2}|(?-i:de|fr|es|ch|nl|uk|eu|jp|au|ca)"
_PATTERNS = {
    "EMAIL": regex.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"),
    "URL": regex.compile(
        r"(?i)\b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)\"']"
        rf"|(?<![\w.-])(?:[\w-]++\.)+?(?:{_DOMAIN_ENDINGS})\b(?:/[^\s<>]*[\w/])?"
    ),
    "PHONE": regex.compile(
        r"(?<![\w.,/])(?!\d{1,4}([-.])\d\d?\1\d{1,4}\b)(?:\+ ?|\()?\d(?:(?:[ .-]?\(|\)[ .-]?|[ .-])?\d){6,}"
    ),
    "DIGIT": regex.compile(r"\d+(?:[.,:/]\d+)*"),
    "NAME": regex.compile(rf"\b{TITLE} *+\K(?!{TITLE})\p{{Lu}}[\p{{Ll}}'’-]*\p{{Ll}}(?<!['’]s)(?: \p{{Lu}}\p{{Ll}}+)?"),
}
_NEEDS = {"EMAIL": "@", "URL": r"\w\.\w|//", "PHONE": r"\d", "DIGIT": r"\d", "NAME": "M[rsi]|Dr|Chef"}
_HINTS = {label: regex.compile(hint) for label, hint in _NEEDS.items()}
_PLAIN_NAME_WORDS = frozenset({"the", "hotel", "and", "of", "at", "by", "in"})


def patterned_spans(text: str) -> Iterator[Span]:
    """In order of precedence: an address's digits are part of the address."""
    for label, pattern in _PATTERNS.items():
        if _HINTS[label].search(text):
            yield from (Span(*match.span(), label) for match in pattern.finditer(text))


def hotel_name_spans(text: str, hotel: str) -> list[Span]:
    """Where the text has the hotel's name, or two or more of its words in a row, or its first own word."""
    if not (name_words := [word for word in words(hotel) if word not in _PLAIN_NAME_WORDS]):
        return []
    spans = []
    for match in _name_words(hotel).finditer(text):
        found = words(match[0])
        if next((word for word in name_words if not word.isdigit()), "") in found or (
            sum(word in name_words or word == "hotel" for word in found) > 1
        ):
            spans.append(Span(*match.span(), "HOTEL"))
    return spans


@functools.lru_cache(maxsize=1024)
def _name_words(hotel: str) -> regex.Pattern[str]:
    word = rf"\b(?:{'|'.join(map(regex.escape, words(hotel)))})\b"
    return regex.compile(rf"(?i){word}(?:[ &'’-]+{word})*")
