"""Counts the n-grams that many responses share with their targets, with array operations only."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
T = TypeVar("T")


@dataclass(frozen=True)
class Packed:
    """Token sequences laid end to end, as numbers from 1 up. A 0 follows each sequence."""

    tokens: Ints
    lengths: Ints

    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths)), self.lengths + 1)


Packer = Callable[[Sequence[str]], Packed]


def word_packer(tokenize: Callable[[str], Iterable[str]]) -> Packer:
    """Packs texts, giving a token the same number in every call."""
    number = defaultdict[str, int](itertools.count(1).__next__).__getitem__

    def pack(texts: Sequence[str]) -> Packed:
        numbered = {text: [*map(number, tokenize(text)), 0] for text in dict.fromkeys(texts)}
        rows = [numbered[text] for text in texts]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return Packed(np.fromiter(itertools.chain.from_iterable(rows), np.int64, lengths.sum()), lengths - 1)

    return pack


def pack_characters(texts: Sequence[str]) -> Packed:
    squeezed = ["".join(text.split()) for text in texts]
    codes = np.frombuffer(" ".join([*squeezed, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
    tokens = np.where(codes == ord(" "), 0, codes.astype(np.int64) + 1)
    return Packed(tokens, np.fromiter(map(len, squeezed), np.int64, len(squeezed)))


def distinct(items: Sequence[T]) -> tuple[list[T], Ints]:
    """The distinct items, and each item's place among them."""
    places: dict[T, int] = {}
    found = np.array([places.setdefault(item, len(places)) for item in items], dtype=np.int64)
    return list(places), found


def ngram_totals(lengths: Ints, orders: int) -> Ints:
    return np.maximum(lengths[:, None] - np.arange(orders), 0)


def pair_counts(responses: Sequence[str], targets: Sequence[str], pack: Packer, orders: int) -> tuple[Ints, Ints, Ints]:
    """By pair and order: the n-grams of the response, those of the target, and those that they share."""
    texts, places = distinct(targets)
    packed_responses, packed_targets = pack(responses), pack(texts)
    shared = clipped_matches(packed_responses, places, packed_targets, np.arange(len(texts)), orders)
    totals = (ngram_totals(packed_responses.lengths, orders), ngram_totals(packed_targets.lengths[places], orders))
    return *totals, shared


def clipped_matches(responses: Packed, response_sets: Ints, targets: Packed, target_sets: Ints, orders: int) -> Ints:
    """By response and order, its n-grams that its set of targets has too, at most as often as one has.

    An n-gram's number is made from the number of its first n-1 tokens and its last token, so only
    the n-grams that matched at one order are looked at in the next.
    """
    base = int(max(responses.tokens.max(), targets.tokens.max())) + 1
    target_at, response_at = np.arange(len(targets.tokens)), np.arange(len(responses.tokens))
    target_owners, response_owners = targets.owners(), responses.owners()
    target_grams, response_grams = target_sets[target_owners], response_sets[response_owners]
    matches = np.zeros((len(responses.lengths), orders), dtype=np.int64)
    for order in range(orders):
        going_on = targets.tokens[target_at] > 0
        target_at = target_at[going_on]
        if not len(target_at):
            break
        keys = target_grams[going_on] * base + targets.tokens[target_at]
        known, target_grams, allowed = np.unique(keys, return_inverse=True, return_counts=True)
        if len(target_sets) > target_sets[-1] + 1:
            _, grams, counts = count_pairs(target_owners[target_at], target_grams, len(known))
            allowed = np.zeros_like(allowed)
            np.maximum.at(allowed, grams, counts)
        keys = response_grams * base + responses.tokens[response_at]
        response_grams = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        found = known[response_grams] == keys
        response_at, response_grams = response_at[found], response_grams[found]
        owners, grams, counts = count_pairs(response_owners[response_at], response_grams, len(known))
        matches[:, order] = np.bincount(owners, np.minimum(counts, allowed[grams]), len(matches))
        target_at, response_at = target_at + 1, response_at + 1
    return matches


def count_pairs(owners: Ints, grams: Ints, gram_count: int) -> tuple[Ints, Ints, Ints]:
    """Each distinct (owner, n-gram), in order, and how often it occurs."""
    bits = gram_count.bit_length()
    pairs, counts = np.unique(owners << bits | grams, return_counts=True)
    return pairs >> bits, pairs & ((1 << bits) - 1), counts
