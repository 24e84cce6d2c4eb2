"""Accepts responses and examples as files, lists or data frames."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.data.outputs.formats import OutputReader, Source, text_lines
from kbrr.data.outputs.joining import default_names
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError

_UNNAMED = "system"


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def sources_of(responses: Any, reader: OutputReader) -> list[tuple[str, Source]]:
    """Each source, with the system name for its rows that give none."""
    if isinstance(responses, Mapping):
        return [(str(name), source) for name, own in responses.items() for _, source in sources_of(own, reader)]
    if is_path(responses):
        responses = [Path(responses)]
    items = _items(responses)
    if items and all(isinstance(item, os.PathLike) for item in items):
        paths = [Path(item) for item in items]
        return list(zip(default_names(paths), map(reader.read, paths), strict=True))
    return [(_UNNAMED, reader.from_rows("The input", _rows("responses", items)))]


def aligned_columns(**given: Any) -> dict[str, list[Row]]:
    """Lists, or text files with a line per example. Several files are several references."""
    columns = {}
    for name, value in given.items():
        if value is None:
            continue
        items = [Path(value)] if is_path(value) else _items(value)
        if not items or not all(isinstance(item, os.PathLike) for item in items):
            columns[name] = _rows(name, items)
        elif len(items) == 1:
            columns[name] = text_lines(Path(items[0]))
        else:
            columns |= {f"{name}{number}": text_lines(Path(path)) for number, path in enumerate(items, start=1)}
    # Blank lines after the last example are padding, however many each file has.
    filled = [place for rows in columns.values() for place, row in enumerate(rows) if not _is_blank_line(row)]
    end = max(filled, default=-1) + 1
    return {name: rows[:end] for name, rows in columns.items()}


def _is_blank_line(row: Row) -> bool:
    return ", line " in row.where and not row.content.strip()


def _items(value: Any) -> list[Any]:
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        frame = value.reset_index() if any(value.index.names) else value
        return [_plain(row) for row in frame.astype(object).where(frame.notna(), None).to_dict("records")]
    try:
        return [_plain(item) for item in value]
    except TypeError as error:
        raise InputError(f"Cannot read a {type(value).__name__}", "Give a path, a list or a data frame.") from error


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers as Python's."""
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _rows(name: str, items: Sequence[Any]) -> list[Row]:
    return [Row(f"{name}[{place}]", item) for place, item in enumerate(items)]
