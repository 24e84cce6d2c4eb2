"""Finds Japanese entities with spaCy's Sudachi tokenizer, whose dictionary also knows variants and synonyms."""

import functools
import unicodedata
from collections.abc import Iterator
from typing import Any

import regex

from kbrr.data.segments import pieces_of
from kbrr.errors import InputError
from kbrr.records import Example
from kbrr.tagging.chunks import Chunk, Word, listed
from kbrr.text.sentences import sentence_spans

_FORMULA = regex.compile(
    r"(?:どうも)?(?:ありがとう|有難う|有り難う)(?:(?:ござ|御座)いま(?:す|した))?"
    r"|(?:よろしく|宜しく)(?:(?:お願い|おねがい)(?:いた|致)?します)?"
    r"|こんにち[はわ]|こんばん[はわ]|おはよう(?:ございます)?|(?:はじ|初)めまして|こちらこそ|さようなら|すみません"
    r"|^(?:はい|いいえ|いえ|ええ|なるほど)"
)
_FRAMING = listed(
    "紹介 すすめ おすすめ お勧め お薦め お付き合い 勧め 薦め 推薦 御覧 存知 存じ 思う 今回 "
    "今日 本日 付き合い 付き合う 分かる 知る 機会 続き 粗筋 ネタバレ 以上 以下 説明"
)
_FRAMING_IN_INTRODUCTIONS = frozenset({"映画", "作品", "見る"})
_INTRODUCTION = regex.compile("紹介|すすめ|ススメ|お[勧薦]め|推薦|ください|下さい|ことは?[がは]?あり|[ぜ是][ひ非]")
_LIGHT_VERBS = listed("為る 有る 居る 成る 出来る 致す 下さる 頂く 御座る 無い 仕舞う 見做す なさる")
_FORMAL_NOUNS = listed(
    "こと もの とき ところ 共 とも 後 実 皆 みんな 自ら 以外 せい 事 物 の 様 所 為 "
    "自分 方 訳 筈 内 侭 そう よう ため うち 際 度"
)
_COMPOUND_PARTICLES = {("言う", "と"), *((verb, "に") for verb in ("つく", "因る", "よる", "対する", "おく", "つれる"))}
_TYPE_WORDS = {
    "title": "タイトル",
    "year": "製作、公開",
    "director": "監督",
    "cast": "キャスト、出演、出る",
    "genre": "ジャンル",
}
_DEGREE = listed("迚も 凄く 可成 大変 非常 結構 一寸 とても かなり")
# A verb; or a compound noun after any adjective; or an adjective alone. See `_kind` for the letters.
_ENTITY = regex.compile(r"P?V+|(?:D?(?:J|[NA]S?な))?(?:P*(?:[NK]|A(?=[NKS]))S*|(?<=K)・(?=K))+|D?P?[JA]S?")


@functools.lru_cache(maxsize=2048)
def content_words(text: str) -> list[Word]:
    return [word for chunk in chunks_of(text) for word in chunk.words]


def knowledge_words(example: Example) -> list[Word]:
    """A bare name or year is told with words such as 監督 or 公開, which its type supplies."""
    implied = [_TYPE_WORDS[kind] for kind, _ in pieces_of(example) if kind in _TYPE_WORDS]
    return content_words("。".join([*example.knowledge.values(), *implied]))


def chunks_of(text: str) -> list[Chunk]:
    spans = sentence_spans(text)
    return [chunk for number, span in enumerate(spans) for chunk in _sentence_chunks(text, *span, number)]


def _sentence_chunks(text: str, start: int, end: int, number: int) -> Iterator[Chunk]:
    sentence = text[start:end]
    formulas = [match.span() for match in _FORMULA.finditer(sentence)]
    morphemes = list(_tokenizer().tokenize(sentence[:10_000]))
    kinds = "".join(
        " " if any(first <= morpheme.begin() < last for first, last in formulas) else _kind(morpheme, previous)
        for morpheme, previous in zip(morphemes, [None, *morphemes], strict=False)
    )
    framing = _FRAMING | _FRAMING_IN_INTRODUCTIONS if _INTRODUCTION.search(sentence) else _FRAMING
    chunks = [Chunk(start + first, start + last, number, (), is_formula=True) for first, last in formulas]
    for match in _ENTITY.finditer(kinds):
        matched = morphemes[match.start() : match.end()]
        content = [morpheme for morpheme, kind in zip(matched, match[0], strict=True) if kind in "NKVJA"]
        is_framing = (
            content[-1].normalized_form().removeprefix("御") in framing or content[-1].normalized_form() in framing
        )
        words = tuple(map(_word, content))
        chunks.append(
            Chunk(start + matched[0].begin(), start + matched[-1].end(), number, words, is_framing=is_framing)
        )
    yield from sorted(chunks, key=lambda chunk: chunk.start)


def _kind(morpheme: Any, previous: Any) -> str:
    """N noun, K noun in katakana, P prefix, S suffix, V verb, J adjective, A na-adjective, D degree adverb."""
    tag, detail, *_ = morpheme.part_of_speech()
    form, surface = morpheme.normalized_form(), morpheme.surface()
    before = "" if previous is None else previous.surface()
    if surface == "・" or (surface == "な" and tag == "助動詞"):
        return surface
    if form in _LIGHT_VERBS or (form in _FORMAL_NOUNS and tag != "接尾辞"):
        return " "
    if tag == "動詞":
        is_helper = detail == "非自立可能" and before in ("て", "で") and previous.part_of_speech()[1] == "接続助詞"
        is_particle = (form, before) in _COMPOUND_PARTICLES and not surface.startswith("言")
        return " " if is_helper or is_particle else "V"
    if tag == "名詞":
        return "K" if regex.fullmatch(r"[\p{Katakana}ー]+", surface) else "N"
    if tag == "副詞":
        return "D" if form in _DEGREE else " "
    is_noun_suffix = tag == "接尾辞" and detail in ("名詞的", "形状詞的")
    return "S" if is_noun_suffix else {"形容詞": "J", "形状詞": "A", "接頭辞": "P"}.get(tag, " ")


def _word(morpheme: Any) -> Word:
    """Its normalised form unites inflections, scripts, widths and ways of writing a number."""
    surface = unicodedata.normalize("NFKC", morpheme.surface()).lower()
    senses = (f"sense {group}" for group in morpheme.synonym_group_ids())
    is_distinctive = morpheme.part_of_speech()[1] in ("固有名詞", "数詞")
    return Word(surface, frozenset({surface, morpheme.normalized_form().lower(), *senses}), is_distinctive)


@functools.cache
def _tokenizer() -> Any:
    import spacy

    try:
        nlp: Any = spacy.blank("ja", config={"nlp": {"tokenizer": {"split_mode": "A"}}})
    except ImportError as error:
        raise InputError(
            "Tagging Japanese needs SudachiPy", "Install kbrr's `ja` extra: pip install '.[ja]' in its checkout."
        ) from error
    return nlp.tokenizer.tokenizer  # spaCy's tokens drop the synonym groups.
