"""Finds English entities, from spaCy's tokens and a part-of-speech lexicon. It needs no download."""

import functools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import regex

from kbrr.records import Example
from kbrr.tagging.chunks import Chunk, Word, listed
from kbrr.text.language import identify
from kbrr.text.sentences import sentence_spans
from kbrr.text.words import stem

_FORMULA = regex.compile(
    r"(?i)\b(?:hello|hi|hey|yes|yeah|yea|yep|yup|nope|wow|whoa|lol|(?:ha){2,}h?|ha|oh|ah|hm+|ok|okay|thanks|thank you"
    r"|bye|goodbye|no way|same to you|take care|good (?:morning|afternoon|evening)|(?:so )?true(?= *[.!,])"
    r"|(?:nice|great|good|fun) (?:chat|chatting|talking))\b"
    r"|(?<=^|[.!?,] *)(?:no|well|right|sure|correct|exactly|indeed|agreed|really)(?= *(?:[,.!?]|$))"
    r"|<(?:GREETING|SALUTATION)>|^dear\b[^,!\n]{0,30}"
)
_FRAMING = listed(
    "know knew think thought believe guess wonder bet agree hear heard remember understand idea mean suppose imagine "
    "say said tell told mention report indicate describe call consider regard find found review reviewer guest "
    "customer patron diner opinion book reservation question help chat talk sure fact information feedback"
)
_FRAMING_IN_OFFERS = listed("like need want make table interested hotel restaurant place")
_OFFER = regex.compile(r"(?i)\b(?:would you|anything else|do you (?:want|need)|can i|shall i|should i|will that)\b.*\?")
_AUXILIARIES = listed(
    "be am is are was were been being 's 're 'm 've 'd 'll have has had having "
    "do does did doing done ca wo nt n't m s ve"
)
_NO_ENTITY = listed(
    "some many most more much lot lots few several other others such own same something anything nothing everything "
    "someone anyone everyone somebody anybody everybody nobody one ones else bit enough according less least none im"
)
_DEGREE = listed("very really so pretty quite too extremely super incredibly")
_BEFORE_A_VERB = listed("i you we they he she who n't nt not do does did never")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())} | {
    **{"seventeen": "17", "eighteen": "18", "nineteen": "19", "twenty": "20", "thirty": "30", "forty": "40"},
    **{"fifty": "50", "sixty": "60", "seventy": "70", "eighty": "80", "ninety": "90", "hundred": "100"},
    **{"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5", "twice": "2", "dozen": "12"},
}
_IRREGULAR = dict(
    pair.split(":")
    for pair in listed(
        "went:go gone:go made:make won:win wrote:write written:write ate:eat eaten:eat took:take taken:take gave:give "
        "given:give built:build bought:buy sold:sell began:begin begun:begin ran:run saw:see seen:see came:come "
        "became:become paid:pay held:hold kept:keep lost:lose met:meet grew:grow grown:grow flew:fly sang:sing "
        "sung:sing spoke:speak spoken:speak slept:sleep taught:teach threw:throw thrown:throw wore:wear worn:wear "
        "got:get "
        "children:child men:man women:woman feet:foot teeth:tooth mice:mouse people:person better:good best:good"
    )
)
# One character for one, so that offsets hold.
_NARROW = {ord("’"): ord("'")} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_WORDS_TO_TELL_A_LANGUAGE = 2
_FRAMING_STEMS, _OFFER_STEMS = (frozenset(map(stem, words)) for words in (_FRAMING, _FRAMING_IN_OFFERS))


class _Token(NamedTuple):
    start: int
    end: int
    text: str
    kind: str
    """N noun or number, J adjective, V verb, D degree adverb, or "" for a word that is in no entity."""


def number_form(word: str) -> str | None:
    """A number's digits, whether it is spelt out, an ordinal, or in full width."""
    word = unicodedata.normalize("NFKC", word).lower()
    digits = regex.fullmatch(r"(\d[\d,]*(?:\.\d+)?)(?:st|nd|rd|th|'?s)?", word)
    return digits[1].replace(",", "") if digits else _NUMBERS.get(word)


def words_of(text: str) -> list[Word]:
    found = regex.findall(r"\d[\d,.]*\d\p{L}*|[\p{L}\p{N}]+", unicodedata.normalize("NFKC", text))
    return [_word(match) for match in found]


@functools.lru_cache(maxsize=2048)
def content_words(text: str) -> list[Word]:
    function_words = _nlp().Defaults.stop_words - _NUMBERS.keys() - {"top", "name", "show", "make", "made", "full"}
    return [word for word in words_of(text) if word.text not in function_words and word.text not in _AUXILIARIES]


def is_foreign(text: str) -> bool:
    """Whether most of its words are not English. Latin words with a capital are passed over, as possible names."""
    found = [
        word
        for word in regex.findall(r"\p{Latin}{2,}|[^\P{L}\p{Latin}]", text)
        if not (word.isascii() and word[0].isupper())
    ]
    unknown = sum(word.lower() not in _lexicon() for word in found)
    return unknown >= _WORDS_TO_TELL_A_LANGUAGE and 2 * unknown > len(found) and identify(text) != "en"


