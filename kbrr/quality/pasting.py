"""What a reply is still worth when it is lifted from the knowledge."""

from collections.abc import Sequence
from statistics import fmean

from kbrr.claims.terms import terms_in
from kbrr.quality.dialogue import dialogue_of
from kbrr.quality.weights import ramp
from kbrr.records import Example
from kbrr.tagging.english import usual_tag
from kbrr.text.copying import lifted_stretches, matches_needed, places_in, plain_words, quoted_places
from kbrr.text.sentences import sentences

_WORDS_OF_A_PASTE, _WORDS_OF_A_QUOTATION = 6, 5
_SHARE_THAT_AN_ANSWER_MAY_QUOTE, _SHARE_THAT_TALK_MAY_QUOTE = 0.92, 0.7
_WORTH_OF_A_PASTE, _WORTH_OF_AN_EXTRACT = 0.05, 0.55
_SHORT_ANSWER, _LONG_ANSWER = 10, 25


def own_words(example: Example, text: str) -> float:
    """People object only to a reply that is all paste. Courtesies and lead-ins around one do not disguise it."""
    words = plain_words(text)
    fewest = matches_needed(_WORDS_OF_A_PASTE, len(words))
    pasted = places_in(lifted_stretches(words, example.knowledge_text, fewest))
    if not pasted:
        return 1.0
    content = {term.text for term in terms_in(text)}
    body = set(range(min(pasted), max(pasted) + 1))
    body |= {place for place, word in enumerate(words) if word in content and _is_a_noun(word)}
    is_pasted = [place in pasted for place in body if words[place] in content]
    share = fmean(is_pasted) if is_pasted else len(pasted) / len(words)
    in_whole_sentences = _share_in_whole_sentences(example, text)
    if not dialogue_of(example.context).expects_an_answer:
        worth = ramp(share, 1, _SHARE_THAT_TALK_MAY_QUOTE) * (1 - in_whole_sentences) ** 2
        return _WORTH_OF_A_PASTE + (1 - _WORTH_OF_A_PASTE) * worth
    least = _worth_of_a_lifted_answer(words, body, example.knowledge_text)
    worth = least + (1 - least) * ramp(share, 1, _SHARE_THAT_AN_ANSWER_MAY_QUOTE)
    return min(worth, 1 - (1 - _WORTH_OF_AN_EXTRACT) * in_whole_sentences)


def _worth_of_a_lifted_answer(words: Sequence[str], body: set[int], knowledge: str) -> float:
    """An answer may be pieced together from the knowledge, and one short sentence of it can be the plain answer."""
    quoted = body & quoted_places(words, knowledge, _WORDS_OF_A_QUOTATION)
    is_a_quotation = ramp(len(quoted) / len(body), _SHARE_THAT_AN_ANSWER_MAY_QUOTE, 1)
    is_long = ramp(len(body), _SHORT_ANSWER, _LONG_ANSWER)
    return _WORTH_OF_AN_EXTRACT - is_a_quotation * is_long * (_WORTH_OF_AN_EXTRACT - _WORTH_OF_A_PASTE)


def _is_a_noun(word: str) -> bool:
    return (usual_tag(word) or "NN").startswith("NN")


def _share_in_whole_sentences(example: Example, text: str) -> float:
    """Of the reply's words, those in sentences that stand in the knowledge word for word."""
    known = f" {' '.join(plain_words(example.knowledge_text))} "
    said = list(map(plain_words, sentences(text)))
    quoted = [words for words in said if len(words) >= _WORDS_OF_A_PASTE and f" {' '.join(words)} " in known]
    return sum(map(len, quoted)) / sum(map(len, said))
