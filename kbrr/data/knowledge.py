"""Reads knowledge of any shape: a text, passages, named sections, or a record."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kbrr.data.reading.cells import is_not_available, structured
from kbrr.data.reading.columns import folded
from kbrr.data.reading.rows import Row, is_absent
from kbrr.records import Passage

_TEXT_KEYS = (
    *("pagecontent", "text", "content", "contents", "passage", "passagetext", "paragraphtext", "chunk", "chunktext"),
    *("snippet", "body", "sentences", "document"),
)
_ID_KEYS = ("id", "docid", "documentid", "passageid", "chunkid")
_METADATA_KEYS = (
    *_ID_KEYS,
    "title",
    "metadata",
    "meta",
    "url",
    "source",
    "score",
    "rank",
    "page",
    "type",
    "isselected",
)
_WRAPPER_KEYS = ("kwargs", "node", "source", "payload")
"""Where LangChain, LlamaIndex, Elasticsearch and Qdrant put the passage itself."""
_SECTION_NAMES = ("knowledge", "amenities", "description", "reviews", "faqs", "snippets", "facts", "documents")
_BARE_VALUE = re.compile(r"(?i)yes|no|true|false|none|null|[-+$€£]?[\d.,:/%-]+")
_WORDS_OF_PROSE = 4


class Knowledge(NamedTuple):
    sections: dict[str, str]
    passages: tuple[Passage, ...] = ()


def read_knowledge(row: Row, value: Any, as_record: bool) -> Knowledge:
    """`as_record` says whether the keys of an object count as words, or only name its sections."""
    value = _unwrapped(structured(row, value))
    if not isinstance(value, dict | list | tuple):
        return Knowledge({"knowledge": _text(row, value)})
    if not isinstance(value, dict) or _is_passage(value):
        passages = _numbered(_passages(row, value))
        return Knowledge({"knowledge": " ".join(map(full_text, passages))}, passages)
    if as_record:
        fields = {str(key): list(_fields(row, inner, (str(key),))) for key, inner in value.items()}
        sections = {key: "\n".join(field.text for field in section_fields) for key, section_fields in fields.items()}
        return Knowledge(sections, tuple(field for section_fields in fields.values() for field in section_fields))
    parts = {str(name): list(_passages(row, structured(row, inner))) for name, inner in value.items()}
    sections = {name: " ".join(map(full_text, passages)) for name, passages in parts.items()}
    if all(len(passages) <= 1 for passages in parts.values()):
        return Knowledge(sections)
    named = (
        passage._replace(id=f"{name}.{passage.id}")
        for name, passages in parts.items()
        for passage in _numbered(passages)
    )
    return Knowledge(sections, tuple(named))


def is_record(row: Row, value: Any) -> bool:
    """Whether this is an object whose values need their keys: "parking: no", and not a section of prose."""
    value = _unwrapped(structured(row, value))
    if not isinstance(value, dict) or not value or _is_passage(value):
        return False
    if all(folded(str(name)).rstrip("0123456789") in _SECTION_NAMES for name in value) and _are_texts(value.values()):
        return False
    present = [inner for inner in value.values() if not is_absent(inner)]
    if not _are_texts(present) or any(
        isinstance(inner, str) and _BARE_VALUE.fullmatch(inner.strip()) for inner in present
    ):
        return True
    return bool(present) and not any(_is_prose(inner) for inner in present)


def full_text(passage: Passage) -> str:
    return f"{passage.title}\n{passage.text}" if passage.title else passage.text


def _are_texts(values: Iterable[Any]) -> bool:
    def is_text(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_text, value))
        return isinstance(value, str) or is_absent(value) or (isinstance(value, dict) and bool(_text_key(value)))

    return all(map(is_text, values))


def _is_prose(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_prose, value))
    return (
        not isinstance(value, str) or len(value.split()) >= _WORDS_OF_PROSE or (len(value) > 20 and not value.isascii())
    )


def _text_key(value: Mapping[Any, Any]) -> Any:
    keys = {folded(str(key)): key for key in value}
    return next((keys[name] for name in _TEXT_KEYS if name in keys and not isinstance(value[keys[name]], dict)), None)


def _is_passage(value: Mapping[Any, Any]) -> bool:
    """Alone, an object is a passage only if all else in it is metadata."""
    key = _text_key(value)
    return key is not None and all(folded(str(other)) in _METADATA_KEYS for other in value if other != key)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict) and not _text_key(value):
        for key, inner in value.items():
            if folded(str(key)) in _WRAPPER_KEYS and isinstance(inner, dict) and _text_key(inner):
                return inner
    return value


def _passages(row: Row, value: Any) -> Iterator[Passage]:
    value = _unwrapped(value)
    if isinstance(value, dict):
        yield from _passages_of_object(row, value)
    elif not isinstance(value, list | tuple):
        yield from [Passage("", "", text)] if (text := _text(row, value)) else []
    elif len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], list | tuple):
        yield Passage("", _text(row, value[0]), _joined(row, value[1]))
    elif len(value) == 2 and isinstance(value[0], dict) and isinstance(value[1], float):
        yield from _passages(row, value[0])  # With its retrieval score.
    else:
        for item in value:
            yield from _passages(row, item)


def _passages_of_object(row: Row, value: Mapping[Any, Any]) -> Iterator[Passage]:
    if (key := _text_key(value)) is None:
        yield Passage("", "", "\n".join(field.text for field in _fields(row, value, ())))
        return
    named = {folded(str(name)): inner for name, inner in value.items()}
    text, title = value[key], named.get("title")
    if isinstance(text, list | tuple) and not isinstance(title, str):
        # `datasets` turns a list of objects into an object of lists.
        titles = title if isinstance(title, list | tuple) and len(title) == len(text) else [None] * len(text)
        yield from (Passage("", _text(row, name), _joined(row, body)) for name, body in zip(titles, text, strict=True))
        return
    identifier = next((named[name] for name in _ID_KEYS if isinstance(named.get(name), str | int)), None)
    passage = Passage(row.identifier(identifier, "id"), _text(row, title), _joined(row, text))
    if passage.text == passage.title or passage.text.startswith(f"{passage.title}\n"):
        passage = passage._replace(title="")
    yield from [passage] if passage.text or passage.title else []


def _numbered(passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """Passages keep their own ids only if those tell them apart."""
    listed = list(passages)
    ids = {passage.id for passage in listed}
    if len(ids) == len(listed) and "" not in ids:
        return tuple(listed)
    return tuple(passage._replace(id=str(number)) for number, passage in enumerate(listed, start=1))


def _fields(row: Row, value: Any, path: Sequence[str]) -> Iterator[Passage]:
    """A line per value, with every key that leads to it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(row, inner, (*path, str(key)))
    elif isinstance(value, list | tuple) and any(isinstance(item, dict | list | tuple) for item in value):
        for number, item in enumerate(value, start=1):
            yield from _fields(row, item, (*path, f"#{number}"))
    else:
        items = value if isinstance(value, list | tuple) else [value]
        label = " ".join(in_words(key) for key in path if not key.startswith("#"))
        text = ", ".join(_spoken(row, item) for item in items) or "none"
        yield Passage(".".join(key.removeprefix("#") for key in path), "", row.text(f"{label}: {text}", "knowledge"))


def in_words(key: str) -> str:
    """`OutdoorSeating` and `outdoor_seating` are two words, and `WiFi` is one."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])|_+", " ", key).strip()


def _spoken(row: Row, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # A data frame turns 12 into 12.0.
    return "unknown" if is_absent(value) else str(value).strip() or "unknown"


def _joined(row: Row, value: Any) -> str:
    return " ".join(map(full_text, _passages(row, value)))


def _text(row: Row, value: Any) -> str:
    return "" if is_not_available(value) else row.text(value, "knowledge").strip()
