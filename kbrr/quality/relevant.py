"""Whether a reply answers this turn or review, and would not fit any other."""

import functools
import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kbrr.claims.evidence import index_of
from kbrr.claims.phrases import PERSONAL
from kbrr.claims.terms import terms_in
from kbrr.models.sources import ModelSource
from kbrr.quality.dialogue import Dialogue, as_written, dialogue_of
from kbrr.quality.readers import meanings
from kbrr.quality.weights import Weights, ramp
from kbrr.records import Example
from kbrr.text.quantities import quantities_in
from kbrr.text.sentences import sentences

_UNRELATED_TURNS = 4
"""Counted among the other turns, so that a few on one subject do not make every reply look generic."""
_BESIDE_THE_POINT, _TO_THE_POINT = 0.02, 0.2
_WORTH_OF_FILLER, _SUBSTANCE_GRANTED = 0.1, 0.5
_ENOUGH_FOR_AN_ANSWER, _ENOUGH_FOR_A_REVIEW = 2, 8


class FitSigns(NamedTuple):
    fit: float | None
    """The cosine with the last turn, less the mean with the other examples' last turns."""
    substance: float
    """Content words and figures, outside filler."""
    self_talk: float
    """In small talk, the share of words in sentences about the speaker that do not draw on the knowledge."""
    enough: float | None
    """The substance that this kind of turn calls for. None in small talk, for which it is fitted."""
    filler: float
    """The share of words in sentences that have to do with neither the turn nor the knowledge."""


class OtherTurns:
    """The last turns of a run's examples, against which a reply's fit to its own is set."""

    def __init__(self, examples: Sequence[Example], model: ModelSource) -> None:
        self._examples, self._model = examples, model

    def fit_signs(self, examples: Sequence[Example], replies: Sequence[str]) -> list[FitSigns]:
        replies = list(map(as_written, replies))
        turns = [dialogue_of(example.context).last_turn for example in examples]
        vectors = meanings(
            self._model, [*turns, *replies, *(sentence for reply in replies for sentence in sentences(reply))]
        )
        return [
            _signs(example, reply, self._peculiar_to(turn, vectors[turn]) if turn else None, vectors)
            for example, reply, turn in zip(examples, replies, turns, strict=True)
        ]

    def _peculiar_to(self, turn: str, vector: np.ndarray) -> np.ndarray:
        turns, total = self._summed
        is_among_them = turn in turns
        return vector - (total - is_among_them * vector) / (len(turns) - is_among_them + _UNRELATED_TURNS)

    @functools.cached_property
    def _summed(self) -> tuple[set[str], np.ndarray]:
        turns = {dialogue_of(example.context).last_turn for example in self._examples} - {""}
        return turns, np.sum(list(meanings(self._model, sorted(turns)).values()), axis=0, dtype=float)


def relevant(signs: FitSigns, weights: Weights) -> float:
    fits = 1.0 if signs.fit is None else 1 / (1 + math.exp((weights.fit_midpoint - signs.fit) / weights.fit_width))
    is_specific = ramp(signs.substance, -_SUBSTANCE_GRANTED, signs.enough or weights.enough_substance)
    is_not_filler = 1 - (1 - _WORTH_OF_FILLER) * signs.filler
    return fits * is_specific * is_not_filler * (1 - (1 - weights.self_talk) * signs.self_talk)


def _signs(example: Example, reply: str, turn: np.ndarray | None, vectors: Mapping[str, np.ndarray]) -> FitSigns:
    index, dialogue = index_of(example.cited_passages), dialogue_of(example.context)
    worths: dict[str, float] = {}
    filler = self_talk = 0.0
    for sentence in sentences(reply):
        terms = terms_in(sentence)
        known = fmean(bool(index.holders_of(term)) for term in terms) if terms else 0.0
        fit = 0.0 if turn is None else float(vectors[sentence] @ turn)
        worth = max(ramp(known, 0.25, 0.75), ramp(fit, _BESIDE_THE_POINT, _TO_THE_POINT))
        filler += (1 - worth) * len(sentence.split())
        if dialogue.is_small_talk and PERSONAL.search(sentence):
            self_talk += ramp(known, 1, 0.5) * len(sentence.split())
        figures = [sentence[figure.start : figure.end] for figure in quantities_in(sentence)]
        for word in (*(term.text for term in terms), *figures):
            worths[word] = max(worths.get(word, 0), worth)
    return FitSigns(
        fit=None if turn is None else float(vectors[reply] @ turn),
        substance=sum(worths.values()),
        self_talk=self_talk / max(1, len(reply.split())),
        enough=_enough_for(dialogue),
        filler=filler / max(1, len(reply.split())),
    )


def _enough_for(dialogue: Dialogue) -> float | None:
    if dialogue.is_small_talk:
        return None
    return _ENOUGH_FOR_AN_ANSWER if dialogue.asks else _ENOUGH_FOR_A_REVIEW
