"""Words the evidence for a claim as the premise of an NLI model."""

from collections.abc import Sequence

from kbrr.claims.evidence import Index, Piece
from kbrr.claims.fields import spoken
from kbrr.text.quantities import quantities_in

_WHOLE_KNOWLEDGE_WORDS = 60


def premise_of(statement: str, evidence: Sequence[Piece], index: Index) -> str:
    """A small model loses sight of a fact among unrelated sentences, so only short prose is given whole."""
    is_short_prose = index.size <= _WHOLE_KNOWLEDGE_WORDS and not any(piece.keys for piece in index.pieces)
    pieces = index.pieces if is_short_prose else evidence
    premise = " ".join(filter(None, (spoken(piece) if piece.keys else _closed(piece.text) for piece in pieces)))
    return _spelt_like(premise, statement) if index.language == "en" else premise


def _closed(text: str) -> str:
    return f"{text}." if text[-1].isalnum() else text


def _spelt_like(premise: str, statement: str) -> str:
    """The model cannot convert, so a figure that equals one of the statement's is written as it is there."""
    claimed = [quantity for quantity in quantities_in(statement) if not quantity.is_rough]
    for known in reversed(quantities_in(premise) if claimed else []):
        equal = [quantity for quantity in claimed if quantity.is_stated_by(known) and quantity.kind == known.kind]
        if equal:
            same = max(equal, key=lambda quantity: quantity.unit == known.unit)
            premise = premise[: known.start] + statement[same.start : same.end] + premise[known.end :]
    return premise
