"""Checks the arguments that `run`, `score` and `compare` share."""

import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from kbrr.errors import InputError, unknown_name
from kbrr.metrics.names import GivenMetric, OwnMetrics, parse, spelt_out, split_names, with_chance_levels
from kbrr.runs.run import Missing
from kbrr.specs.code import load_from_file
from kbrr.specs.schema import TaskSpec

Metrics = str | Sequence[Any]
"""Names, `FILE.py:Class` names, metric classes or metric objects."""


@dataclass(frozen=True)
class ChosenMetrics:
    names: list[str]
    own: OwnMetrics


def chosen_metrics(metrics: Metrics, chance: bool = False, saved: Collection[str] = ()) -> ChosenMetrics:
    """A name in `saved` need not be installed, since its scores are at hand."""
    names: list[str] = []
    own_metrics: dict[str, Callable[..., Any]] = {}
    for metric in metrics if isinstance(metrics, list | tuple) else [metrics]:
        if isinstance(metric, str):
            names += metric.split(",")
        else:
            names.append(_name_of(metric, taken=own_metrics))
            own_metrics[names[-1]] = metric if isinstance(metric, type) else GivenMetric(metric, uuid.uuid4().hex[:16])
    names = split_names(names)
    for name in names:
        family = spelt_out(spelt_out(name).assistant or name).family
        if ".py:" in family and family not in own_metrics:
            own_metrics[family] = _from_file(family)
        if name not in saved:
            parse(name, own_metrics)
    return ChosenMetrics(with_chance_levels(names) if chance else names, own_metrics)


def task_metrics(task: TaskSpec, chance: bool = False) -> ChosenMetrics:
    """A spec can name only what is installed, and never a file of code."""
    for name in task.metrics:
        parse(name)
    return chosen_metrics(task.metrics, chance)


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def checked_missing(missing: Missing) -> Missing:
    if missing not in get_args(Missing):
        raise unknown_name("rule for missing responses", missing, get_args(Missing))
    return missing


def seed_count(seeds: int | None, task: TaskSpec) -> int:
    if seeds is not None and seeds < 1:
        raise InputError(f"The number of seeds is {seeds}", "Ask for at least one.")
    return seeds or task.seeds


def _from_file(family: str) -> Callable[..., Any]:
    path, _, attribute = family.rpartition(":")
    return load_from_file(Path(path), attribute)


def _name_of(metric: Any, taken: Collection[str]) -> str:
    """Its class's, and a number for a second of that class."""
    name = metric.__name__ if isinstance(metric, type) else type(metric).__name__
    return next(
        candidate for candidate in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 2))) if candidate not in taken
    )
