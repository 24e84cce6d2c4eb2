"""The span JSONL that `kbrr tag` writes and `kbrr train tagger` reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kbrr.data.knowledge import read_knowledge
from kbrr.data.reading.json_rows import json_rows
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError
from kbrr.records import LABELS, Entity, Example, Response, without_lone_surrogates
from kbrr.tagging.taggers import span_fault


class Labelled(NamedTuple):
    example: Example
    response: str
    entities: list[Entity]


def span_row(example: Example, response: Response, entities: Sequence[Entity]) -> dict[str, Any]:
    spans = [entity._asdict() | {"text": response.text[entity.start : entity.end]} for entity in entities]
    identity = {"system": response.system, "id": response.id, "seed": response.seed, "response": response.text}
    return identity | {"knowledge": dict(example.knowledge), "spans": spans}


def read_spans(path: Path) -> list[Labelled]:
    labelled = list(map(_labelled, json_rows(path)))
    if not any(reply.entities for reply in labelled):
        raise InputError(f"{path} has no spans", "Label some, or write some with `kbrr tag --json`.")
    return labelled


def span_scores(gold: Iterable[Sequence[Entity]], predicted: Iterable[Sequence[Entity]]) -> dict[str, dict[str, float]]:
    """Precision, recall and F1 by label and overall. A span is right if its ends and its label are."""
    wanted, found, right = Counter[str](), Counter[str](), Counter[str]()
    for own_gold, own_predicted in zip(gold, predicted, strict=True):
        for counter, entities in [
            (wanted, own_gold),
            (found, own_predicted),
            (right, set(own_predicted) & set(own_gold)),
        ]:
            counter.update(name for entity in entities for name in (entity.label, "micro"))
    return {
        name: {
            "precision": 100 * right[name] / max(1, found[name]),
            "recall": 100 * right[name] / max(1, wanted[name]),
            "f1": 200 * right[name] / max(1, wanted[name] + found[name]),
            "spans": wanted[name],
        }
        for name in (*LABELS, "micro")
    }


def _labelled(row: Row) -> Labelled:
    content = row.content if isinstance(row.content, dict) else {}
    if not (
        isinstance(content.get("response"), str) and isinstance(content.get("spans"), list) and "knowledge" in content
    ):
        raise row.fault("a row needs `response`, `knowledge` and a list `spans`", "Add what it lacks.")
    # Not normalised: the offsets count the characters as they stand.
    response = without_lone_surrogates(content["response"])
    entities = [_entity(row, span, response) for span in content["spans"]]
    if fault := span_fault(entities, response):
        raise row.fault(fault, "Correct it. Offsets count characters from 0, and `end` is exclusive.")
    identifier, knowledge = str(content.get("id", row.where)), read_knowledge(row, content["knowledge"], False)
    example = Example(identifier, identifier, knowledge=knowledge.sections)
    return Labelled(example, response, sorted(entities))


def _entity(row: Row, span: Any, response: str) -> Entity:
    values = [span.get(name) for name in Entity._fields] if isinstance(span, dict) else span
    if not (isinstance(values, list) and list(map(type, values)) == [int, int, str]):
        raise row.fault(f"cannot read the span {str(span)[:80]}", 'Write {"start": 0, "end": 4, "label": "database"}.')
    entity = Entity(*values)
    is_inside = 0 <= entity.start < entity.end <= len(response)
    if is_inside and isinstance(span, dict) and span.get("text") not in (None, response[entity.start : entity.end]):
        raise row.fault(f"the span {entity.start}-{entity.end} is not {span['text']!r}", "Count characters, not bytes.")
    return entity
