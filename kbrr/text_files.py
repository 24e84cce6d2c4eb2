"""Opens a user's text file, in whichever encoding their editor or spreadsheet saved it."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kbrr.errors import InputError, first_line

_BYTES_SNIFFED = 8_000_000


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A stream whose lines end only at LF, CRLF or CR, and keep their endings."""
    from bs4 import UnicodeDammit

    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rb") as raw:
            head = raw.read(_BYTES_SNIFFED)
        if len(head) == _BYTES_SNIFFED:
            head = head[: head.rfind(b"\n")]
        encoding = UnicodeDammit(head, user_encodings=["utf-8", "windows-1252"]).original_encoding
        with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        if error.filename != str(path):
            raise
        raise InputError(f"Cannot read {path}: {error.strerror}", "Check the path.") from error
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}", "Save it again, as UTF-8.") from error


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()
