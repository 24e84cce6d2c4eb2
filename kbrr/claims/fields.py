"""Sets a claim against the fields of a record that say yes, no or nothing."""

from collections.abc import Iterator, Sequence

import regex

from kbrr.claims.evidence import Piece
from kbrr.data.knowledge import in_words
from kbrr.tagging.english import tagged_words
from kbrr.text.words import stem, words

_DENIAL = regex.compile(r"(?i)\b(?:no|not|without|nor|neither|never|lacks?|lacking|cannot|except)\b|n't")
_DENIAL_AFTER = regex.compile(
    r"(?i)(?:\W+\w+){0,5}? (?:(?:is|are)(?: not|n't)(?: \w+ly)? (?:\w+ed|available|taken)|(?:is"
    r"|are) unavailable)|: *(?:no|false)\b"
)
_TURN = regex.compile(
    r"(?i)\b(?:but|however|although|though|while|whereas)\b|[;:]|(?:\band|,) (?=(?:it|they|there|the|has|is|offers)\b)"
)
_MEANINGS = {"yes": True, "true": True, "no": False, "false": False, "none": False, "unknown": None}


def conflicts(statement: str, pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The fields that the statement speaks of, and that say the opposite or are unknown."""
    for piece in pieces:
        if piece.keys and piece.value.lower() in _MEANINGS and (mention := _mention(statement, piece.keys)):
            before = _TURN.split(statement[: mention[0]])[-1]
            after = _TURN.split(statement[mention[1] :].replace(":", "\0"))[0].replace("\0", ":")
            is_affirmed = not (_DENIAL.search(before) or _DENIAL_AFTER.match(after))
            if _MEANINGS[piece.value.lower()] is not is_affirmed:
                yield piece


def spoken(piece: Piece) -> str:
    """A field as a sentence, which is what an NLI model has learnt to read."""
    name = " ".join(map(in_words, reversed(piece.keys[-2:] if len(piece.keys) > 2 else piece.keys[-1:]))).lower()
    if piece.value.lower() not in _MEANINGS:
        return f"{piece.text}."
    forms = {True: f"It has {name}.", False: f"It has no {name}.", None: ""}
    return forms[_MEANINGS[piece.value.lower()]]


def _mention(statement: str, keys: Sequence[str]) -> tuple[int, int] | None:
    """Where the statement has the key, its last two words, or its last if that is a plural noun."""
    key = words(in_words(keys[-1]))
    found = list(regex.finditer(r"\w+(?:-\w+)?", statement))
    stems = [stem(word.group().lower().replace("-", "")) for word in found]
    for place, word_stem in enumerate(stems if key else ()):
        is_pair = word_stem == stem("".join(key[-2:])) or stems[place : place + 2] == [*map(stem, key[-2:])]
        is_plural_head = word_stem == stem(key[-1]) and key[-1].endswith("s")
        if (is_pair or is_plural_head) and _is_meant(found[place].group(), keys, stems):
            return found[place].span()
    return None


def _is_meant(word: str, keys: Sequence[str], stems: Sequence[str]) -> bool:
    """Deep in a record, a noun needs its parent: "street" is `Parking.street` only where parking is spoken of."""
    if len(keys) < 3 or not tagged_words(word.lower())[0][2].startswith("NN"):
        return True
    return any(stem(parent) in stems for parent in words(in_words(keys[-2]))[-1:])
