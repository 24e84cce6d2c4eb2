"""The default checker: an NLI model and what words, figures and fields show, weighed together."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from kbrr.claims.checkers.nli import NliChecker
from kbrr.claims.features import features_of
from kbrr.claims.signs import Signs
from kbrr.errors import InputError
from kbrr.locations import BASELINES
from kbrr.models.sources import CARD_FILE, CARD_FORMAT
from kbrr.storage import fingerprint, read_versioned

if TYPE_CHECKING:
    from kbrr.models.entailment import Relation

_MOST_WITH_A_FAULT, _DOUBTED, _TERMS_OF_ONE_FACT = 0.4, 0.25, 3


class DefaultChecker(NliChecker):
    """DeBERTa-v3 and a dozen fitted weights. It runs here, in English, with no key."""

    def __init__(self, weights: Path = BASELINES / "checker") -> None:
        """`weights` is a folder that `kbrr train checker` wrote."""
        card = read_versioned(weights / CARD_FILE, CARD_FORMAT)
        if "weights" not in card:
            raise InputError(f"{weights} holds no checker", "Name a folder that `kbrr train checker` wrote.")
        super().__init__("en", card["model"])
        self._weights: dict[str, float] = card["weights"]
        self.signature += f"+weights@{fingerprint(self._weights)[:8]}"

    def support(self, signs: Signs, relation: "Relation") -> float:
        log_odds = sum(self._weights[name] * value for name, value in features_of(signs, relation).items())
        support = 1 / (1 + math.exp(-log_odds))
        # "The sauna is free" has no new word, if it is the parking that is free.
        is_pieced_together = signs.most_terms_in_a_piece < len(signs.terms) - len(signs.new_terms)
        is_moved = is_pieced_together and len(signs.terms) <= _TERMS_OF_ONE_FACT and relation.entailment < _DOUBTED
        return min(support, _MOST_WITH_A_FAULT) if signs.new_figures or signs.conflicts or is_moved else support
