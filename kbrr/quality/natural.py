"""Whether a reply is fluent and finished, and is not a paste, a loop or an echo."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from kbrr.claims.terms import terms_in
from kbrr.data.masking.frame import frame_spans
from kbrr.models.sources import ModelSource
from kbrr.quality.dialogue import as_written, dialogue_of, is_question
from kbrr.quality.readers import surprises
from kbrr.quality.weights import Weights, ramp
from kbrr.records import Example
from kbrr.tagging.english import content_words, usual_tag
from kbrr.text.copying import lifted_stretches, places_in, plain_words, repeated_places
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
_WORDS_OF_A_PASTE, _WORDS_OF_AN_ECHO, _WORDS_OF_A_QUOTATION, _FEWEST_WORDS = 6, 5, 5, 3
_SHARE_THAT_AN_ANSWER_MAY_QUOTE, _SHARE_THAT_TALK_MAY_QUOTE = 0.92, 0.7
_WORTH_OF_A_PASTE, _WORTH_OF_AN_EXTRACT = 0.05, 0.55
_SHORT_ANSWER, _LONG_ANSWER = 10, 25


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
                own_words=_own_words(example, text),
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


def _own_words(example: Example, text: str) -> float:
    """People object only to a reply that is all paste. Courtesies and lead-ins around one do not disguise it."""
    words = plain_words(text)
    fewest = max(_FEWEST_WORDS, min(_WORDS_OF_A_PASTE, len(words)))
    pasted = places_in(lifted_stretches(words, example.knowledge_text, fewest))
    if not pasted:
        return 1.0
    content, inside = {term.text for term in terms_in(text)}, range(min(pasted), max(pasted) + 1)
    counted = [place for place, word in enumerate(words) if word in content and (place in inside or _is_a_noun(word))]
    is_pasted = [place in pasted for place in counted]
    share = fmean(is_pasted) if is_pasted else len(pasted) / len(words)
    if not dialogue_of(example.context).expects_an_answer:
        worth = ramp(share, 1, _SHARE_THAT_TALK_MAY_QUOTE) * (1 - _share_in_whole_sentences(example, text)) ** 2
        return _WORTH_OF_A_PASTE + (1 - _WORTH_OF_A_PASTE) * worth
    # An answer may be pieced together from the knowledge, and one short sentence of it can be the plain answer.
    quoted = _share_word_for_word(example, words)
    is_a_long_quotation = ramp(quoted, _SHARE_THAT_AN_ANSWER_MAY_QUOTE, 1) * ramp(
        len(words), _SHORT_ANSWER, _LONG_ANSWER
    )
    least = _WORTH_OF_AN_EXTRACT - is_a_long_quotation * (_WORTH_OF_AN_EXTRACT - _WORTH_OF_A_PASTE)
    worth = least + (1 - least) * ramp(share, 1, _SHARE_THAT_AN_ANSWER_MAY_QUOTE)
    return min(worth, 1 - (1 - _WORTH_OF_AN_EXTRACT) * _share_in_whole_sentences(example, text))


def _share_word_for_word(example: Example, words: Sequence[str]) -> float:
    known = f" {' '.join(plain_words(example.knowledge_text))} "
    starts = range(len(words) - _WORDS_OF_A_QUOTATION + 1)
    found = [start for start in starts if f" {' '.join(words[start : start + _WORDS_OF_A_QUOTATION])} " in known]
    return len({place for start in found for place in range(start, start + _WORDS_OF_A_QUOTATION)}) / len(words)


def _share_in_loops(words: Sequence[str]) -> float:
    """A long text repeats a few phrases of its own accord."""
    if not words:
        return 1.0
    return ramp(len(repeated_places(words)) / len(words), _REPEATS_OF_A_LONG_TEXT * ramp(len(words), 0, _LONG_TEXT), 1)


def _is_not_a_list(text: str) -> float:
    return ramp(len(regex.findall(r"[,;] ", text)) / (len(text.split()) + 1), _COMMAS_OF_A_LIST, _COMMAS_OF_PROSE)


def _is_a_noun(word: str) -> bool:
    return (usual_tag(word) or "NN").startswith("NN")


def _has_grammar(words: Sequence[str]) -> float:
    """A list of keywords can look ordinary to a small model, but has none of the little words that join a sentence."""
    joining = len(words) - len(content_words(" ".join(words)))
    return ramp((joining + _JOINING_WORDS_GRANTED) / max(1, len(words)), _KEYWORDS_ONLY, _PLAINLY_PROSE)


def _share_in_whole_sentences(example: Example, text: str) -> float:
    """Of the reply's words, those in sentences that stand in the knowledge word for word."""
    known = f" {' '.join(plain_words(example.knowledge_text))} "
    said = list(map(plain_words, sentences(text)))
    quoted = [words for words in said if len(words) >= _WORDS_OF_A_PASTE and f" {' '.join(words)} " in known]
    return sum(map(len, quoted)) / sum(map(len, said))


def _no_echo(example: Example, words: Sequence[str]) -> float:
    unechoed = 1 - len(_echoed(example, words)) / max(1, len(words))
    return unechoed if dialogue_of(example.context).expects_an_answer else unechoed**2


def _echoed(example: Example, words: Sequence[str]) -> set[int]:
    """An answer may take up the words of its question, short of asking it again, and those of earlier answers."""
    turns = example.context if dialogue_of(example.context).is_small_talk else example.context[-1:]
    places: set[int] = set()
    for sentence in (sentence for turn in turns for sentence in sentences(as_written(turn))):
        fewest = max(_FEWEST_WORDS, min(_WORDS_OF_AN_ECHO, len(plain_words(sentence))))
        stretches = lifted_stretches(words, sentence, fewest)
        if is_question(sentence):
            stretches = [stretch for stretch in stretches if stretch.source_first == 0]
        places |= places_in(stretches)
    return places
