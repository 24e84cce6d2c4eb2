"""Combines the rules and the entity model into one masking of a text."""

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex

from kbrr.data.masking.frame import frame_spans
from kbrr.data.masking.rules import TITLE, Span, hotel_name_spans, patterned_spans
from kbrr.models.sources import resolve

if TYPE_CHECKING:
    from kbrr.data.masking.entities import EntityFinder

ENTITY_MODEL = "dslim/distilbert-NER"
RULES_ONLY = "none"
RULES_VERSION = 1

_PLACEHOLDER = regex.compile(r"<(?:NAME|LOC|DIGIT|URL|EMAIL|PHONE|GREETING|SALUTATION)>|---SEP---")
_LEADING_TITLE = regex.compile(rf"{TITLE} *")


class Text(NamedTuple):
    text: str
    hotel: str
    is_reply: bool = True


class Masker:
    def __init__(self, entity_model: str = ENTITY_MODEL) -> None:
        self.entity_model = entity_model

    @functools.cached_property
    def pinned(self) -> str:
        """The entity model, named so that the same one is loaded again."""
        if self.entity_model == RULES_ONLY:
            return RULES_ONLY
        source = resolve(self.entity_model)
        return f"{source.location}@{source.commit}" if source.commit else source.location

    def mask(self, texts: Sequence[Text]) -> list[str]:
        return [applied(entry.text, spans) for entry, spans in zip(texts, self.spans(texts), strict=True)]

    def spans(self, texts: Sequence[Text]) -> list[list[Span]]:
        frames = [frame_spans(entry.text) if entry.is_reply else [] for entry in texts]
        placeholders = [[Span(*match.span(), "") for match in _PLACEHOLDER.finditer(entry.text)] for entry in texts]
        entities: list[list[Span]] = [[] for _ in texts]
        if self.entity_model != RULES_ONLY:
            hidden = zip(texts, frames, placeholders, strict=True)
            entities = self._finder.find(
                [_blanked(entry.text, [*frame, *placeholders]) for entry, frame, placeholders in hidden]
            )
        return [_resolved(*parts) for parts in zip(texts, frames, placeholders, entities, strict=True)]

    @functools.cached_property
    def _finder(self) -> "EntityFinder":
        from kbrr.data.masking.entities import EntityFinder

        return EntityFinder(resolve(self.entity_model))


def applied(text: str, spans: Iterable[Span]) -> str:
    """The text on one line, with placeholders."""
    parts, done = [], 0
    for start, end, label in spans:
        gap = " " if label in ("GREETING", "SALUTATION") else ""
        parts += [text[done:start], f"{gap}<{label}>{gap}"]
        done = end
    return " ".join("".join([*parts, text[done:]]).split())


def _blanked(text: str, spans: Iterable[Span]) -> str:
    characters = list(text)
    for start, end, _ in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def _resolved(item: Text, frame: list[Span], placeholders: list[Span], entities: list[Span]) -> list[Span]:
    """Of overlapping spans the first wins. The hotel's name and earlier placeholders only block others."""
    text, patterned = item.text, list(patterned_spans(item.text))
    contacts = [span for span in patterned if span.label in ("EMAIL", "URL", "PHONE")]
    named = [span for span in patterned if span.label == "NAME"]
    own_name = hotel_name_spans(text, item.hotel) if entities or patterned else []
    name_ends, found = {name.end for name in own_name}, []
    for span in entities:
        # "Hotel Aurora, Oslo" is how the hotel names itself.
        gaps = [gap for gap in (" ", ", ") if text.endswith(gap, 0, span.start)]
        if span.label == "LOC" and any(span.start - len(gap) in name_ends for gap in gaps):
            name_ends.add(span.end)
            own_name.append(span._replace(label="HOTEL"))
            continue
        title = _LEADING_TITLE.match(text, span.start, span.end)
        found.append(span._replace(start=title.end()) if title else span)
    ranked = [*frame, *placeholders, *contacts, *named, *own_name, *found, *patterned]
    taken, kept = bytearray(len(text)), []
    for span in ranked:
        if span.start < span.end and not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(span for span in kept if span.label not in ("", "HOTEL"))
