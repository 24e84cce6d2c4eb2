"""Reads a user's text file, in whichever encoding their editor or spreadsheet saved it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kbrr.errors import InputError, first_line
from kbrr.progress import note

MAX_ROW_CHARACTERS = 2_000_000
_BLOCK_BYTES = 2**20
_MOST_EXPANSION, _HARMLESS_BYTES = 300, 32 * 2**20
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_AS_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def text_lines(path: Path, longest: int | None = MAX_ROW_CHARACTERS) -> Iterator[str]:
    """Lines that end only at LF, CRLF or CR, and keep their endings. A stray byte affects no other character."""
    with _blaming(path), _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1 if longest else -1), ""), start=1):
            if longest and len(line) > longest:
                raise too_long(f"{path}, line {number}")
            if not line.isascii() and _STRAY_BYTE.search(line):
                _say_once(path, number)
                line = line.translate(_AS_WINDOWS_1252)
            yield line


def read_text(path: Path) -> str:
    return "".join(text_lines(path, longest=None))


def require_bounded(expanded: IO[bytes] | io.BufferedIOBase, path: Path, separator: bytes) -> None:
    """Reads through compressed content, a block at a time, before anything tries to hold it."""
    size = unbroken = 0
    while block := expanded.read(_BLOCK_BYTES):
        size += len(block)
        unbroken = 0 if re.search(separator, block) else unbroken + len(block)
        if unbroken > 4 * MAX_ROW_CHARACTERS:
            raise too_long(str(path))
        require_modest_expansion(path, size)


def require_modest_expansion(path: Path, expanded_bytes: int) -> None:
    if expanded_bytes > max(_HARMLESS_BYTES, _MOST_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} expands to more than {_MOST_EXPANSION} times its size",
            "If it is the right file, unpack it or save it as CSV.",
        )


def too_long(where: str) -> InputError:
    return InputError(
        f"{where}: a row has more than {MAX_ROW_CHARACTERS:,} characters",
        "Check that this is the right file, with one record per line.",
    )


def _opened(path: Path) -> IO[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
        if opener is gzip.open:
            require_bounded(raw, path, rb"[\r\n\]}]")
    return opener(path, "rt", encoding=encoding, errors="surrogateescape", newline="")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}", "Check the path.") from error
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}", "Save it again, as UTF-8.") from error


_told: set[tuple[Path, int]] = set()


def _say_once(path: Path, number: int) -> None:
    """A file is read more than once, to find its form."""
    version = path.resolve(), path.stat().st_mtime_ns
    if version not in _told:
        _told.add(version)
        note(f"{path}, line {number}: this is not UTF-8. Such bytes, here and below, are read as Windows-1252.")
