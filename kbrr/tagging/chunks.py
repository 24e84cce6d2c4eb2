"""An entity before it has a label."""

from dataclasses import dataclass

Forms = frozenset[str]
"""The spellings, stems and senses by which one word can match another."""


@dataclass(frozen=True)
class Word:
    text: str
    forms: Forms
    is_distinctive: bool = False
    """A name or a number, which seldom matches by chance."""


@dataclass(frozen=True)
class Chunk:
    start: int
    end: int
    sentence: int
    words: tuple[Word, ...]
    is_formula: bool = False
    """A greeting, thanks or interjection."""
    is_framing: bool = False
    """It usually only manages the conversation, as `know` does in "did you know"."""
    is_thing: bool = False
    """An English noun phrase."""


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())
