"""Examples in the form of a stand-alone file, which a task's own corpus may use too."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kbrr.data.reading.columns import Columns, folded
from kbrr.data.reading.files import read_rows
from kbrr.data.reading.rows import Row, is_absent
from kbrr.errors import InputError, first_few
from kbrr.records import Example, without_lone_surrogates
from kbrr.specs.schema import TaskSpec

ID_NAMES = ["example_id", "sample_id", "custom_id", "question_id", "review_id", "doc_id", "qid", "uid", "idx"]
EXAMPLE_FIELDS = {
    "knowledge": ["knowledge_text", "evidence", "facts", "grounding", "document", "documents", "passage", "passages"],
    "reference": ["references", "gold", "gold_response", "ground_truth", "target", "targets", "ref", "refs"],
    "context": ["history", "dialogue", "dialog", "review", "question", "source", "src", "message", "input"],
    "group": ["group_id", "conversation_id", "dialogue_id", "hotel_id"],
}
EXPORTED_SCORING = "kbrr_scoring"
_NUMBERED_REFERENCE = re.compile(r"(reference|ref|gold)\d+")
_SECTION_COLUMN = re.compile(r"knowledge[./](.+)", re.IGNORECASE)


def load(task: TaskSpec, split: str) -> list[Example]:
    if split not in task.corpus.files:
        raise InputError(f"The spec of {task.name} names no file for {split!r}", "Add it under [corpus.files].")
    return read_examples(Path(task.corpus.files[split]))


def read_examples(path: Path, chosen: Mapping[str, str] | None = None) -> list[Example]:
    columns = Columns({"id": ID_NAMES, **EXAMPLE_FIELDS}, chosen or {}, exact=["reference"])
    examples = []
    for row in read_rows(path, columns.is_known):
        values, others = columns.split(row)
        if not (identifier := row.identifier(values.get("id"), "id")):
            raise columns.missing("id", row)
        examples.append(example_of(identifier, example_parts(row, values, others), others))
    require_distinct_ids(examples, str(path))
    return examples


def require_distinct_ids(examples: Iterable[Example], source: str) -> None:
    if repeated := [name for name, count in Counter(example.id for example in examples).items() if count > 1]:
        raise InputError(f"{source} repeats the ids {first_few(repeated)}", "Give each example its own id.")


def example_parts(row: Row, values: Mapping[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    """The parts of an example that the row has. Columns that belong to them are taken out of `others`."""
    parts: dict[str, Any] = {}
    sections = {match[1]: others.pop(name) for name in list(others) if (match := _SECTION_COLUMN.fullmatch(str(name)))}
    if "knowledge" in values or sections:
        knowledge = _structured(row, values.get("knowledge"))
        named = knowledge if isinstance(knowledge, dict) else {"knowledge": knowledge} if "knowledge" in values else {}
        parts["knowledge"] = {
            str(name): " ".join(texts_in(row, text, "knowledge")) for name, text in (named | sections).items()
        }
    numbered = [others.pop(name) for name in list(others) if _NUMBERED_REFERENCE.fullmatch(folded(str(name)))]
    if "reference" in values or numbered:
        cells = [values.get("reference"), *numbered]
        parts["reference"] = tuple(text for cell in cells for text in texts_in(row, cell, "reference"))
    if "context" in values:
        parts["context"] = texts_in(row, values["context"], "context")
    if group := row.identifier(values.get("group"), "group"):
        parts["group"] = group
    return parts


def example_of(identifier: str, parts: Mapping[str, Any], others: Mapping[str, Any]) -> Example:
    return Example(
        id=identifier,
        group=parts.get("group", identifier),
        context=parts.get("context", ()),
        knowledge=parts.get("knowledge", {}),
        references=parts.get("reference", ()),
        fields={
            str(name): without_lone_surrogates(value) if isinstance(value, str) else value
            for name, value in others.items()
            if (isinstance(value, str | int | float) and not is_absent(value)) or _is_list_of_names(value)
        },
    )


def _is_list_of_names(value: Any) -> bool:
    return (
        isinstance(value, list) and bool(value) and all(isinstance(each, str) and each.isprintable() for each in value)
    )


def texts_in(row: Row, value: Any, name: str) -> tuple[str, ...]:
    """One text or several, as plain strings or chat messages. Blank ones are absent."""
    value = _structured(row, value)
    items = value if isinstance(value, list | tuple) else [value]
    items = [item.get("content", item.get("text", item)) if isinstance(item, dict) else item for item in items]
    return tuple(text for item in items if (text := row.text(item, name).strip()))


def _structured(row: Row, value: Any) -> Any:
    """A table's cell may hold a list or named sections, as JSON or as pandas writes them."""
    if not (row.from_table and isinstance(value, str) and re.match(r"""\s*[\[{]\s*["'{\]]""", value)):
        return value
    for parse in (json.loads, ast.literal_eval):
        try:
            return parsed if isinstance(parsed := parse(value.strip()), list | dict) else value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return value
