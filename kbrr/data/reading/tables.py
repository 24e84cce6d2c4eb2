"""Rows from CSV, TSV and xlsx, streamed. The header is the first row that names a column kbrr knows."""

import csv
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few, first_line
from kbrr.text_files import MAX_ROW_CHARACTERS, require_bounded, text_lines

IsKnown = Callable[[str], bool]
Cells = tuple[int, Sequence[Any]]

_DELIMITERS = ",\t;|"
_TITLE_ROWS = 30
_NOT_A_RECORD = re.compile(r"(?i)|(?:grand )?(?:total|sum|average|mean)s?:?|```\w*")
_FIGURE = re.compile(r"[-+\d.,% ]+")


def csv_rows(path: Path, is_known: IsKnown) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    head = list(itertools.islice(text_lines(path), _TITLE_ROWS))
    splits = {
        delimiter: [next(csv.reader([line[:10_000]], delimiter=delimiter)) for line in head]
        for delimiter in _DELIMITERS
    }
    headers = {delimiter: _best_header(lines, is_known) for delimiter, lines in splits.items()}
    delimiter = max(headers, key=lambda candidate: headers[candidate][0])
    header_line = headers[delimiter][1]
    is_plain = delimiter == "\t" and _has_a_row_per_line(itertools.islice(text_lines(path), header_line, None))
    lines = itertools.islice(text_lines(path), header_line, None)
    cells = _plain_cells(lines, header_line) if is_plain else _quoted_cells(lines, delimiter, header_line, path)
    yield from _under_header(cells, f"{path}, line", is_known)


def xlsx_rows(path: Path, is_known: IsKnown) -> Iterator[Row]:
    """The sheet that names the most known columns."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            for name in filter(lambda name: name.endswith((".xml", ".rels")), archive.namelist()):
                with archive.open(name) as part:
                    require_bounded(part, path, b"<")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}", "Save it again as xlsx or CSV.") from error
    try:
        headers = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, which would hide rows.
            head = [_sheet_cells(row) for row in sheet.iter_rows(max_row=_TITLE_ROWS, values_only=True)]
            headers.append((*_best_header(head, is_known), sheet))
        quality, header_line, sheet = max(headers, key=lambda header: header[0])
        if len(alike := [candidate.title for other, _, candidate in headers if other == quality and quality[0]]) > 1:
            raise InputError(
                f"{path} has several sheets with these columns: {first_few(alike)}",
                "Put all rows on one sheet, or save the one that you mean as its own file.",
            )
        rows = map(_sheet_cells, sheet.iter_rows(min_row=header_line + 1, values_only=True))
        yield from _under_header(enumerate(rows, start=header_line + 1), f"{path}, row", is_known)
    finally:
        book.close()


def _sheet_cells(row: Sequence[Any]) -> list[str]:
    from openpyxl.utils.escape import unescape

    return ["" if cell is None else unescape(str(cell)) for cell in row]


def _best_header(lines: Sequence[Sequence[str]], is_known: IsKnown) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits, and its place. With no known name, the first line that has text."""
    known = [len({cell for cell in cells if is_known(cell)}) for cells in lines]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in lines]
    if not any(filled):
        return (0, 0), 0
    place = known.index(max(known)) if any(known) else next(n for n, count in enumerate(filled) if count)
    return (known[place], filled[place]), place


def _has_a_row_per_line(lines: Iterable[str]) -> bool:
    """Tab-separated files are often unquoted, and a quotation mark is then only text."""
    return len({line.count("\t") for line in lines if line.strip("` \r\n")}) == 1


def _plain_cells(lines: Iterable[str], skipped: int) -> Iterator[Cells]:
    for number, line in enumerate(lines, start=skipped + 1):
        yield number, [_unquoted(cell) for cell in line.rstrip("\r\n").split("\t")]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _quoted_cells(lines: Iterable[str], delimiter: str, skipped: int, path: Path) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: cannot read this row ({error})",
            'Check its length and quotation marks: inside a quoted cell, write " as "".',
        ) from error


def _under_header(rows: Iterator[Cells], place: str, is_known: IsKnown) -> Iterator[Row]:
    number, cells = next(rows, (0, []))
    header = [cell.strip() for cell in cells]
    if repeated := {name for name in header if is_known(name) and header.count(name) > 1}:
        raise InputError(f"{place} {number}: the column {first_few(repeated)} occurs twice", "Rename or remove one.")
    names = list(filter(None, header))
    for number, cells in rows:
        stripped = [cell.strip().removeprefix("\ufeff") for cell in cells]
        if len(names) == 1 and not any(stripped[1:]) and header[0]:
            # Only its place says which example a cell belongs to, so none is passed over.
            yield Row(f"{place} {number}", {names[0]: cells[0] if cells else ""}, from_table=True)
            continue
        if stripped == header or not _is_record(stripped):
            continue
        if any(stripped[len(header) :]):
            raise InputError(
                f"{place} {number}: there are {len(cells)} cells under {len(header)} column names",
                "Put quotation marks around text that contains the separator.",
            )
        content = {name: cell for name, cell in itertools.zip_longest(header, cells[: len(header)]) if name}
        yield Row(f"{place} {number}", content, from_table=True)


def _is_record(cells: Sequence[str]) -> bool:
    """An empty row, a spreadsheet's row of totals and a Markdown fence are not."""
    first, *others = [cell for cell in cells if cell] or [""]
    return not (_NOT_A_RECORD.fullmatch(first) and all(map(_FIGURE.fullmatch, others)))
