"""Gives a task's examples: a whole split, or a fixed sample of it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from kbrr.errors import InputError, unknown_name
from kbrr.records import Example
from kbrr.specs import registry
from kbrr.specs.schema import TaskSpec
from kbrr.storage import fingerprint_all


class PartOfFile(list[Example]):
    """Examples whose ids are places in a file of `file_rows` rows. The other rows are not to be answered."""

    def __init__(self, examples: Iterable[Example], file_rows: int) -> None:
        super().__init__(examples)
        self.file_rows = file_rows


def load_split(task: TaskSpec, split: str | None = None, limit: int | None = None) -> Sequence[Example]:
    split = split or task.corpus.default_split
    if not (examples := whole_split(task, split)):
        raise InputError(f"The {split} split of {task.name} is empty", "Choose another split, or add data.")
    return examples if limit is None else spread_sample(examples, limit)


def whole_split(task: TaskSpec, split: str) -> Sequence[Example]:
    if split not in task.corpus.splits:
        raise unknown_name(f"split of {task.name}", split, task.corpus.splits)
    loader = registry.load("corpus", task.corpus.loader)
    return registry.construct(loader, f"the corpus of {task.name}", task.corpus.settings, task=task, split=split)


def spread_sample(examples: Sequence[Example], limit: int) -> Sequence[Example]:
    """Take one example from each group in turn. A larger sample contains every smaller one."""
    if limit < 1:
        raise InputError(f"The limit is {limit}", "Give a limit of at least 1.")
    if limit >= len(examples):
        return examples
    groups = defaultdict(list)
    for position, example in enumerate(examples):
        groups[example.group].append((shuffle_key(example.id), position))
    turns = sorted(
        (turn, shuffle_key(group), position)
        for group, members in groups.items()
        for turn, (_, position) in enumerate(sorted(members))
    )
    return [examples[position] for position in sorted(position for *_, position in turns[:limit])]


def examples_fingerprint(examples: Sequence[Example]) -> str:
    return fingerprint_all(map(identifying_texts, examples))


def identifying_texts(example: Example) -> list[Any]:
    return [example.id, example.group, example.context, list(example.knowledge.items()), example.references]


def shuffle_key(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=8).digest()
