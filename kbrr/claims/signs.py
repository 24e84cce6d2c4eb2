"""What can be seen of a claim without a model: its evidence, and the words, figures and fields that do not fit."""

import itertools
from dataclasses import dataclass

from kbrr.claims import fields
from kbrr.claims.evidence import Index, Piece, index_of
from kbrr.claims.premises import premise_of
from kbrr.claims.terms import Term, terms_in, terms_known
from kbrr.errors import first_few
from kbrr.records import Evidence, Statement
from kbrr.tagging.english import usual_tag
from kbrr.text.quantities import Quantity, quantities_in
from kbrr.text.sentences import sentences
from kbrr.text.words import stem, words


@dataclass(frozen=True)
class Signs:
    statement: Statement
    index: Index
    pieces: list[Piece]
    premise: str
    terms: list[Term]
    new_terms: list[Term]
    """Those that the knowledge lacks."""
    invented_terms: list[Term]
    """Those that the question lacks too."""
    new_figures: list[Quantity]
    conflicts: list[Piece]

    @property
    def pair(self) -> tuple[str, str]:
        return self.premise, self.statement.text

    @property
    def evidence(self) -> list[Evidence]:
        return [piece.evidence for piece in dict.fromkeys([*self.conflicts, *self.pieces])]

    @property
    def is_quoted(self) -> bool:
        """Whether it is a sentence of the knowledge, word for word but for the spelling of its figures."""
        claimed = self.statement.text.lower().rstrip(".")
        known = [*(piece.text for piece in self.pieces), *sentences(self.premise)]
        return any(sentence.lower().rstrip(".!") == claimed for sentence in known)

    @property
    def most_terms_in_a_piece(self) -> int:
        return max((sum(bool(term.forms & piece.terms) for term in self.terms) for piece in self.pieces), default=0)

    @property
    def new_nouns(self) -> list[Term]:
        return [term for term in self.new_terms if (usual_tag(term.text) or "NN").startswith("NN")]

    @property
    def has_a_wrong_figure(self) -> bool:
        """Whether the evidence gives another of the same kind."""
        kinds = {quantity.kind for piece in self.pieces for quantity in piece.quantities}
        return any(quantity.kind in kinds for quantity in self.new_figures)

    @property
    def share_of_known_pairs(self) -> float:
        claimed, known = (set(itertools.pairwise(map(stem, words(text)))) for text in reversed(self.pair))
        return len(claimed & known) / max(1, len(claimed))

    def explanation(self) -> str:
        """Why it may not be supported, or nothing if only a model could tell."""
        lacking = [self.statement.text[figure.start : figure.end] for figure in self.new_figures]
        lacking += [term.text for term in self.new_terms]
        reasons = [f"The record says {piece.text!r}." for piece in self.conflicts[:2]]
        return " ".join([*reasons, f"The knowledge lacks {first_few(lacking)}."] if lacking else reasons)


def signs_of(statement: Statement, language: str = "en") -> Signs:
    index, text = index_of(statement.passages, language), statement.text
    pieces, terms = index.bearing_on(text), terms_in(text, language)
    new_terms = [term for term in terms if not index.holders_of(term)]
    asked = terms_known(statement.question, language)
    is_english = language == "en"
    return Signs(
        statement=statement,
        index=index,
        pieces=pieces,
        premise=premise_of(text, pieces, index),
        terms=terms,
        new_terms=new_terms,
        invented_terms=[term for term in new_terms if not term.forms & asked],
        new_figures=[figure for figure in quantities_in(text) if is_english and _is_new(figure, statement, index)],
        conflicts=list(fields.conflicts(text, index.pieces)) if is_english else [],
    )


def _is_new(figure: Quantity, statement: Statement, index: Index) -> bool:
    if figure.need_not_be_stated or index.stating(figure):
        return False
    # The 10 of "Windows 10" belongs to a name that the question gave.
    before = statement.text[: figure.start].split()[-1:]
    name = f"{''.join(before)} {statement.text[figure.start : figure.end]}"
    return not (name[0].isupper() and name.lower() in statement.question.lower())
