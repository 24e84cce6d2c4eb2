"""Remembers which examples a checkpoint was trained on, as hashes, so that it is never tested on them."""

import hashlib
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from kbrr.errors import InputError
from kbrr.models.sources import ModelSource
from kbrr.records import Example

FILE = "trained-on.npy"


def record_of(examples: Iterable[Example]) -> bytes:
    content = io.BytesIO()
    np.save(content, np.unique(_hashes(examples)))
    return content.getvalue()


def require_unseen(source: ModelSource, examples: Sequence[Example]) -> None:
    path = Path(source.location) / FILE
    if source.commit is not None or not path.exists():
        return
    seen = int(np.isin(_hashes(examples), np.load(path, allow_pickle=False)).sum())
    if seen:
        raise InputError(
            f"The model in {source.location} was trained on {seen:,} of these {len(examples):,} examples",
            "The data has been split anew since. Delete that folder and train again, or restore the earlier split.",
        )


def _hashes(examples: Iterable[Example]) -> np.ndarray:
    texts = (json.dumps([example.group, example.context, example.references]).encode() for example in examples)
    return np.frombuffer(b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts), "<u8")
