"""Remembers which examples a checkpoint was trained on, as hashes, so that it is never tested on them."""

import hashlib
import io
import json
import string
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from kbrr.errors import InputError
from kbrr.records import Example

FILE = "trained-on.npy"


def record_of(examples: Iterable[Example]) -> bytes:
    content = io.BytesIO()
    np.save(content, np.unique(np.array([digest for example in examples for digest in _hashes(example)], "<u8")))
    return content.getvalue()


def require_unseen(checkpoint: Path, examples: Sequence[Example]) -> None:
    if not (checkpoint / FILE).exists():
        return
    trained_on = set(np.load(checkpoint / FILE, allow_pickle=False).tolist())
    seen = sum(not trained_on.isdisjoint(_hashes(example)) for example in examples)
    if seen:
        raise InputError(
            f"The model in {checkpoint} was trained on {seen:,} of these {len(examples):,} examples",
            "The data has been split anew since. Delete that folder and train again, or restore the earlier split.",
        )


def _hashes(example: Example) -> list[int]:
    """An example is known by its texts. An imported review is also known by what no masking changes."""
    forms: list[object] = [[example.group, example.context, example.references]]
    if "hotel" in example.fields:
        found = (word.strip(string.punctuation) for word in example.context_text.split())
        forms.append([example.group, example.id, [word for word in found if word.isalpha() and word.islower()]])
    digests = (hashlib.blake2b(json.dumps(form).encode(), digest_size=8).digest() for form in forms)
    return [int.from_bytes(digest, "little") for digest in digests]
