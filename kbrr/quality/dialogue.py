"""What kind of turn a reply answers, and what has been said so far."""

import functools
from typing import NamedTuple

import regex

from kbrr.claims.phrases import PERSONAL
from kbrr.claims.terms import terms_known
from kbrr.text.abstentions import abstains
from kbrr.text.sentences import sentences

_SPLIT_OFF = regex.compile(r" (?=[.,!?;:](?: |$)|n't\b|'(?:s|m|d|re|ve|ll)\b)")
_PLACEHOLDER = regex.compile(r"<(?:GREETING|SALUTATION|NAME|LOC|DIGIT|URL|EMAIL|PHONE)>")
_QUESTION = regex.compile(
    r"(?i)\?\W*$|^(?:who|what|when|where|why|which|how|tell me|explain|list|is|are|do|does|can|could)\b[^.!]*$"
)
_LONGEST_QUERY = 12
"""Words, as typed into a search box, with no question mark."""


class Dialogue(NamedTuple):
    last_turn: str
    asks: bool
    """The last turn wants something back, as a question does and a review does not."""
    is_small_talk: bool
    """The speakers talk about themselves, so a reply may too."""
    told: frozenset[str]
    """The words that the dialogue has stated."""
    asked: frozenset[str]
    """The words that it has only asked about."""

    @property
    def expects_an_answer(self) -> bool:
        return self.asks and not self.is_small_talk


def as_written(text: str) -> str:
    """Without the spaces that a tokenizer put before punctuation, and without masking's placeholders."""
    return _SPLIT_OFF.sub("", _PLACEHOLDER.sub("", text.replace("’", "'"))).strip()


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


@functools.lru_cache(maxsize=4096)
def dialogue_of(context: tuple[str, ...]) -> Dialogue:
    turns = [sentences(as_written(turn)) for turn in context]
    said = [sentence for turn in turns for sentence in turn]
    told = terms_known(" ".join(sentence for sentence in said if not is_question(sentence)), "en")
    is_personal = [any(PERSONAL.search(sentence) and not abstains(sentence) for sentence in turn) for turn in turns]
    own_turns = is_personal[-2::-2]
    last_turn = as_written(context[-1]) if context else ""
    is_a_query = 0 < len(last_turn.split()) <= _LONGEST_QUERY and not last_turn.endswith((".", "!"))
    return Dialogue(
        last_turn=last_turn,
        asks=is_a_query or len(turns) > 1 or any(map(is_question, sentences(last_turn))),
        is_small_talk=bool(own_turns) and (any(own_turns) or 2 * sum(is_personal) >= len(turns)),
        told=told,
        asked=terms_known(" ".join(said), "en") - told,
    )
