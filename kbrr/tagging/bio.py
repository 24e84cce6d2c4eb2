"""The classifier's input layout, and spans as BIO tags."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kbrr.data.segments import pieces_of
from kbrr.records import LABELS, Entity, Example

TAGS = ["O", *(f"{part}-{label}" for label in LABELS for part in "BI")]
_RESPONSE_TOKENS, _KNOWLEDGE_TOKENS = 128, 384

Offsets = list[tuple[int, int]]


class Window(NamedTuple):
    tokens: list[int]
    offsets: Offsets
    """Of the response's tokens, which start at place 1."""


def windows_of(example: Example, response: str, tokenizer: Any) -> list[Window]:
    """[CLS] response [SEP], then [CLS] type [SEP] content [SEP] for each piece. A long response takes several."""
    opening, separator = tokenizer.cls_token_id, tokenizer.sep_token_id
    knowledge: list[int] = []
    for piece in pieces_of(example):
        kind, content = (tokenizer.encode(text, add_special_tokens=False) for text in piece)
        knowledge += [opening, *kind, separator, *content, separator]
    encoded = tokenizer(response, add_special_tokens=False, return_offsets_mapping=True)
    # Some tokenizers count the space before a word as part of it.
    offsets = [(end - len(response[start:end].lstrip()), end) for start, end in encoded["offset_mapping"]]
    size = _RESPONSE_TOKENS - 2
    return [
        Window(
            [opening, *encoded["input_ids"][start : start + size], separator, *knowledge[:_KNOWLEDGE_TOKENS]],
            offsets[start : start + size],
        )
        for start in range(0, len(offsets), size)
    ]


def tags_of(offsets: Offsets, entities: Sequence[Entity]) -> list[int]:
    tags, previous = [], None
    for start, end in offsets:
        entity = next((entity for entity in entities if entity.start < end and start < entity.end), None)
        tags.append(0 if entity is None else TAGS.index(f"{'I' if entity == previous else 'B'}-{entity.label}"))
        previous = entity
    return tags


def entities_of(offsets: Offsets, tags: Iterable[int]) -> list[Entity]:
    entities: list[Entity] = []
    previous = 0
    for (start, end), tag in zip(offsets, tags, strict=True):
        part, label = ("B", "I")[(tag - 1) % 2], LABELS[(tag - 1) // 2]
        # The bytes of one character can be several tokens.
        shares_a_character = bool(entities) and start < entities[-1].end
        if tag and (shares_a_character or (entities and previous and part == "I" and entities[-1].label == label)):
            entities[-1] = entities[-1]._replace(end=max(end, entities[-1].end))
        elif tag and start < end:
            entities.append(Entity(start, end, label))
        previous = tag
    return entities
