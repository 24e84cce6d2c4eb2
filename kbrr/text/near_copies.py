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
    frequency = Counter(shingle for copy in copies for shingle in copy)
    rank = {shingle: place for place, (shingle, _) in enumerate(frequency.most_common())}
    # Near-copies share so much that they must share one of each other's rarest few word pairs.
    rarest, holders = {}, defaultdict(list)
    for text_set in copies:
        rarest[text_set] = sorted(map(rank.__getitem__, text_set))[math.floor(SIMILARITY * len(text_set) - 1e-9) :]
        for number in rarest[text_set]:
            holders[number].append(text_set)
    copied = {distinct for distinct, count in copies.items() if count > 1}
    crowded = []
    for text_set in copies:
        if sum(len(holders[number]) for number in rarest[text_set]) > _CANDIDATES_ONE_BY_ONE:
            crowded.append(text_set)
            continue
        for other in {other for number in rarest[text_set] for other in holders[number]} - {text_set}:
            if not (text_set in copied and other in copied) and are_near(text_set, other):
                copied |= {text_set, other}
    copied |= _near_among(crowded)
    return [text_shingles in copied for text_shingles in shingled]


def _near_among(texts: Sequence[Shingles]) -> set[Shingles]:
    """Templated texts have no rare word pair. Matrix products count what each two share: a dense one the commonest
    pairs, and a sparse one the rest.
    """
    if not texts:
        return set()
    from scipy.sparse import csr_matrix

    frequency = Counter(shingle for shingles in texts for shingle in shingles)
    column = {shingle: place for place, (shingle, _) in enumerate(frequency.most_common())}
    sizes = np.array([len(shingles) for shingles in texts])
    places = np.fromiter((column[shingle] for shingles in texts for shingle in shingles), int)
    holds = csr_matrix((np.ones(len(places), np.float32), places, np.cumsum([0, *sizes])))
    common, rare = holds[:, :_COMMON_COLUMNS].toarray(), holds[:, _COMMON_COLUMNS:]
    # Near-copies share at least the sum of their two halves.
    halves = (SIMILARITY / (1 + SIMILARITY) * sizes).astype(np.float32)
    blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(texts), _ROWS_AT_ONCE)]
    rare_rows, rare_columns = [rare[block] for block in blocks], [rare[block].T.tocsr() for block in blocks]
    is_copied = np.zeros(len(texts), bool)
    for first, second in itertools.combinations_with_replacement(range(len(blocks)), 2):
        rows, columns = blocks[first], blocks[second]
        if is_copied[rows].all() and is_copied[columns].all():
            continue
        shared, of_rare = common[rows] @ common[columns].T, (rare_rows[first] @ rare_columns[second]).tocoo()
        shared[of_rare.row, of_rare.col] += of_rare.data
        shared -= halves[columns]
        is_near = shared >= halves[rows, None] - _FLOAT32_ERROR
        if first == second:
            np.fill_diagonal(is_near, False)
        is_copied[rows] |= is_near.any(axis=1)
        is_copied[columns] |= is_near.any(axis=0)
    return set(itertools.compress(texts, is_copied))
