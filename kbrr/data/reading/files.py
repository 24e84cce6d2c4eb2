"""Chooses the reader for a file."""

from collections.abc import Iterator
from pathlib import Path

from kbrr.data.reading.json_rows import json_rows
from kbrr.data.reading.parquet import parquet_rows
from kbrr.data.reading.rows import Row
from kbrr.data.reading.tables import IsKnown, csv_rows, xlsx_rows
from kbrr.errors import InputError

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CSV_SUFFIXES = (".csv", ".tsv", ".tab")
_BINARY_SUFFIXES = (".xls", ".ods", ".numbers", ".pkl", ".pickle", ".zip", ".pdf", ".docx")


def plain_name(path: Path) -> Path:
    return Path(path.name.removesuffix(".gz"))


def has_rows(path: Path) -> bool:
    return plain_name(path).suffix.lower() in (*_JSON_SUFFIXES, *_CSV_SUFFIXES, ".xlsx", ".parquet", *_BINARY_SUFFIXES)


def read_rows(path: Path, is_known: IsKnown) -> Iterator[Row]:
    suffix = plain_name(path).suffix.lower()
    if suffix in _BINARY_SUFFIXES:
        raise InputError(f"kbrr does not read {suffix} files such as {path}", "Save it as CSV, xlsx, Parquet or JSONL.")
    if suffix in _JSON_SUFFIXES:
        return json_rows(path)
    if suffix == ".parquet":
        return parquet_rows(path)
    return xlsx_rows(path, is_known) if suffix == ".xlsx" else csv_rows(path, is_known)
