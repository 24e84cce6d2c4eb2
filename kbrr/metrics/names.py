"""Reads a metric's name, which is also its command-line syntax: FAMILY[_SIDE][_chance][:KEY=VALUE]."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from frozendict import frozendict

from kbrr.errors import InputError, unknown_name
from kbrr.metrics.base import SIDES
from kbrr.protocols import AnyMetric, Side, adopted
from kbrr.specs import registry

CHANCE = "_chance"
ASSIST = "assist"
CHANCE_SIDES = ("k", "src")
OwnMetrics = Mapping[str, Callable[..., Any]]
"""Factories by family, for the metrics that a user gave as a file or an object."""
NONE_OWN: OwnMetrics = frozendict()

_SUFFIX = re.compile(r"(.+?)(?:_(k|tg|src)(_chance)?)?")


@dataclass(frozen=True)
class MetricName:
    family: str
    side: Side | None
    chance: bool
    settings: dict[str, str]

    @property
    def assistant(self) -> str | None:
        return self.settings.get(ASSIST) if self.family == "column" else None

    @property
    def variant(self) -> str:
        return self.family + (f"_{self.side}" if self.side else "") + (CHANCE if self.chance else "")


@dataclass(frozen=True)
class GivenMetric:
    """The factory of a metric that a user has built. Its state cannot be read, so no earlier score is reused."""

    metric: Any
    token: str

    def __call__(self) -> Any:
        return self.metric


def split_names(names: str | Iterable[str]) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names
    found = list(dict.fromkeys(part.strip() for part in parts if part.strip()))
    if not found:
        raise InputError("No metric is named", "Name some, as in --metrics rouge1_k,length.")
    return found


def spelt_out(name: str) -> MetricName:
    """What a name says by its form alone, whether or not such a metric is installed."""
    head, settings = registry.split_settings(name)
    column, _, assistant = name.partition(f":{ASSIST}=")
    if head == "column" and assistant and ":name=" in column:
        # What follows belongs to the assistant, which may have settings of its own.
        settings = registry.split_settings(column)[1] | {ASSIST: assistant}
    match = _SUFFIX.fullmatch(head)
    if match is None or (":" in head and ".py:" not in head):
        raise InputError(f"Cannot read the metric {name!r}", "Write NAME:KEY=VALUE:KEY=VALUE, or FILE.py:Class.")
    side = next((side for side in SIDES if side == match[2]), None)
    return MetricName(match[1], side, bool(match[3]), settings)


def parse(name: str, own_metrics: OwnMetrics = NONE_OWN) -> MetricName:
    """The name of a metric that is at hand."""
    parsed = spelt_out(name)
    families = {*own_metrics, *registry.installed("metric")}
    # A plugin's own name may end like a suffix.
    if parsed.variant in families and not declared(parsed.variant, own_metrics).sides:
        return MetricName(parsed.variant, None, False, parsed.settings)
    has_side = parsed.family in families and parsed.side in declared(parsed.family, own_metrics).sides
    if has_side and (parsed.side in CHANCE_SIDES or not parsed.chance):
        return parsed
    raise unknown_name("metric", parsed.variant, metric_names(own_metrics))


def factory_of(family: str, own_metrics: OwnMetrics = NONE_OWN) -> Callable[..., Any]:
    return own_metrics[family] if family in own_metrics else registry.load("metric", family)


def declared(family: str, own_metrics: OwnMetrics = NONE_OWN) -> AnyMetric:
    """What a metric's class says of it, without building one."""
    return adopted(factory_of(family, own_metrics), AnyMetric)


def with_chance_levels(names: Iterable[str]) -> list[str]:
    extended = []
    for name in names:
        parsed = spelt_out(name)
        extended.append(name)
        if parsed.side in CHANCE_SIDES and not parsed.chance:
            extended.append(name.replace(parsed.variant, parsed.variant + CHANCE, 1))
    return list(dict.fromkeys(extended))


def is_neural(name: str) -> bool:
    parsed = parse(name)
    return is_neural(parsed.assistant) if parsed.assistant else declared(parsed.family).is_neural


def describe(name: str) -> str:
    try:
        parsed = parse(name)
    except InputError:
        return "A metric that is not installed here."
    if parsed.family == "column":
        helped = f", made tighter by {parsed.assistant} on all replies" if parsed.assistant else ""
        return f"The mean of the ratings or the column {parsed.settings.get('name')!r}{helped}."
    summary = registry.summary(factory_of(parsed.family)).rstrip(".")
    against = {"k": "the knowledge", "tg": "the gold response", "src": "the review or dialogue"}
    if parsed.side:
        summary += f", against {against[parsed.side]}"
    return f"{summary}, by chance." if parsed.chance else f"{summary}."


def metric_names(own_metrics: OwnMetrics = NONE_OWN) -> list[str]:
    names = []
    for family in (*registry.installed("metric"), *own_metrics):
        try:
            names += [f"{family}_{side}" for side in declared(family, own_metrics).sides] or [family]
        except InputError:
            continue  # A broken plugin is reported when it is named or listed.
    return names


def first_of_side(names: Iterable[str], side: str) -> str | None:
    """The metric that stands for informativeness (`k`) or for gold alignment (`tg`)."""
    return next((name for name in names if spelt_out(name).side == side and not spelt_out(name).chance), None)
