"""Reads what rows say of their examples: knowledge, references, context, group and other columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kbrr.data.knowledge import Knowledge, is_record, read_knowledge
from kbrr.data.reading.cells import is_not_available, structured, texts_in
from kbrr.data.reading.rows import Row, is_absent
from kbrr.intake.fields import Described
from kbrr.intake.naming import EXPORT_MARK, field_of
from kbrr.records import Passage, without_lone_surrogates

_SECTION_PREFIX = re.compile(r"(?i)^knowledge[./]")


@dataclass(frozen=True, slots=True)
class Parts:
    """None stands for a part that the row does not give."""

    where: str
    knowledge: Knowledge | None
    reference: tuple[str, ...] | None
    context: tuple[str, ...] | None
    group: str | None
    fields: dict[str, Any]
    exported: Mapping[str, Any] | None
    """How its task scores, if the row is from `kbrr data export`."""


def parts_of(rows: Sequence[Described]) -> list[Parts]:
    """If the knowledge of any row is a record, every object is read as one, so that all are scored alike."""
    marks = [_export_mark(described) for described in rows]
    cells = [_knowledge_cell(described) for described in rows]
    as_records = any(
        isinstance(cell, dict) and mark is None and is_record(described.row, cell)
        for described, cell, mark in zip(rows, cells, marks, strict=True)
    )
    known: dict[str, Knowledge] = {}  # Every system repeats the same long texts.
    parts = []
    for named, cell, mark in zip(rows, cells, marks, strict=True):
        knowledge = known.get(cell) if isinstance(cell, str) else None
        if knowledge is None and "knowledge" in named.values:
            knowledge = read_knowledge(named.row, cell, as_records and mark is None)
            if isinstance(cell, str):
                known[cell] = knowledge
        if knowledge and mark and mark.get("passages"):
            knowledge = knowledge._replace(passages=_exported_passages(named.row, mark))
        group = _only(named.values["group"]) if "group" in named.values else None
        parts.append(
            Parts(
                where=named.row.where,
                knowledge=knowledge,
                reference=_texts(named, "reference"),
                context=_without_repeated_last(_texts(named, "context")),
                group=named.row.identifier(group, "group") or None,
                fields=_fields(named.others),
                exported=mark and {name: value for name, value in mark.items() if name != "passages"},
            )
        )
    return parts


def _knowledge_cell(described: Described) -> Any:
    """Several columns are the sections of one knowledge, or the fields of one record."""
    columns = described.values.get("knowledge", {})
    if len(columns) == 1 and not _SECTION_PREFIX.match(next(iter(columns))):
        return structured(described.row, _only(columns))
    sections: dict[str, Any] = {}
    for column, value in columns.items():
        value = structured(described.row, value)
        is_whole = isinstance(value, dict) and field_of(column) == "knowledge"
        sections |= value if is_whole else {_SECTION_PREFIX.sub("", column): value}
    return sections


def _export_mark(described: Described) -> dict[str, Any] | None:
    mark = structured(described.row, described.others.get(EXPORT_MARK))
    return mark if isinstance(mark, dict) and "language" in mark else None


def _exported_passages(row: Row, mark: Mapping[str, Any]) -> tuple[Passage, ...]:
    try:
        return tuple(Passage(*map(str, passage)) for passage in mark["passages"])
    except TypeError as error:
        raise row.fault(f"the column `{EXPORT_MARK}` is damaged", "Export the task again.") from error


def _texts(described: Described, field: str) -> tuple[str, ...] | None:
    if field not in described.values:
        return None
    return tuple(text for value in described.values[field].values() for text in texts_in(described.row, value, field))


def _without_repeated_last(turns: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """A history may already end in the question that has a column of its own."""
    return turns[:-1] if turns and len(turns) > 1 and turns[-1] == turns[-2] else turns


def _only(columns: Mapping[str, Any]) -> Any:
    return next(iter(columns.values()))


def _fields(others: Mapping[str, Any]) -> dict[str, Any]:
    return {
        str(name): without_lone_surrogates(value) if isinstance(value, str) else value
        for name, value in others.items()
        if name != EXPORT_MARK
        and (_is_plain(value) or (isinstance(value, list) and value and all(map(_is_item, value))))
    }


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) and not is_absent(value)


def _is_item(value: Any) -> bool:
    return value.isprintable() if isinstance(value, str) else _is_plain(value) and not is_not_available(value)
