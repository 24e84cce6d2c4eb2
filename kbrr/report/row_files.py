"""Writes rows in the format that a file's name asks for. In a table, users' text stays text."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.errors import InputError
from kbrr.progress import printable
from kbrr.storage import replacing, write_text

Rows = Sequence[Mapping[str, Any]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_UNWRITTEN_SUFFIXES = (".xls", ".ods", ".gz", ".zip", ".pkl", ".html", ".md", ".tex")
_CHARACTERS_IN_A_CELL, _WIDEST_COLUMN = 32_767, 60


def require_writable(path: Path) -> None:
    """Checked before any long work."""
    if path.suffix.lower() in _UNWRITTEN_SUFFIXES:
        raise InputError(
            f"kbrr does not write {path.suffix} files", "Use .jsonl, .json, .csv, .tsv, .xlsx or .parquet."
        )


def write_rows(path: Path, rows: Rows) -> None:
    """JSON Lines, unless the name ends in .json, .csv, .tsv, .xlsx or .parquet."""
    require_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        _write_workbook(path, rows)
    elif suffix == ".parquet":
        _write_parquet(path, rows)
    elif suffix in (".csv", ".tsv"):
        text = to_csv(rows, "," if suffix == ".csv" else "\t")
        # Without the mark, Excel reads UTF-8 as something else.
        write_text(path, text if text.isascii() else f"\ufeff{text}")
    elif suffix == ".json":
        write_text(path, json.dumps(rows, indent=2, ensure_ascii=False) + "\n")
    else:
        write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def to_csv(rows: Rows, delimiter: str = ",") -> str:
    text, columns = io.StringIO(), _columns(rows)
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, Mapping | list | tuple) else value


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe, and control characters are spelt out."""
    value = _flat(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def _write_workbook(path: Path, rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book, columns = Workbook(), _columns(rows)
    sheet, wrapped = book.worksheets[0], Alignment(wrap_text=True, vertical="top")
    sheet.freeze_panes = "A2"
    for place, name in enumerate(columns, start=1):
        values = [name, *(_flat(row.get(name)) for row in rows)]
        longest = max(len(str(value)) for value in values)
        if longest > _CHARACTERS_IN_A_CELL:
            raise InputError(f"A text under {name!r} is too long for a spreadsheet's cell", "Write .csv or .jsonl.")
        sheet.column_dimensions[get_column_letter(place)].width = min(_WIDEST_COLUMN, longest + 2)
        for number, value in enumerate(values, start=1):
            cell = sheet.cell(number, place, printable(value) if isinstance(value, str) else value)
            if isinstance(value, str):
                cell.data_type, cell.alignment = "s", wrapped  # Never a formula.
        sheet.cell(1, place).font = Font(bold=True)
    with replacing(path) as draft:
        book.save(draft)


def _write_parquet(path: Path, rows: Rows) -> None:
    import pyarrow
    from pyarrow import parquet

    columns = {}
    for name in _columns(rows):
        values = [_flat(row.get(name)) if isinstance(row.get(name), Mapping) else row.get(name) for row in rows]
        try:
            columns[name] = pyarrow.array(values)
        except pyarrow.ArrowException:  # A user's column of mixed types.
            columns[name] = pyarrow.array([None if value is None else str(_flat(value)) for value in values])
    with replacing(path) as draft:
        parquet.write_table(pyarrow.table(columns), draft)
