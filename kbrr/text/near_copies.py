"""Finds texts that are the same but for names, numbers and small edits."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import regex

from kbrr.text.words import words

SIMILARITY = 0.7
"""Two texts are near-copies when the Jaccard similarity of their word pairs reaches this."""

_NAME_OR_NUMBER = regex.compile(r"<[A-Z]+>|(?<=[\p{L},] +|\b(?:Mrs?|Ms|Dr)\. *)\p{Lu}[\p{L}'’-]+|\p{N}+")
_CANDIDATES_ONE_BY_ONE, _COMMON_COLUMNS, _ROWS_AT_ONCE, _FLOAT32_ERROR = 100, 512, 1024, 0.01

Shingles = frozenset[tuple[str, str]]


def shingles(text: str, language: str = "en") -> Shingles:
    """The text's word pairs, without masks, numbers and words capitalised in mid-sentence."""
    kept = words(_NAME_OR_NUMBER.sub(" ", text), language) or [text.strip()]
    return frozenset(zip(["", *kept], [*kept, ""], strict=True))


def are_near(first: Shingles, second: Shingles) -> bool:
    shared = len(first & second)
    return shared >= SIMILARITY * (len(first) + len(second) - shared) - 1e-9


def have_near_copy(texts: Sequence[str], language: str = "en") -> list[bool]:
    """For each text, whether another one is a near-copy of it. Exact, without comparing all pairs one by one."""
    shingled = [shingles(text, language) for text in texts]
    copies = Counter(shingled)
    frequency = Counter(shingle for each in copies for shingle in each)
    rank = {shingle: place for place, (shingle, _) in enumerate(frequency.most_common())}
    # Near-copies share so much that they must share one of each other's rarest few word pairs.
    rarest, holders = {}, defaultdict(list)
    for each in copies:
        rarest[each] = sorted(map(rank.__getitem__, each))[math.floor(SIMILARITY * len(each) - 1e-9) :]
        for number in rarest[each]:
            holders[number].append(each)
    copied = {each for each, count in copies.items() if count > 1}
    crowded = []
    for each in copies:
        if sum(len(holders[number]) for number in rarest[each]) > _CANDIDATES_ONE_BY_ONE:
            crowded.append(each)
            continue
        for other in {other for number in rarest[each] for other in holders[number]} - {each}:
            if not (each in copied and other in copied) and are_near(each, other):
                copied |= {each, other}
    copied |= _near_among(crowded)
    return [each in copied for each in shingled]


def _near_among(texts: Sequence[Shingles]) -> set[Shingles]:
    """Templated texts have no rare word pair. A matrix product bounds what each two share, and few pass it."""
    frequency = Counter(shingle for each in texts for shingle in each)
    common = [shingle for shingle, count in frequency.most_common(_COMMON_COLUMNS) if count > 1]
    column = {shingle: place for place, shingle in enumerate(common)}
    left = np.zeros((len(texts), len(column) + 3), np.float32)
    for vector, each in zip(left, texts, strict=True):
        places = [column[shingle] for shingle in each if shingle in column]
        vector[places] = 1
        # The product of two roots is at least the smaller of the two counts of other word pairs.
        others = sum(frequency[shingle] > 1 for shingle in each) - len(places)
        vector[-3:] = math.sqrt(others), -SIMILARITY / (1 + SIMILARITY) * len(each), 1
    # With the last two columns crossed, the product is what two texts may share, less what near-copies must.
    right = left[:, [*range(len(column) + 1), -1, -2]]
    is_copied = np.zeros(len(texts), bool)
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        for first in range(start, len(texts), _ROWS_AT_ONCE):
            slack = left[start : start + _ROWS_AT_ONCE] @ right[first : first + _ROWS_AT_ONCE].T
            for row in np.flatnonzero(slack.max(axis=1) > -_FLOAT32_ERROR).tolist():
                _mark_near(texts, start + row, first + np.flatnonzero(slack[row] > -_FLOAT32_ERROR), is_copied)
    return set(itertools.compress(texts, is_copied))


def _mark_near(texts: Sequence[Shingles], own: int, candidates: np.ndarray, is_copied: np.ndarray) -> None:
    for other in (candidates[~is_copied[candidates]] if is_copied[own] else candidates).tolist():
        if other != own and not (is_copied[own] and is_copied[other]) and are_near(texts[own], texts[other]):
            is_copied[[own, other]] = True
