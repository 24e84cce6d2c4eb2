"""Whether a reply declines to answer, and whether it should."""

from typing import Literal

import numpy as np

from kbrr.claims.terms import terms_in
from kbrr.models.sources import ModelSource
from kbrr.quality.dialogue import dialogue_of
from kbrr.quality.informative import nearness_to_question
from kbrr.quality.readers import meanings
from kbrr.records import Example
from kbrr.text.abstentions import abstains, has_an_answer, is_evasive
from kbrr.text.sentences import sentences

Stance = Literal["answers", "evades", "rightly declines", "should decline"]

_NEAR_SENTENCE, _NEAR_WORD = 0.5, 0.55


def stance_of(example: Example, reply: str, model: ModelSource) -> Stance:
    """The field `answerability` or the gold reply says whether there is an answer. With neither, it is estimated."""
    label = str(example.fields.get("answerability", "")).lower()
    declines = any(map(abstains, sentences(reply)))
    if label == "underspecified":
        return "rightly declines" if reply.endswith("?") else "should decline"
    if not dialogue_of(example.context).is_small_talk:
        if not has_an_answer(example):
            return "rightly declines" if declines else "should decline"
        if declines and not label and not example.references and seems_unanswerable(example, model):
            return "rightly declines"
    return "evades" if is_evasive(reply) else "answers"


def seems_unanswerable(example: Example, model: ModelSource) -> bool:
    """No sentence of the knowledge is near the question, and no word of it is near a thing that is asked about."""
    dialogue = dialogue_of(example.context)
    if not dialogue.asks or not example.cited_passages:
        return False
    [nearness] = nearness_to_question([example], model)
    if nearness.max(initial=0) >= _NEAR_SENTENCE:
        return False
    asked, known = ([term.text for term in terms_in(text)] for text in (dialogue.last_turn, example.knowledge_text))
    if not asked or not known:
        return False
    vectors = meanings(model, [*asked, *known])
    similarities = np.array([vectors[word] for word in asked]) @ np.array([vectors[word] for word in known]).T
    return bool(similarities.max(axis=1).min() < _NEAR_WORD)
