"""Finds texts that are the same but for names, numbers and small edits."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from kbrr.text.words import words

SIMILARITY = 0.7
"""Two texts are near-copies when the Jaccard similarity of their word pairs reaches this."""

_NAME_OR_NUMBER = regex.compile(r"<[A-Z]+>|(?<=[\p{L},] +|\b(?:Mrs?|Ms|Dr)\. *)\p{Lu}[\p{L}'’-]+|\p{N}+")

Shingles = frozenset[tuple[str, str]]


def shingles(text: str, language: str = "en") -> Shingles:
    """The text's word pairs, without masks, numbers and words capitalised in mid-sentence."""
    kept = words(_NAME_OR_NUMBER.sub(" ", text), language) or [text.strip()]
    return frozenset(zip(["", *kept], [*kept, ""], strict=True))


def are_near(first: Shingles, second: Shingles) -> bool:
    shared = len(first & second)
    return shared >= SIMILARITY * (len(first) + len(second) - shared) - 1e-9


def have_near_copy(texts: Sequence[str], language: str = "en") -> list[bool]:
    """For each text, whether another one is a near-copy of it. Exact, without comparing all pairs."""
    shingled = [shingles(text, language) for text in texts]
    copies = Counter(shingled)
    frequency = Counter(shingle for each in copies for shingle in each)
    # Near-copies share so much that they must share one of each other's rarest few word pairs.
    rarest, holders = {}, defaultdict(list)
    for each in copies:
        ranked = sorted(each, key=lambda shingle: (frequency[shingle], shingle))
        rarest[each] = ranked[: len(each) - math.floor(SIMILARITY * len(each)) + 1]
        for shingle in rarest[each]:
            holders[shingle].append(each)

    def is_copied(each: Shingles) -> bool:
        candidates = {other for shingle in rarest[each] for other in holders[shingle]} - {each}
        return any(are_near(each, other) for other in candidates)

    copied = {each: count > 1 or is_copied(each) for each, count in copies.items()}
    return [copied[each] for each in shingled]
