"""Counts the n-grams that many responses share with their targets, with array operations only."""

import functools
import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
T = TypeVar("T")

_LARGEST_TABLE = 2**24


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


def spaced_packer(tokens_of_word: Callable[[str], Iterable[str]]) -> Packer:
    """The same, for a tokenizer that looks at no more than a word between spaces. Each such word is split once."""
    number = defaultdict[str, int](itertools.count(1).__next__).__getitem__
    numbers_of = functools.cache(lambda word: array("q", map(number, tokens_of_word(word))).tobytes())

    def pack(texts: Sequence[str]) -> Packed:
        rows = [b"".join(map(numbers_of, text.split())) for text in texts]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows)) // 8
        return Packed(np.frombuffer(bytes(8).join([*rows, b""]), np.int64), lengths)

    return pack


def pack_characters(texts: Sequence[str]) -> Packed:
    squeezed = ["".join(text.split()) for text in texts]
    codes = np.frombuffer(" ".join([*squeezed, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
    tokens = np.where(codes == ord(" "), 0, codes + 1).astype(np.int64)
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
    target_tokens, response_tokens, base = _renumbered(targets.tokens, responses.tokens)
    target_at, response_at = np.arange(len(targets.tokens)), np.arange(len(responses.tokens))
    target_owners, response_owners = targets.owners(), responses.owners()
    target_grams, response_grams = target_sets[target_owners], response_sets[response_owners]
    matches = np.zeros((len(responses.lengths), orders), dtype=np.int64)
    for order in range(orders):
        going_on = target_tokens[target_at] > 0
        target_at = target_at[going_on]
        if not len(target_at):
            break
        known, allowed = np.unique(keys := target_grams[going_on] * base + target_tokens[target_at], return_counts=True)
        place_of = _finder(known)
        target_grams = place_of(keys)
        if len(target_sets) > target_sets[-1] + 1:
            _, grams, counts = count_pairs(target_owners[target_at], target_grams, len(known))
            allowed = np.zeros_like(allowed)
            np.maximum.at(allowed, grams, counts)
        keys = response_grams * base + response_tokens[response_at]
        response_grams = place_of(keys)
        found = np.flatnonzero(known[response_grams] == keys)
        response_at, response_grams = response_at[found], response_grams[found]
        owners, grams, counts = count_pairs(response_owners[response_at], response_grams, len(known))
        matches[:, order] = np.bincount(owners, np.minimum(counts, allowed[grams]), len(matches))
        target_at, response_at = target_at + 1, response_at + 1
    return matches


def _renumbered(targets: Ints, responses: Ints) -> tuple[Ints, Ints, int]:
    """With the fewest numbers, and their count. All tokens that no target has share the last."""
    is_known = np.bincount(targets, minlength=responses.max() + 1) > 0
    count = int(is_known.sum())
    numbers = np.where(is_known, np.cumsum(is_known) - 1, count)
    return numbers[targets], numbers[responses], count + 1


def _finder(known: Ints) -> Callable[[Ints], Ints]:
    """Gives each key's place among these sorted ones, and any valid place for a key that is not there."""
    if known[-1] > _LARGEST_TABLE:
        return lambda keys: np.minimum(np.searchsorted(known, keys), len(known) - 1)
    table = np.empty(known[-1] + 1, np.uint32)
    table[known] = np.arange(len(known))
    return lambda keys: np.minimum(table.take(keys, mode="clip"), len(known) - 1).astype(np.int64)


def count_pairs(owners: Ints, grams: Ints, gram_count: int) -> tuple[Ints, Ints, Ints]:
    """Each distinct (owner, n-gram), in order, and how often it occurs."""
    bits = gram_count.bit_length()
    pairs, counts = np.unique(owners << bits | grams, return_counts=True)
    return pairs >> bits, pairs & ((1 << bits) - 1), counts
