"""DSTC11 Track 5: questions about hotels and restaurants, answered from guests' reviews and FAQs."""

import json
from collections.abc import Mapping
from typing import Any

from kbrr.data.corpora import PartOfFile
from kbrr.data.downloads import is_present, require
from kbrr.records import Example

_FOLDERS = {"train": "train", "valid": "val", "test": "test"}


def load(split: str) -> PartOfFile:
    """One example per knowledge-seeking turn, whose id is its place in the label file."""
    folder = f"dstc11/data/{_FOLDERS[split]}"
    labels = json.loads(require(f"{folder}/labels.json").read_bytes())
    has_logs = is_present(f"{folder}/logs.json")
    logs = json.loads(require(f"{folder}/logs.json").read_bytes()) if has_logs else [[]] * len(labels)
    entities = read_entities()
    examples = [
        _example(str(place), label, log, entities)
        for place, (label, log) in enumerate(zip(labels, logs, strict=True))
        if label["target"]
    ]
    return PartOfFile(examples, file_rows=len(labels))


def read_entities() -> dict[str, Any]:
    return json.loads(require("dstc11/data/knowledge.json").read_bytes())


def cited_entities(label: Mapping[str, Any]) -> list[tuple[str, int]]:
    """Each (domain, entity id) in order. The first is the example's group."""
    return sorted({(snippet["domain"], snippet["entity_id"]) for snippet in label["knowledge"]})


def faq_text(faq: Mapping[str, str]) -> str:
    return f"{faq['question']} {faq['answer']}"


def _example(identifier: str, label: Mapping[str, Any], log: list[Any], entities: Mapping[str, Any]) -> Example:
    cited = cited_entities(label)
    domain, entity = cited[0]
    return Example(
        id=identifier,
        group=f"{domain}-{entity}",
        context=tuple(turn["text"] for turn in log),
        knowledge={"snippets": " ".join(_snippet(snippet, entities) for snippet in label["knowledge"])},
        references=(label["response"],),
        fields={"domain": domain, "entities": len(cited), "snippets": len(label["knowledge"])},
    )


def _snippet(pointer: Mapping[str, Any], entities: Mapping[str, Any]) -> str:
    entity = entities[pointer["domain"]][str(pointer["entity_id"])]
    if pointer["doc_type"] == "faq":
        return faq_text(entity["faqs"][str(pointer["doc_id"])])
    return entity["reviews"][str(pointer["doc_id"])]["sentences"][str(pointer["sent_id"])]
