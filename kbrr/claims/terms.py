"""The words by which a claim and the knowledge are matched."""

import functools
import itertools
from typing import NamedTuple

from kbrr.tagging.english import content_words, words_of
from kbrr.text.quantities import quantities_in
from kbrr.text.words import stem, words

# A summary needs these to report what it read, and they add no fact.
_OF_REPORTING = frozenset(
    map(
        stem,
        "according additionally also appear based business customer describe establishment example feature feedback "
        "follow guest however include indicate information known like located mention note offer overall overview "
        "passage provide report review reviewer say seem specific state step suggest typically use usually various "
        "variety way".split(),
    )
)


class Term(NamedTuple):
    text: str
    forms: frozenset[str]
    is_name: bool = False


@functools.lru_cache(maxsize=4096)
def terms_in(statement: str, language: str = "en") -> list[Term]:
    """Its content words, each once. Figures are compared by value, and are not among them."""
    if language != "en":
        return [Term(word, frozenset({word})) for word in dict.fromkeys(words(statement, language))]
    for quantity in quantities_in(statement):
        statement = statement[: quantity.start] + " " * (quantity.end - quantity.start) + statement[quantity.end :]
    joined: dict[str, set[str]] = {}
    for first, second in itertools.pairwise(word.text for word in words_of(statement)):
        for word in (first, second):  # "Wi-Fi" is "WiFi".
            joined.setdefault(word, set()).add(stem(first + second))
    terms = {
        word.forms: Term(word.text, word.forms | joined.get(word.text, set()), word.is_distinctive)
        for word in content_words(statement)
        if not word.forms & _OF_REPORTING and len(word.text) > 1
    }
    return list(terms.values())


def terms_known(text: str, language: str, is_field: bool = False) -> frozenset[str]:
    if language != "en":
        return frozenset(words(text, language))
    found = words_of(text)
    forms = {form for word in found for form in word.forms}
    if is_field or "-" in text:  # "TakeOut" is "takeout".
        forms |= {stem(first.text + second.text) for first, second in itertools.pairwise(found)}
    return frozenset(forms)
