"""Saved statistics of one metric, keyed by the very example and text that they were computed from."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kbrr.protocols import Floats, Judgements
from kbrr.storage import replacing

_KEY_BYTES = 12


def text_key(*texts: str) -> bytes:
    # No UTF-8 text contains the byte between them.
    return hashlib.blake2b(b"\xff".join(map(str.encode, texts)), digest_size=_KEY_BYTES).digest()


class ScoreCache:
    """Fixed-size records in a file that only grows, so an interrupted run keeps all whole ones.

    Each has a checksum. One that was changed is dropped, and so is computed again.
    """

    def __init__(self, name: str, read_from: Sequence[Path], write_to: Path | None) -> None:
        self._name, self._write_to = name, write_to
        self._places: dict[bytes, int] = {}
        self._parts: list[Floats] = []
        self.reasons: dict[bytes, str] = {}
        self.changed: list[Path] = []
        for folder in read_from:
            for path in folder.glob(f"scores/{name}-*.bin"):
                self._read(path, may_mend=folder == write_to)
            self._read_reasons(folder / "scores" / f"{name}.jsonl")

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def rows(self, keys: Sequence[bytes]) -> Floats:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0][[self._places[key] for key in keys]]

    def add(self, keys: Sequence[bytes], judgements: Judgements) -> None:
        rows, reasons = judgements.rows, {keys[place]: reason for place, reason in judgements.reasons.items()}
        self._hold(keys, rows)
        self.reasons |= reasons
        if self._write_to is None:
            return
        folder = self._write_to / "scores"
        folder.mkdir(exist_ok=True)
        if reasons:
            with (folder / f"{self._name}.jsonl").open("a", encoding="utf-8") as lines:
                # From a new line, in case the last write was cut short.
                lines.write("\n" + json.dumps({key.hex(): reason for key, reason in reasons.items()}))
        records = np.zeros(len(keys), _layout(rows.shape[1]))
        records["key"], records["row"] = keys, rows
        records["check"] = self._checks(records)
        records = np.delete(records, list(judgements.unsettled))
        with (folder / f"{self._name}-{rows.shape[1]}.bin").open("ab") as file:
            file.truncate(file.tell() - file.tell() % records.itemsize)
            file.write(records.tobytes())

    def _read(self, path: Path, may_mend: bool) -> None:
        layout = _layout(int(path.stem.rpartition("-")[2]))
        records = np.fromfile(path, layout, count=path.stat().st_size // layout.itemsize)
        whole = records[records["check"] == self._checks(records)]
        self._hold(whole["key"].tolist(), whole["row"])
        if len(whole) < len(records):
            self.changed.append(path)
            if may_mend:
                with replacing(path) as draft:
                    whole.tofile(draft)

    def _read_reasons(self, path: Path) -> None:
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                self.reasons |= {bytes.fromhex(key): str(reason) for key, reason in json.loads(line).items()}
            except (ValueError, AttributeError):
                continue  # The metric's general reason stands in for one that was lost.

    def _checks(self, records: np.ndarray) -> list[int]:
        content, size, start = records.tobytes(), records.itemsize, zlib.crc32(self._name.encode())
        return [zlib.crc32(content[place + 4 : place + size], start) for place in range(0, len(content), size)]

    def _hold(self, keys: Sequence[bytes], rows: Floats) -> None:
        # One text has one row, even where two folders differ in its last digits.
        first = sum(map(len, self._parts))
        self._places.update(zip(keys, range(first, first + len(keys)), strict=True))
        self._parts.append(rows)


def _layout(width: int) -> np.dtype:
    return np.dtype([("check", "<u4"), ("key", f"V{_KEY_BYTES}"), ("row", "<f8", (width,))])
