"""A run folder's examples and responses, a JSON line each. A checksum on each line shows an edit."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.errors import InputError
from kbrr.records import Example, Response

EXAMPLES, RESPONSES = "examples.jsonl", "responses.jsonl"
ResponseKey = tuple[str, str, int]
"""The system, the example's id and the seed."""

_EXAMPLE_PARTS = ("id", "group", "context", "knowledge", "references", "fields", "passages")
_OWN_PARTS = ("knowledge", "fields", "passages")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
_CHECK_CHARACTERS = len(', "check": "12345678"}\n')


def key_of(response: Response) -> ResponseKey:
    return response.system, response.id, response.seed


def example_line(example: Example) -> bytes:
    return _line({name: getattr(example, name) for name in _EXAMPLE_PARTS})


def response_line(response: Response, example: Example) -> bytes:
    row: dict[str, Any] = {"system": response.system, "id": response.id, "seed": response.seed}
    row |= {"response": response.text, "status": response.status}
    if response.details:
        row["details"] = dict(response.details)
    if own_example := response.example:
        row["own"] = {
            name: getattr(own_example, name)
            for name in _OWN_PARTS
            if getattr(own_example, name) != getattr(example, name)
        }
    return _line(row)


def read_examples(folder: Path, has_checks: bool) -> list[Example]:
    path, examples = folder / EXAMPLES, []
    for number, row in _rows(path, has_checks, "Delete the file, and repeat the command that made the run."):
        try:
            examples.append(Example(**row))
        except TypeError as error:
            raise _damaged(path, number) from error
    return examples


def read_responses(folder: Path, has_checks: bool, examples: Mapping[str, Example]) -> dict[ResponseKey, Response]:
    """A later line replaces an earlier one, which only happens to a failure."""
    path, responses = folder / RESPONSES, {}
    remedy = "Restore that line, or delete it and repeat the command that made the run."
    for number, row in _rows(path, has_checks, remedy):
        try:
            own_example = replace(examples[row["id"]], **row["own"]) if "own" in row and examples else None
            details = row.get("details", {})
            response = Response(
                row["system"], row["id"], row["seed"], row["response"], row["status"], details, own_example
            )
        except (KeyError, TypeError) as error:
            raise _damaged(path, number) from error
        responses[key_of(response)] = response
    return responses


def whole_length(path: Path) -> int:
    """A last line with no ending is what a kill or a full disk left behind."""
    with path.open("rb") as file:
        return sum(len(line) for line in file if line.endswith(b"\n"))


def _line(row: Mapping[str, Any]) -> bytes:
    return _sealed(_encode(row)[:-1].encode("utf-8", "backslashreplace"))


def _sealed(start: bytes) -> bytes:
    return b'%s, "check": "%08x"}\n' % (start, zlib.crc32(start))


def _rows(path: Path, has_checks: bool, remedy: str) -> Iterator[tuple[int, dict[str, Any]]]:
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if not line.endswith(b"\n"):
                return
            try:
                row = dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise _damaged(path, number) from error
            # Git on Windows changes the line endings, which changes no text.
            line = line.rstrip(b"\r\n") + b"\n"
            is_sealed = row.pop("check", None) is not None
            if (has_checks or is_sealed) and line != _sealed(line[:-_CHECK_CHARACTERS]):
                raise InputError(f"{path}, line {number}: the file was changed after kbrr wrote it", remedy)
            yield number, row


def _damaged(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}, line {number}: this line was changed or is damaged",
        "Delete that line and repeat the command that made the run.",
    )
