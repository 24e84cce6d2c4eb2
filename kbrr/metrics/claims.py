"""Finds the sentences of an English response that claim something, and the knowledge that could support each."""

import functools

import regex

from kbrr.data.masking.frame import frame_spans
from kbrr.tagging.english import chunks_of, content_words, number_form, words_of
from kbrr.text.sentences import sentences

_WINDOW_WORDS, _SENTENCES_JOINED = 80, 3
_QUESTION = regex.compile(
    r"(?i)[?？][\s!\"')]*$"
    r"|^(?:do|does|did|have|has|is|are|can|could|would|will|what|how|why) (?:\w+ )?(?:you|i)\b[^.!]*$"
)
_COURTESY = regex.compile(
    r"(?i)^(?:(?:and|so|once again|again|many|well|oh|ok|yes),? )*"
    r"(?:thanks?\b|(?:i|we)(?: [\w']+){0,2}? (?:hope|look(?:ing)? forward|thank|appreciate|apologi[sz]e|wish)\b"
    r"|hope\b|looking forward|(?:please )?(?:let (?:me|us) know|feel free|do not hesitate)|you(?:'re| are) welcome"
    r"|(?:have|enjoy) (?:a|your)\b|see you"
    r"|(?:it was |it's been )?(?:nice|great|good|a pleasure) (?:to )?(?:talk|chat|meet))"
)


def claims_in(response: str) -> list[str]:
    """Greetings, sign-offs, courtesies and questions claim nothing."""
    for start, end, _ in reversed(frame_spans(response)):
        response = response[:start] + response[end:]
    return [
        sentence
        for sentence in sentences(regex.sub("<(?:GREETING|SALUTATION)>", " ", response))
        if not (_QUESTION.search(sentence) or _COURTESY.match(sentence))
        and any(not (chunk.is_formula or chunk.is_framing) for chunk in chunks_of(sentence))
    ]


def premises_for(claim: str, knowledge: str) -> list[str]:
    """Two windows: the sentence that shares most words with the claim, and the best few together.

    A small model loses sight of a fact among unrelated sentences, so long knowledge is never given whole.
    """
    pieces, wanted = _pieces(knowledge), _forms(claim)
    shared = [len(wanted & forms) for _, forms in pieces]
    best, *others = sorted(range(len(pieces)), key=lambda place: -shared[place])[:_SENTENCES_JOINED]
    if len(knowledge.split()) <= _WINDOW_WORDS:
        wider = list(range(len(pieces)))
    else:
        # With no other relevant sentence, the one before may say who "she" or "it" is.
        wider = sorted({best, *([place for place in others if shared[place]] or [max(0, best - 1)])})
    return list(dict.fromkeys([pieces[best][0], " ".join(pieces[place][0] for place in wider)]))


def has_a_new_number(claim: str, knowledge: str) -> bool:
    """Small NLI models often let a changed figure pass."""
    known = {number_form(word.text) for word in words_of(knowledge)}
    return any(word.text[0].isdigit() and number_form(word.text) not in {*known, None} for word in words_of(claim))


def _forms(text: str) -> frozenset[str]:
    return frozenset(form for word in content_words(text) for form in word.forms)


@functools.lru_cache(maxsize=1024)
def _pieces(knowledge: str) -> list[tuple[str, frozenset[str]]]:
    """Sentences. One that is longer than a window, such as a list of amenities, is cut into several."""
    texts = [
        " ".join(words[start : start + _WINDOW_WORDS])
        for words in map(str.split, sentences(knowledge))
        for start in range(0, len(words), _WINDOW_WORDS)
    ]
    return [(text, _forms(text)) for text in texts]
