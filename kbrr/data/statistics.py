"""Describes a task's data: sizes, distinct knowledge, token lengths, and what the buckets cut."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from kbrr.data.corpora import load_split
from kbrr.data.scored_knowledge import token_ends
from kbrr.data.segments import segment_text
from kbrr.errors import InputError
from kbrr.progress import note
from kbrr.records import Example
from kbrr.specs.schema import TaskSpec


def task_statistics(task: TaskSpec, split: str | None = None) -> dict[str, Any]:
    described, errors = {}, []
    for name in [split] if split else task.corpus.splits:
        try:
            described[name] = _split_statistics(task, load_split(task, name))
        except InputError as error:
            errors.append((name, error))
    if not described:
        raise errors[0][1]
    for name, fault in errors:
        note(f"Leaving out {name}. {fault}")
    return described


def _split_statistics(task: TaskSpec, examples: Sequence[Example]) -> dict[str, Any]:
    @functools.lru_cache(maxsize=20_000)
    def tokens(text: str) -> int:
        return len(token_ends(" ".join(text.split()), task.scoring.tokenizer)) if text.strip() else 0

    lengths: dict[str, Counter[int]] = defaultdict(Counter)
    groups, knowledge = set(), set()
    buckets = {name: segment.bucket for name, segment in task.layout.items()}
    for example in examples:
        groups.add(example.group)
        knowledge.add(example.knowledge_text)
        for name, segment in task.layout.items():
            if segment.turns is None:
                lengths[name][tokens(segment_text(example, segment))] += 1
            else:
                marker = tokens(segment.speakers[0]) if segment.speakers else 0
                lengths[name].update(marker + tokens(turn) for turn in example.context[-segment.turns :])
        if not task.layout:
            lengths["knowledge"][tokens(example.knowledge_text)] += 1
        lengths["response"].update(map(tokens, example.references))
    if task.decoding:
        buckets["response"] = task.decoding.max_tokens
    return {
        "examples": len(examples),
        "groups": len(groups),
        "distinct_knowledge": len(knowledge),
        "tokens": {name: _lengths(counts, buckets.get(name)) for name, counts in lengths.items() if counts},
    }


def _lengths(counts: Counter[int], bucket: int | None) -> dict[str, Any]:
    lengths = np.repeat(list(counts), list(counts.values()))
    lost = np.maximum(lengths - (bucket or lengths), 0)
    return {
        "quartiles": np.percentile(lengths, [25, 50, 75]).tolist(),
        "longest": int(lengths.max()),
        "bucket": bucket,
        "texts_cut": 100 * float((lost > 0).mean()),
        "tokens_cut": 100 * float(lost.sum() / max(1, lengths.sum())),
    }
