"""Checks the arguments that `run`, `score` and `compare` share."""

from collections.abc import Sequence
from typing import get_args

from kbrr.errors import InputError, unknown_name
from kbrr.metrics.names import parse, split_names, with_chance_levels
from kbrr.runs.run import Missing
from kbrr.specs.schema import TaskSpec


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def metric_list(metrics: str | Sequence[str], chance: bool = False) -> list[str]:
    names = split_names(metrics)
    for name in names:
        parse(name)
    return with_chance_levels(names) if chance else names


def checked_missing(missing: Missing) -> Missing:
    if missing not in get_args(Missing):
        raise unknown_name("rule for missing responses", missing, get_args(Missing))
    return missing


def seed_count(seeds: int | None, task: TaskSpec) -> int:
    if seeds is not None and seeds < 1:
        raise InputError(f"The number of seeds is {seeds}", "Ask for at least one.")
    return seeds or task.seeds
