"""Whether a reply is fluent and finished, and is not a paste, a loop or an echo."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from kbrr.data.masking.frame import frame_spans
from kbrr.models.sources import ModelSource
from kbrr.quality.dialogue import as_written, dialogue_of, is_question
from kbrr.quality.pasting import own_words
from kbrr.quality.readers import surprises
from kbrr.quality.weights import Weights, ramp
from kbrr.records import Example
from kbrr.tagging.english import content_words
from kbrr.text.copying import lifted_stretches, matches_needed, places_in, plain_words, repeated_places
from kbrr.text.sentences import sentences

_ORDINARY_LOSS, _FLUENT_LOSS, _SCRAMBLED_LOSS = 4.0, 5.5, 7.5
"""Nats a token."""
_ORDINARY_TOKENS = 3
"""Added to every reply, as a model is surprised by the first words of any."""
_JOINING_WORDS_GRANTED, _KEYWORDS_ONLY, _PLAINLY_PROSE = 1.5, 0.08, 0.25
_COMMAS_OF_A_LIST, _COMMAS_OF_PROSE = 0.8, 0.5
_REPEATS_OF_A_LONG_TEXT, _LONG_TEXT = 0.12, 100
_CLOSED = regex.compile(r"""(?:[.!?…|]|\p{Extended_Pictographic}\ufe0f?|```|[:;]-?[)D])["'”)\]*_ ]*$""")
_WORTH_IF_CUT, _PLAINLY_AN_END = 0.4, 0.4
_WORDS_OF_AN_ECHO = 5


class WordingSigns(NamedTuple):
    """All but `loop` are already worths from 0 to 1."""

    fluency: float
    finish: float
    own_words: float
    no_echo: float
    loop: float
    """The share of words that repeat."""


def wording_signs(examples: Sequence[Example], replies: Sequence[str], model: ModelSource) -> list[WordingSigns]:
    texts = [as_written(reply) or "." for reply in replies]
    is_closed = list(map(_is_closed, replies))
    # How likely a full stop is tells a reply that was cut from one that only lacks it.
    closed = [text if has_an_end else f"{text}." for text, has_an_end in zip(texts, is_closed, strict=True)]
    signs = []
    for example, text, has_an_end, surprise in zip(examples, texts, is_closed, surprises(model, closed), strict=True):
        words = plain_words(text)
        loss = (surprise.total + _ORDINARY_TOKENS * _ORDINARY_LOSS) / (surprise.tokens + _ORDINARY_TOKENS)
        ends = 1.0 if has_an_end else ramp(surprise.chance_of_last_token, 0, _PLAINLY_AN_END)
        signs.append(
            WordingSigns(
                fluency=ramp(loss, _SCRAMBLED_LOSS, _FLUENT_LOSS) * _has_grammar(words) * _is_not_a_list(text),
                finish=_WORTH_IF_CUT + (1 - _WORTH_IF_CUT) * ends,
                own_words=own_words(example, text),
                no_echo=_no_echo(example, words),
                loop=_share_in_loops(words),
            )
        )
    return signs


def natural(signs: WordingSigns, weights: Weights) -> float:
    return signs.fluency * signs.finish * signs.own_words * signs.no_echo * (1 - signs.loop) ** weights.loop_power


def _is_closed(reply: str) -> bool:
    """By a mark, or by a letter's sign-off."""
    reply = reply.rstrip()
    is_signed = reply.endswith("<SALUTATION>") or any(end == len(reply) for _, end, _ in frame_spans(reply))
    return is_signed or bool(_CLOSED.search(reply))


def _share_in_loops(words: Sequence[str]) -> float:
    """A long text repeats a few phrases of its own accord."""
    if not words:
        return 1.0
    return ramp(len(repeated_places(words)) / len(words), _REPEATS_OF_A_LONG_TEXT * ramp(len(words), 0, _LONG_TEXT), 1)


def _is_not_a_list(text: str) -> float:
    return ramp(len(regex.findall(r"[,;] ", text)) / (len(text.split()) + 1), _COMMAS_OF_A_LIST, _COMMAS_OF_PROSE)


def _has_grammar(words: Sequence[str]) -> float:
    """A list of keywords can look ordinary to a small model, but has none of the little words that join a sentence."""
    joining = len(words) - len(content_words(" ".join(words)))
    return ramp((joining + _JOINING_WORDS_GRANTED) / max(1, len(words)), _KEYWORDS_ONLY, _PLAINLY_PROSE)


def _no_echo(example: Example, words: Sequence[str]) -> float:
    unechoed = 1 - len(_echoed(example, words)) / max(1, len(words))
    return unechoed if dialogue_of(example.context).expects_an_answer else unechoed**2


def _echoed(example: Example, words: Sequence[str]) -> set[int]:
    """An answer may take up the words of its question, short of asking it again, and those of earlier answers."""
    turns = example.context if dialogue_of(example.context).is_small_talk else example.context[-1:]
    places: set[int] = set()
    for sentence in (sentence for turn in turns for sentence in sentences(as_written(turn))):
        fewest = matches_needed(_WORDS_OF_AN_ECHO, len(plain_words(sentence)))
        stretches = lifted_stretches(words, sentence, fewest)
        if is_question(sentence):
            stretches = [stretch for stretch in stretches if stretch.source_first == 0]
        places |= places_in(stretches)
    return places