def tagged_words(sentence: str) -> list[tuple[int, int, str]]:
    """The start, end and commonest Penn Treebank tag of each word and mark."""
    found = regex.finditer(r"(?i)\w+?(?=n't\b)|n't\b|'(?:s|re|m|ve|ll|d)\b|\w+(?:[-.,:]\w+)*|\S", sentence)
    return [(*match.span(), _tag(match.group(), is_first=place == 0)) for place, match in enumerate(found)]


def usual_tag(word: str) -> str | None:
    """None for a word that the lexicon lacks."""
    return _lexicon().get(word)


def knowledge_words(example: Example) -> list[Word]:
    return content_words(example.knowledge_text)


def chunks_of(text: str) -> list[Chunk]:
    chunks = []
    for number, (start, end) in enumerate(sentence_spans(text)):
        sentence = text[start:end]
        formulas = [match.span() for match in _FORMULA.finditer(sentence)]
        chunks += [Chunk(start + first, start + last, number, (), is_formula=True) for first, last in formulas]
        framing = _FRAMING_STEMS | _OFFER_STEMS if _OFFER.search(sentence) else _FRAMING_STEMS
        for phrase in _phrases(list(_tokens(sentence, formulas))):
            if any(first < phrase[-1].end and phrase[0].start < last for first, last in formulas):
                continue  # A formula that a hyphen joined to another word.
            phrase_words = tuple(word for token in phrase if token.kind != "D" for word in words_of(token.text))
            is_framing = stem(phrase[-1].text.lower()) in framing
            chunks.append(
                Chunk(
                    start + phrase[0].start,
                    start + phrase[-1].end,
                    number,
                    phrase_words,
                    is_framing=is_framing,
                    is_thing=phrase[-1].kind == "N",
                )
            )
    return sorted(chunks, key=lambda chunk: chunk.start)


def _word(text: str) -> Word:
    lower, number = text.lower(), number_form(text)
    form = number or stem(_IRREGULAR.get(lower, lower))
    return Word(
        lower, frozenset({form}), bool(number and lower != "one") or (text[0].isupper() and lower not in _lexicon())
    )


def _tokens(sentence: str, formulas: Sequence[tuple[int, int]]) -> Iterator[_Token]:
    tokens = [token for token in _nlp()(sentence.translate(_NARROW)) if not token.is_space]
    tags = [_tag(token.text, is_first=place == 0) for place, token in enumerate(tokens)]
    for place, token in enumerate(tokens):
        before = next(
            (n for n in range(place - 1, -1, -1) if tags[n] != "RB" or tokens[n].lower_ in _BEFORE_A_VERB), None
        )
        previous = ("", "") if before is None else (tokens[before].lower_, tags[before])
        kind = _kind(token.lower_, tags[place], previous, tags[place + 1] if place + 1 < len(tags) else "")
        is_formula = any(first < token.idx + len(token) and token.idx < last for first, last in formulas)
        yield _Token(token.idx, token.idx + len(token), token.text, "" if is_formula else kind)


def _tag(text: str, is_first: bool) -> str:
    """The word's commonest Penn Treebank tag."""
    if not regex.search(r"[\p{L}\p{N}%$€£]", text):
        return "."
    lexicon, lower = _lexicon(), text.lower()
    spellings = (lower, text) if is_first or text.isupper() or lower in _nlp().Defaults.stop_words else (text, lower)
    tag = next((lexicon[spelling] for spelling in spellings if spelling in lexicon), "NN")
    if tag in ("$", "LS", "SYM") or text[0].isdigit():
        return "CD"
    return "PRP" if lower == "i" else tag


def _kind(word: str, tag: str, previous: tuple[str, str], following: str) -> str:
    if word in _AUXILIARIES or (word in _NO_ENTITY and not (word == "one" and following.startswith(("NN", "JJ")))):
        return ""
    if word in _DEGREE:
        return "D"
    previous_word, previous_tag = previous
    expects_a_verb = previous_word in _BEFORE_A_VERB or previous_tag == "MD"
    if word == "like":
        return "V" if expects_a_verb else ""
    if tag in ("NN", "NNS") and expects_a_verb:
        return "V"
    if tag.startswith("VB"):
        is_in_a_noun_phrase = previous_tag in ("PRP$", "POS", "JJ", "JJS") or previous_word in ("a", "an", "the")
        if not is_in_a_noun_phrase:
            return "V"
        return "J" if tag in ("VBN", "VBD") else "N"
    if tag.startswith(("NN", "CD", "FW")):
        return "N"
    return "J" if tag.startswith("JJ") else ""


def _phrases(tokens: Sequence[_Token]) -> Iterator[Sequence[_Token]]:
    """A verb alone, or adjectives and nouns that end in their head. Hyphenated words are one."""
    joined: list[_Token] = []
    for token in tokens:
        if len(joined) > 1 and joined[-1].text == "-" and joined[-2].end + 1 == token.start and token.text[0].isalnum():
            first = joined[-2]
            joined[-2:] = [
                _Token(first.start, token.end, f"{first.text}-{token.text}", "N" if token.kind == "N" else "J")
            ]
        else:
            joined.append(token)
    kinds = "".join(token.kind or " " for token in joined)
    return (joined[match.start() : match.end()] for match in regex.finditer(r"V|(?:D*J|N)*N|D*J+", kinds))


@functools.cache
def _nlp() -> Any:
    import spacy

    return spacy.blank("en")


@functools.cache
def _lexicon() -> dict[str, str]:
    from textblob.en import lexicon

    lexicon.load()
    return dict(lexicon.items())
