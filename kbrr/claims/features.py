"""The few numbers from which the default checker weighs a claim."""

import math
from typing import TYPE_CHECKING

import regex

from kbrr.claims.signs import Signs
from kbrr.tagging.english import usual_tag

if TYPE_CHECKING:
    from kbrr.models.entailment import Relation

_SUMS_UP = regex.compile(
    r"(?i)\b(?:customers?|review\w*|guests?|patrons?|feedback|seems?|appears?|some|many|another|others|those)\b"
)
_SUREST = 1 / (1 + math.exp(8))
_LOG_WORDS_OF_SHORT_KNOWLEDGE = 4


def features_of(signs: Signs, relation: "Relation") -> dict[str, float]:
    entailment = min(max(relation.entailment, _SUREST), 1 - _SUREST)
    terms, known_pairs = max(1, len(signs.terms)), signs.share_of_known_pairs
    # The model is at its best on one plain fact whose words it has all seen.
    is_short = (1 - len(signs.new_terms) / terms) / math.sqrt(terms)
    # From 0 at 55 words to 1 at 150. The evidence is then only a part, and the model's doubt says less.
    is_long = min(1, max(0, math.log(1 + signs.index.size) - _LOG_WORDS_OF_SHORT_KNOWLEDGE))
    is_record = any(piece.keys for piece in signs.index.pieces)
    return {
        "constant": 1,
        "entailment": math.log(entailment / (1 - entailment)),
        "contradiction in the same words": relation.contradiction * known_pairs,
        "contradiction of a short claim": relation.contradiction * is_short,
        "share of words in one sentence": signs.most_terms_in_a_piece / terms,
        "share of invented words": len(signs.invented_terms) / terms,
        "rare invented words": min(2, sum(usual_tag(term.text) is None for term in signs.invented_terms)),
        "a new thing in a short claim": (1 - entailment) * bool(signs.new_nouns) / math.sqrt(terms),
        "a new figure": bool(signs.new_figures),
        "a field says otherwise": any(piece.value != "unknown" for piece in signs.conflicts),
        "a field is unknown": any(piece.value == "unknown" for piece in signs.conflicts),
        "long knowledge": is_long,
        "known word pairs in long knowledge": is_long * known_pairs,
        "a long record": is_long * is_record,
        "a summary in long knowledge": is_long * bool(_SUMS_UP.search(signs.statement.text)),
    }
