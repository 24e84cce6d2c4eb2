"""The first step: files, lists and data frames become rows."""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.data.reading.files import has_rows, plain_name, read_rows
from kbrr.data.reading.json_rows import json_rows
from kbrr.data.reading.rows import Row
from kbrr.data.reading.tables import IsKnown, csv_rows
from kbrr.errors import InputError
from kbrr.storage import file_sha256
from kbrr.text_files import text_lines

_UNNAMED = "system"


@dataclasses.dataclass(frozen=True)
class Source:
    label: str
    """What messages call it."""
    system: str
    """The name for its responses, unless they give their own."""
    rows: Iterable[Row]
    """To be read once."""
    path: Path | None = None

    def sha256(self) -> str | None:
        return file_sha256(self.path) if self.path else None


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def sources_of(responses: Any, is_known: IsKnown) -> list[Source]:
    """`is_known` tells a column's name, by which a table's header is found."""
    if isinstance(responses, Mapping):
        return [
            dataclasses.replace(source, system=str(name))
            for name, given in responses.items()
            for source in sources_of(given, is_known)
        ]
    items = [Path(responses)] if is_path(responses) else _items(responses)
    if not _are_paths(items):
        return [Source("The input", _UNNAMED, _rows("responses", items, _is_frame(responses)))]
    paths = [Path(item) for item in items]
    return [file_source(path, name, is_known) for path, name in zip(paths, _default_names(paths), strict=True)]


def file_source(path: Path, system: str, is_known: IsKnown) -> Source:
    return Source(str(path), system, _file_rows(path, is_known), path)


def aligned_columns(given: Mapping[str, Any]) -> dict[str, list[Row]]:
    """Lists, or text files with a line per example. Several files are several references."""
    columns = {}
    for name, value in given.items():
        items = [Path(value)] if is_path(value) else _items(value)
        if not _are_paths(items):
            columns[name] = _rows(name, items)
        elif len(items) == 1:
            columns[name] = _lines(Path(items[0]))
        else:
            columns |= {f"{name}{number}": _lines(Path(path)) for number, path in enumerate(items, start=1)}
    # Blank lines after the last example are padding, however many each file has.
    filled = [place for rows in columns.values() for place, row in enumerate(rows) if not _is_blank_line(row)]
    end = max(filled, default=-1) + 1
    return {name: rows[:end] for name, rows in columns.items()}


def _file_rows(path: Path, is_known: IsKnown) -> Iterable[Row]:
    if has_rows(path):
        return read_rows(path, is_known)
    lines = _lines(path)
    first = next((line.content for line in lines if line.content.strip()), "")
    # Scoring the lines of a mislabelled JSON or table file as replies would give a wrong number.
    if _is_json(first):
        return json_rows(path)
    if any(sum(map(is_known, first.split(delimiter))) > 1 for delimiter in ",\t;"):
        return csv_rows(path, is_known)
    return lines


def _lines(path: Path) -> list[Row]:
    rows = [Row(f"{path}, line {number}", line.rstrip("\r\n")) for number, line in enumerate(text_lines(path), 1)]
    if binary := next((row for row in rows if "\0" in row.content.rstrip("\0")), None):
        raise binary.fault("this is not plain text", "Save the file as UTF-8.")
    return rows


def _default_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems collide, as much of the path as tells the files apart."""
    forms = [
        [plain_name(path).stem for path in paths],
        [f"{path.absolute().parent.name}/{plain_name(path).stem}" for path in paths],
        [path.name for path in paths],
        [str(path) for path in paths],
    ]
    return next((names for names in forms if len(set(names)) == len(names)), forms[0])


def _is_json(line: str) -> bool:
    try:
        return line.strip() in ("[", "{", "[{") or isinstance(json.loads(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_blank_line(row: Row) -> bool:
    return ", line " in row.where and not row.content.strip()


def _are_paths(items: Sequence[Any]) -> bool:
    return bool(items) and all(isinstance(item, os.PathLike) for item in items)


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "notna")


def _items(value: Any) -> list[Any]:
    if hasattr(value, "to_pandas"):  # A table of Arrow, Polars, `datasets` or RAGAS.
        value = value.to_pandas()
    if _is_frame(value):
        frame = value.reset_index() if any(value.index.names) else value
        return [_plain(row) for row in frame.astype(object).where(frame.notna(), None).to_dict("records")]
    try:
        return [_plain(item) for item in value]
    except TypeError as error:
        raise InputError(f"Cannot read a {type(value).__name__}", "Give a path, a list or a data frame.") from error


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and objects such as LangChain's documents, as lists, numbers and dictionaries."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _rows(name: str, items: Sequence[Any], from_table: bool = False) -> list[Row]:
    return [Row(f"{name}[{place}]", item, from_table) for place, item in enumerate(items)]
