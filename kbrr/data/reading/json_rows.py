"""Rows from JSON Lines, which is streamed, or from a JSON array, which is read whole."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrr.data.reading.rows import MAX_NESTING, Row
from kbrr.errors import InputError
from kbrr.text_files import MAX_ROW_CHARACTERS, read_text, text_lines, too_long

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")


def json_rows(path: Path) -> Iterator[Row]:
    return _lines(path) if _has_a_record_per_line(path) else _document(read_text(path), path)


def _has_a_record_per_line(path: Path) -> bool:
    filled = (line.strip() for line in text_lines(path, longest=None) if line.strip())
    first, second = next(filled, ""), next(filled, "")
    return first.startswith("{") and first.endswith("}") and bool(second)


def _lines(path: Path) -> Iterator[Row]:
    for number, line in enumerate(text_lines(path), start=1):
        where = f"{path}, line {number}"
        # Files that were joined end to end keep their byte order marks.
        if line := line.strip().removeprefix("\ufeff"):
            content, end = _decode(line, 0, path, number)
            if line[end:].strip():
                raise InputError(f"{where}: there is more after the JSON value", "Put one object on each line.")
            row = Row(where, content)
            # The line's length is checked already, and few brackets cannot be deep.
            is_flat = "[" not in line and line.find("{", 1) < 0
            yield row if is_flat or line.count("[") + line.count("{") <= MAX_NESTING else within_limits(row)


def _document(text: str, path: Path) -> Iterator[Row]:
    values, start = [], _next_value(text, 0)
    while start < len(text):
        content, end = _decode(text, start, path, 1)
        values.append(content)
        start = _next_value(text, end)
    if len(values) == 1 and (wrapped := _only_list(values[0])) is not None:
        values = wrapped
    elif len(values) == 1 and "\n" not in text.strip():
        yield within_limits(Row(f"{path}, line 1", values[0]))
        return
    for number, content in enumerate(values, start=1):
        yield within_limits(Row(f"{path}, item {number}", content))


def _next_value(text: str, start: int) -> int:
    return _SPACE.match(text, start).end()  # type: ignore[union-attr]


def _only_list(content: Any) -> list[Any] | None:
    """The records of an array, or of an object that only wraps one, as in {"data": [...]}."""
    if isinstance(content, dict) and len(content) == 1:
        [content] = content.values()
    return content if isinstance(content, list) else None


def _decode(text: str, start: int, path: Path, first_line: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}, column {error.colno})",
            "Mend or remove that line.",
        ) from error
    except (RecursionError, ValueError) as error:
        raise _too_deep(f"{path}, line {first_line + text.count(chr(10), 0, start)}") from error


def within_limits(row: Row) -> Row:
    level, characters = [row.content], 0
    for _ in range(MAX_NESTING + 1):
        characters += sum(len(value) for value in level if isinstance(value, str))
        containers = [value for value in level if isinstance(value, dict | list)]
        level = [
            inner
            for container in containers
            for inner in (container.values() if isinstance(container, dict) else container)
        ]
        if characters > MAX_ROW_CHARACTERS:
            raise too_long(row.where)
        if not level:
            return row
    raise _too_deep(row.where)


def _too_deep(where: str) -> InputError:
    return InputError(
        f"{where}: the JSON is nested more than {MAX_NESTING} deep, or holds an enormous number",
        "Check that this is the right file.",
    )
