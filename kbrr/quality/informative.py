"""Whether a reply brings knowledge that bears on the question and is new to the dialogue."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kbrr.claims.evidence import Index, index_of
from kbrr.claims.terms import Term, terms_in
from kbrr.models.sources import ModelSource
from kbrr.quality.dialogue import Dialogue, as_written, dialogue_of
from kbrr.quality.readers import meanings
from kbrr.quality.weights import Weights, ramp
from kbrr.records import Example
from kbrr.text.quantities import quantities_in

_LEAST, _MOST_OF_A_FACT = 0.03, 0.6
_AS_NEAR_AS_THE_BEST, _BESIDE_THE_POINT = 0.15, 0.5
"""How far a sentence's similarity to the question may lie below that of the nearest one."""
_WORTH_OF_A_CONFIRMATION, _WORTH_OF_A_FIGURE = 0.5, 2


class KnowledgeSigns(NamedTuple):
    brought: float
    """Words and figures from the knowledge, each counted as far as it is new and bears on the question."""
    on_offer: float
    """The same for the sentence of the knowledge that is nearest to the question."""
    to_the_point: float
    """The share of its content that is from the dialogue or the knowledge. What is beside the point counts half."""
    is_optional: bool
    """A question must be answered from the knowledge. Small talk and a review can do with less."""


def knowledge_signs(examples: Sequence[Example], replies: Sequence[str], model: ModelSource) -> list[KnowledgeSigns]:
    signs = []
    for example, reply, nearness in zip(examples, replies, nearness_to_question(examples, model), strict=True):
        index, dialogue = index_of(example.cited_passages), dialogue_of(example.context)
        is_optional = bool(dialogue.last_turn) and not dialogue.expects_an_answer
        if not index.pieces:
            signs.append(KnowledgeSigns(0, 1, 1, is_optional))
            continue
        bearing = [ramp(gap, _BESIDE_THE_POINT, _AS_NEAR_AS_THE_BEST) for gap in (nearness.max() - nearness).tolist()]
        brought = _brought(as_written(reply), index, bearing, dialogue)
        on_offer = _brought(index.pieces[nearness.argmax()].text, index, bearing, dialogue)
        to_the_point = _share_to_the_point(as_written(reply), index, bearing, dialogue)
        signs.append(KnowledgeSigns(brought, on_offer, to_the_point, is_optional))
    return signs


def informative(signs: KnowledgeSigns, weights: Weights) -> float:
    """It stops growing at one fact's worth, so that length buys nothing."""
    enough = min(weights.enough_knowledge, max(1, _MOST_OF_A_FACT * signs.on_offer))
    amount = ramp(signs.brought, 0, enough)
    if signs.is_optional:
        return weights.without_knowledge + (1 - weights.without_knowledge) * amount
    return _LEAST + (1 - _LEAST) * amount * signs.to_the_point**weights.focus


def nearness_to_question(examples: Sequence[Example], model: ModelSource) -> list[np.ndarray]:
    """For each example, the cosine of each sentence of its knowledge with its last turn. With none, all are 0."""
    turns = [dialogue_of(example.context).last_turn for example in examples]
    pieces = [[piece.text for piece in index_of(example.cited_passages).pieces] for example in examples]
    wanted = [text for turn, turn_pieces in zip(turns, pieces, strict=True) if turn for text in (turn, *turn_pieces)]
    vectors = meanings(model, wanted) if wanted else {}
    return [
        np.array([vectors[text] @ vectors[turn] if turn else 0.0 for text in turn_pieces])
        for turn, turn_pieces in zip(turns, pieces, strict=True)
    ]


def _brought(text: str, index: Index, bearing: Sequence[float], dialogue: Dialogue) -> float:
    def best(holders: set[int]) -> float:
        return max((bearing[place] for place in holders), default=0.0)

    words = sum(_novelty(term, dialogue) * best(index.holders_of(term)) for term in terms_in(text))
    figures = {text[figure.start : figure.end]: figure for figure in quantities_in(text)}
    return words + _WORTH_OF_A_FIGURE * sum(best(index.stating(figure)) for figure in figures.values())


def _share_to_the_point(text: str, index: Index, bearing: Sequence[float], dialogue: Dialogue) -> float:
    def worth(term: Term) -> float:
        if term.forms & (dialogue.told | dialogue.asked):
            return 1.0
        holders = index.holders_of(term)
        return (1 + max(bearing[place] for place in holders)) / 2 if holders else 0.0

    figures = [float(bool(index.stating(figure))) for figure in quantities_in(text)]
    # One word is granted, so that a short answer does not hang on a single synonym.
    return fmean([1.0, *map(worth, terms_in(text)), *figures])


def _novelty(term: Term, dialogue: Dialogue) -> float:
    if term.forms & dialogue.told:
        return 0.0
    return _WORTH_OF_A_CONFIRMATION if term.forms & dialogue.asked else 1.0
