"""Words and stems in any script."""

import functools
import itertools
import unicodedata
from collections.abc import Callable

import regex

from kbrr.errors import InputError
from kbrr.text.language import UNSPACED_LANGUAGES, UNSPACED_SCRIPTS

_WORD = regex.compile(
    rf"(?V1)[[{UNSPACED_SCRIPTS}]&&\p{{L}}]\p{{M}}*"
    rf"|[[\p{{L}}\p{{N}}]--[{UNSPACED_SCRIPTS}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]*"
)
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")


def normalised(text: str) -> str:
    """NFC, with one kind of line ending, so that how a file was saved changes no score."""
    text = unicodedata.normalize("NFC", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def words(text: str, language: str = "en") -> list[str]:
    """Lower-cased runs of letters and digits. Unspaced scripts give one per character, except Japanese."""
    text = text.lower()
    if language == "ja":
        return [token for token in bleu_tokens(text, "ja") if _LETTER_OR_DIGIT.search(token)]
    return text.translate(_ASCII_GAPS).split() if text.isascii() else _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def word_count(text: str, language: str) -> int:
    return len(words(text, language) if language in UNSPACED_LANGUAGES else text.split())


def word_tokenizer_name(language: str) -> str:
    return bleu_tokenizer_name("ja") if language == "ja" else "words"


def bleu_tokens(text: str, language: str) -> list[str]:
    """Tokens as sacrebleu makes them for the language, with case and punctuation kept."""
    if bleu_tokenizer_name(language) == "13a" and "-\n" not in text and "<skipped>" not in text:
        # 13a looks across a space only in those two cases, and most words have been seen before.
        return list(itertools.chain.from_iterable(map(_tokens_of_word, text.split())))
    return _bleu_tokenizer(language)(text.rstrip()).split()


@functools.lru_cache(maxsize=500_000)
def _tokens_of_word(word: str) -> list[str]:
    return _bleu_tokenizer("en")(word).split()


@functools.cache
def bleu_tokenizer_name(language: str) -> str:
    return _bleu_tokenizer(language).signature()  # type: ignore[attr-defined]


@functools.cache
def _bleu_tokenizer(language: str) -> Callable[[str], str]:
    from sacrebleu import BLEU

    name = {"ja": "ja-mecab", "zh": "zh"}.get(language, "char" if language in UNSPACED_LANGUAGES else "13a")
    try:
        return BLEU(tokenize=name).tokenizer
    except RuntimeError as error:
        raise InputError(
            "Japanese needs its own tokenizer", "Install kbrr's `ja` extra: pip install '.[ja]' in its checkout."
        ) from error


@functools.lru_cache(maxsize=500_000)
def stem(word: str) -> str:
    return _porter()(word)


@functools.cache
def _porter() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer().stem
