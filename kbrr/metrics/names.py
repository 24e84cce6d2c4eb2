"""Builds a metric from its name, which is also its command-line syntax: FAMILY[_SIDE][_chance][:KEY=VALUE]."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kbrr.errors import InputError, unknown_name
from kbrr.metrics.base import SIDES, Side
from kbrr.metrics.chance import with_decoys
from kbrr.protocols import Floats, Metric, SetMetric
from kbrr.records import Example
from kbrr.specs import registry

_CHANCE = "_chance"
_CHANCE_NEEDS = {"k": "different knowledge in another group", "src": "a different context in their group"}


@dataclass(frozen=True)
class MetricName:
    family: str
    side: Side | None
    chance: bool
    options: dict[str, str]


@dataclass(frozen=True)
class BoundMetric:
    """A metric, with the examples as it is to see them."""

    name: str
    parsed: MetricName
    implementation: Any
    examples: Sequence[Example]

    @property
    def is_additive(self) -> bool:
        return not hasattr(self.implementation, "score_set")

    @property
    def signature(self) -> str:
        parsed = self.parsed
        variant = parsed.family + (f"_{parsed.side}" if parsed.side else "") + _CHANCE * parsed.chance
        return f"{variant}|{self.implementation.signature}"

    @property
    def better(self) -> Literal["higher", "lower"] | None:
        return None if self.parsed.chance else getattr(self.implementation, "better", "higher")

    @property
    def needs(self) -> str:
        """What the responses that were left out lack."""
        side = self.parsed.side
        if side is not None and self.parsed.chance:
            return _CHANCE_NEEDS[side]
        default = {"k": "knowledge", "tg": "a reference", "src": "a context", None: "text to score"}[side]
        return getattr(self.implementation, "needs", default)

    def score_each(self, rows: Floats) -> Floats:
        return getattr(self.implementation, "score_each", self.implementation.score)(rows)


def split_names(names: str | Iterable[str]) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names
    found = list(dict.fromkeys(part.strip() for part in parts if part.strip()))
    if not found:
        raise InputError("No metric is named", "Name some, as in --metrics rouge1_k,length.")
    return found


def with_chance_levels(names: Iterable[str]) -> list[str]:
    extended = []
    for name in names:
        parsed, (head, colon, options) = parse(name), name.partition(":")
        extended.append(name)
        if parsed.side in _CHANCE_NEEDS and not parsed.chance:
            extended.append(head + _CHANCE + colon + options)
    return list(dict.fromkeys(extended))


def parse(name: str) -> MetricName:
    head, *pairs = name.split(":")
    if not all("=" in pair for pair in pairs):
        raise InputError(f"Cannot read the metric {name!r}", "Write settings as NAME:KEY=VALUE:KEY=VALUE.")
    options = dict(pair.split("=", 1) for pair in pairs)
    families = registry.installed("metric")
    if head in families and not _sides(head):
        return MetricName(head, None, False, options)
    family, _, suffix = head.removesuffix(_CHANCE).rpartition("_")
    chance = head.endswith(_CHANCE)
    for side in _sides(family) if family in families else ():
        if side == suffix and (not chance or side in _CHANCE_NEEDS):
            return MetricName(family, side, chance, options)
    raise unknown_name("metric", head, metric_names())


def bind(name: str, examples: Sequence[Example], language: str, ascii_rouge: bool = False) -> BoundMetric:
    parsed = parse(name)
    if parsed.side is not None and parsed.chance:
        examples = with_decoys(examples, parsed.side)
    factory = registry.load("metric", parsed.family)
    offered = {"side": parsed.side, "language": language, "examples": examples, "ascii_rouge": ascii_rouge}
    implementation = registry.construct(factory, f"the metric {name}", parsed.options, **offered)
    if not isinstance(implementation, Metric | SetMetric):
        raise InputError(
            f"The metric plugin {parsed.family!r} is not a metric",
            "Give it `signature`, and either `statistics` and `score`, or `score_set`.",
        )
    return BoundMetric(name, parsed, implementation, examples)


def is_neural(name: str) -> bool:
    return getattr(registry.load("metric", parse(name).family), "is_neural", False)


def describe(name: str) -> str:
    parsed = parse(name)
    summary = registry.summary(registry.load("metric", parsed.family)).rstrip(".")
    against = {"k": "the knowledge", "tg": "the gold response", "src": "the review or dialogue"}
    return summary + (f", against {against[parsed.side]}" if parsed.side else "") + ", by chance" * parsed.chance + "."


def metric_names() -> list[str]:
    names = []
    for family in registry.installed("metric"):
        try:
            names += [f"{family}_{side}" for side in _sides(family)] or [family]
        except InputError:
            continue  # A broken plugin is reported when it is named or listed.
    return names


def _sides(family: str) -> list[Side]:
    return [side for side in SIDES if side in getattr(registry.load("metric", family), "sides", ())]


def first_of_side(names: Iterable[str], side: str) -> str | None:
    """The metric that stands for informativeness (`k`) or for gold alignment (`tg`)."""
    return next((name for name in names if parse(name).side == side and not parse(name).chance), None)
