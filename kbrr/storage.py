"""Fingerprints, and files that survive an interrupted write."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from kbrr.errors import InputError


def fingerprint(value: object) -> str:
    return fingerprint_all([value])


def fingerprint_all(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        yield path  # A pipe or device is written to, never replaced.
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """Read one of kbrr's own JSON files, whose `format` is at most the one that this release writes."""
    try:
        content = json.loads(path.read_bytes())
        found = content["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not kbrr's", "Restore it, or use another folder.") from error
    if found not in range(1, version + 1):
        raise InputError(f"{path} has format {found}, and this kbrr reads up to format {version}", "Upgrade kbrr.")
    return content


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold the folder against other kbrr processes. The system frees it if this one is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another kbrr process is writing to {folder}", "Wait for it to end, or use another folder."
        ) from error
    with lock:
        yield


def differences(saved: Mapping[str, Any], wanted: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Name each setting on which two nested mappings disagree."""
    found = []
    for key in {**saved, **wanted}:
        old, new = saved.get(key), wanted.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            found += differences(old, new, f"{prefix}{key}.")
        elif old != new:
            found.append(f"{prefix}{key} is {json.dumps(old)[:80]} there and {json.dumps(new)[:80]} here")
    return found
