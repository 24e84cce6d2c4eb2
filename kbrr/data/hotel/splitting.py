"""Deals whole families of replies, or whole hotels, into splits, and measures what still leaks."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_matrix

from kbrr.text.near_copies import SIMILARITY, Shingles, shingles

_MOST_HELD_OUT = 12_000
# One template, repeated, would otherwise fill a test set.
LARGEST_FAMILY = 0.1
# Any hotel may be drawn, but for one that would leave little to train on.
LARGEST_HOTEL = 2.5


def deal(units: Sequence[object], share: float, seed: int, largest: float) -> list[str]:
    """A split for each row. Rows of one unit stay together; test and valid get about `share` each.

    Units of more than `largest` times that share are taken last.
    """
    sizes = Counter(units)
    target = min(max(1, round(share * len(units))), _MOST_HELD_OUT)
    shuffled = sorted(sizes, key=lambda unit: hashlib.sha256(f"{seed} {unit}".encode()).digest())
    # Small units first, in seeded order, then the others from the smallest up.
    waiting = sorted(shuffled, key=lambda unit: max(sizes[unit], largest * target))
    held_out: dict[object, str] = {}
    filled = Counter({"test": 0, "valid": 0})
    for unit in waiting[:-1]:
        split = min(filled, key=filled.__getitem__)
        if filled[split] and filled[split] + sizes[unit] / 2 > target:
            continue
        held_out[unit] = split
        filled[split] += sizes[unit]
    return [held_out.get(unit, "train") for unit in units]


def leakage(test_replies: Sequence[str], training_replies: Iterable[str]) -> tuple[int, int]:
    """How many of the test replies are in training verbatim, and how many have a near-copy there.

    This compares every pair exactly, so it also checks the approximate grouping that made the split.
    """
    test = [shingles(reply) for reply in test_replies]
    columns = {shingle: place for place, shingle in enumerate({shingle for shingles in test for shingle in shingles})}

    def matrix(rows: Sequence[Shingles]) -> csr_matrix:
        known = [[columns[shingle] for shingle in shingles & columns.keys()] for shingles in rows]
        places = list(itertools.chain.from_iterable(known))
        edges = np.cumsum([0, *map(len, known)])
        return csr_matrix((np.ones(len(places), np.float32), places, edges), (len(rows), len(columns)))

    wanted, test_sizes = matrix(test).T.toarray(), np.array([len(shingles) for shingles in test])
    unseen, has_near_copy = set(test_replies), np.zeros(len(test), bool)
    training = iter(training_replies)
    while test and (chunk := set(itertools.islice(training, 2000))):
        unseen -= chunk
        rows = [shingles(reply) for reply in chunk]
        shared = matrix(rows) @ wanted
        union = np.array([len(shingles) for shingles in rows])[:, None] + test_sizes - shared
        has_near_copy |= (shared >= SIMILARITY * union - 1e-9).any(axis=0)
    return sum(reply not in unseen for reply in test_replies), int(has_near_copy.sum())
