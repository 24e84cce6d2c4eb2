"""Saved statistics of one metric, keyed by the very text that they were computed from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kbrr.protocols import Floats

_KEY_BYTES = 16


def text_key(*texts: str) -> bytes:
    digest = hashlib.blake2b(digest_size=_KEY_BYTES)
    for text in texts:
        digest.update(text.encode() + b"\xff")  # No UTF-8 text contains this byte.
    return digest.digest()


class ScoreCache:
    """Fixed-size records in a file that only grows, so an interrupted run keeps all whole ones."""

    def __init__(self, name: str, read_from: Sequence[Path], write_to: Path | None) -> None:
        self._name, self._write_to = name, write_to
        self._places: dict[bytes, int] = {}
        self._parts: list[Floats] = []
        for folder in read_from:
            for path in folder.glob(f"scores/{name}-*.bin"):
                layout = _layout(int(path.stem.rpartition("-")[2]))
                records = np.fromfile(path, layout, count=path.stat().st_size // layout.itemsize)
                self._hold(records["key"].tolist(), records["row"])

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def rows(self, keys: Sequence[bytes]) -> Floats:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0][[self._places[key] for key in keys]]

    def add(self, keys: Sequence[bytes], rows: Floats) -> None:
        self._hold(keys, rows)
        if self._write_to is None:
            return
        records = np.empty(len(keys), _layout(rows.shape[1]))
        records["key"], records["row"] = keys, rows
        path = self._write_to / "scores" / f"{self._name}-{rows.shape[1]}.bin"
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.truncate(file.tell() - file.tell() % records.itemsize)
            file.write(records.tobytes())

    def _hold(self, keys: Sequence[bytes], rows: Floats) -> None:
        # One text has one row, even where two folders differ in its last digits.
        first = sum(map(len, self._parts))
        self._places.update(zip(keys, range(first, first + len(keys)), strict=True))
        self._parts.append(rows)


def _layout(width: int) -> np.dtype:
    return np.dtype([("key", f"V{_KEY_BYTES}"), ("row", "<f8", (width,))])
