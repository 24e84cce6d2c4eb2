"""Groups replies into families of near-copies by MinHash, in time and memory that grow with their number."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from kbrr.text.near_copies import SIMILARITY, shingles

_BANDS, _HASHES_PER_BAND = 32, 4
# The estimate of a similarity has a deviation of 0.04, and a missed pair is a leak.
_ESTIMATE_THAT_JOINS = SIMILARITY - 0.08
_PAIRS_AT_ONCE = 50_000


def reply_families(replies: Iterable[str], count: int) -> NDArray[np.int32]:
    """A number for each reply, which near-copies share, directly or through others."""
    multipliers, offsets = np.random.PCG64(0).random_raw((2, _BANDS * _HASHES_PER_BAND, 1))
    signatures = np.empty((count, _BANDS * _HASHES_PER_BAND), np.uint16)
    for place, reply in enumerate(replies):
        hashed = np.array([zlib.crc32(f"{first} {second}".encode()) for first, second in shingles(reply)], np.uint64)
        signatures[place] = ((multipliers | 1) * hashed + offsets).min(axis=1) >> 32 & 0xFFFF
    families = np.arange(count, dtype=np.int32)
    for band in signatures.view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        first, second = order[:-1], order[1:]
        candidates = np.flatnonzero((band[first] == band[second]) & (families[first] != families[second]))
        near = np.zeros(len(first), bool)
        for start in range(0, len(candidates), _PAIRS_AT_ONCE):
            pairs = candidates[start : start + _PAIRS_AT_ONCE]
            near[pairs] = (signatures[first[pairs]] == signatures[second[pairs]]).mean(axis=1) >= _ESTIMATE_THAT_JOINS
        links = coo_matrix((np.ones(near.sum()), (families[first[near]], families[second[near]])), (count, count))
        families = connected_components(links, directed=False)[1][families]
    return families
