"""A metric's chance level: its score when each response is compared with somebody else's text."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kbrr.metrics.base import targets_of
from kbrr.protocols import Side
from kbrr.records import Example


def with_decoys(examples: Sequence[Example], side: Side) -> list[Example]:
    """Give each example another group's knowledge, or another context of its own group.

    The choice is fixed by the ids, so it is the same for every system. An example for which there
    is no different text gets none, and is left out.
    """
    pools = defaultdict(list)
    for example in sorted(examples, key=lambda example: hashlib.sha256(example.id.encode()).digest()):
        if targets_of(example, side):
            pools[example.group if side == "src" else ""].append(example)
    donors = {example.id: donor for pool in pools.values() for example, donor in _donors(pool, side)}
    nothing = Example("", "")
    if side == "k":
        return [_with_knowledge_of(example, donors.get(example.id, nothing)) for example in examples]
    return [replace(example, context=donors.get(example.id, nothing).context) for example in examples]


def _with_knowledge_of(example: Example, donor: Example) -> Example:
    return replace(example, knowledge=donor.knowledge, passages=donor.passages)


def _donors(pool: Sequence[Example], side: Side) -> Iterator[tuple[Example, Example]]:
    texts = [targets_of(example, side) for example in pool]
    if len(set(texts)) == 1 or (side == "k" and len({example.group for example in pool}) == 1):
        return
    for place, example in enumerate(pool):
        for other in (offset % len(pool) for offset in range(place + 1, place + len(pool))):
            if texts[other] != texts[place] and (side == "src" or pool[other].group != example.group):
                yield example, pool[other]
                break
