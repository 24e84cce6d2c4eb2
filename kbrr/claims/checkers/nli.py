"""The checker `nli`: any NLI model, on the evidence that kbrr finds."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kbrr.claims.signs import Signs, signs_of
from kbrr.models.sources import ModelSource, resolve
from kbrr.protocols import Checker
from kbrr.records import DECISION_LINE, Ruling, Statement

if TYPE_CHECKING:
    from kbrr.models.entailment import Entailment, Relation

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_STATEMENTS_AT_ONCE = 256


class NliChecker(Checker):
    """An NLI model's probability of entailment. A figure that the knowledge lacks always fails."""

    def __init__(self, language: str = "en", model: str = DEFAULT_MODEL, knows: str | None = None) -> None:
        """A model is taken to know English, and what its card lists. `knows` adds a language."""
        self._language, self._source = language, resolve(model)
        self.signature = self._source.identity
        # The card may need the network, so English does without it.
        declared = set() if language in ("en", knows) else self._source.declared_languages()
        self.languages = None if "multilingual" in declared else {"en", *declared, *filter(None, [knows])}

    def check(self, statements: Sequence[Statement]) -> Iterator[Ruling]:
        for start in range(0, len(statements), _STATEMENTS_AT_ONCE):
            seen = [
                signs_of(statement, self._language) for statement in statements[start : start + _STATEMENTS_AT_ONCE]
            ]
            asked = [signs.pair for signs in seen if not signs.is_quoted]
            relations = loaded(self._source).relations(asked) if asked else {}
            for signs in seen:
                if signs.is_quoted:
                    yield signs.statement.ruled("supported", 1, signs.evidence, "The knowledge has these very words.")
                elif signs.pair in relations:
                    yield self._ruling(signs, relations[signs.pair])
                else:
                    yield signs.statement.ruled("unchecked", 0, signs.evidence, "It is too long for the model.")

    def support(self, signs: Signs, relation: "Relation") -> float:
        return 0.0 if signs.new_figures else relation.entailment

    def _ruling(self, signs: Signs, relation: "Relation") -> Ruling:
        support = self.support(signs, relation)
        if support >= DECISION_LINE:
            return signs.statement.ruled("supported", support, signs.evidence, "It agrees with the evidence.")
        # An NLI model also calls it a contradiction when a claim is about a thing that the evidence is not.
        is_on_the_subject = all(term.is_name for term in signs.new_nouns)
        is_denied = is_on_the_subject and (relation.contradiction >= DECISION_LINE or signs.has_a_wrong_figure)
        if is_denied or any(piece.value != "unknown" for piece in signs.conflicts):
            explanation = signs.explanation() or "The evidence says otherwise."
            return signs.statement.ruled("contradicted", support, signs.evidence, explanation)
        explanation = signs.explanation() or "It does not follow from the evidence."
        return signs.statement.ruled("unsupported", support, signs.evidence, explanation)


@functools.lru_cache(maxsize=1)
def loaded(source: ModelSource) -> "Entailment":
    from kbrr.models.entailment import Entailment

    return Entailment(source)
