"""Tells the language of a set of texts, which decides their tokenizer, stemmer and default models."""

from collections.abc import Iterable

import regex

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_LANGUAGES = ("ja", "zh", "th", "lo", "km", "my")
_SCRIPT_LANGUAGES = {"Thai": "th", "Lao": "lo", "Khmer": "km", "Myanmar": "my", "Han": "zh"}
_CHARACTERS_READ = 200_000
_WITHOUT_ASCII = dict.fromkeys(range(128))
_LETTERS_TO_TELL_LATIN_LANGUAGES = 80
_WORDS_TO_TELL_ONE = 8
_ENGLISH_WORDS = frozenset(
    {"the", "and", "with", "very", "for", "were", "this", "good", "nice", "stay", "room", "staff"}
)
_ENGLISH_FUNCTION_WORDS = frozenset("the and of to is are was you we it that with for this have has not in a".split())
# Of languages that are often written in plain ASCII. None is a common English word.
_OTHER_FUNCTION_WORDS = frozenset(
    "und der das ist nicht wir sehr ein eine mit sie auf zu het een niet wij zijn voor ook uw wel le les une est "
    "nous vous avec pour que el los las una muy para por del es che il della sono molto uma muito yang dengan untuk "
    "tidak kami anda ini itu och att ikke er og ang mga ng".split()
)
_FUNCTION_WORDS_TO_TELL = 3


def detect_language(texts: Iterable[str]) -> str:
    """An ISO 639-1 code. Text that is too short to tell counts as English."""
    distinct = sorted(set(texts))
    step = sum(map(len, distinct)) // _CHARACTERS_READ + 1
    text = " ".join(distinct[::step])[: 2 * _CHARACTERS_READ]
    if _has_foreign_function_words(text) and 2 * _count(r"\p{Latin}", text) >= _count(r"\p{L}", text):
        return identify(text)
    if not regex.search(r"\p{L}", text.translate(_WITHOUT_ASCII)):
        return "en"
    letters, latin = _count(r"\p{L}", text), _count(r"\p{Latin}", text)
    # A character of these scripts says about as much as three Latin letters.
    if 3 * _count(f"[{UNSPACED_SCRIPTS}]", text) > latin:
        if 20 * _count(r"[\p{Hiragana}\p{Katakana}]", text) > _count(r"\p{Han}", text):
            return "ja"
        return _SCRIPT_LANGUAGES[max(_SCRIPT_LANGUAGES, key=lambda script: _count(rf"\p{{{script}}}", text))]
    is_latin = 2 * latin >= letters
    if is_latin and (letters < _LETTERS_TO_TELL_LATIN_LANGUAGES or letters == _count("[A-Za-z]", text)):
        return "en"
    return identify(text)


def language_of_one(text: str) -> str:
    """The language of a single review. A few words in Latin letters are too little to tell, and count as English."""
    found = text.lower().split()
    is_latin = text.isascii() or 2 * _count(r"\p{Latin}", text) >= _count(r"\p{L}", text)
    if is_latin and (len(found) < _WORDS_TO_TELL_ONE or len(_ENGLISH_WORDS.intersection(found)) > 1):
        return "en"
    return identify(text)


def is_plainly_not_english(text: str) -> bool:
    """For one reply, where a few foreign names or a doubtful guess must not count."""
    if not text.isascii() and 2 * _count(r"\p{Latin}", text) < _count(r"\p{L}", text):
        return True
    return _has_foreign_function_words(text) and identify(text) != "en"


def _has_foreign_function_words(text: str) -> bool:
    found = text.lower().split()
    if len(_OTHER_FUNCTION_WORDS.intersection(found)) < _FUNCTION_WORDS_TO_TELL:
        return False
    return sum(word in _OTHER_FUNCTION_WORDS for word in found) > sum(word in _ENGLISH_FUNCTION_WORDS for word in found)


def identify(text: str) -> str:
    import py3langid

    language = py3langid.classify(text)[0]
    return "en" if language == "pcm" else language  # Terse English is taken for Nigerian Pidgin.


def _count(pattern: str, text: str) -> int:
    return len(regex.findall(pattern, text))
