"""Builds a named metric for one set of examples, and checks what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kbrr.errors import InputError, KbrrError
from kbrr.metrics.assisted import Assisted
from kbrr.metrics.base import MeanMetric, counted
from kbrr.metrics.chance import with_decoys
from kbrr.metrics.names import ASSIST, NONE_OWN, GivenMetric, MetricName, OwnMetrics, factory_of, parse
from kbrr.protocols import Direction, Floats, Judgements, Metric, SetMetric, Side, adopted
from kbrr.records import Example
from kbrr.specs import registry
from kbrr.specs.code import is_built_in
from kbrr.specs.identity import code_identity, identity_text, scores_key
from kbrr.specs.schema import Scoring, Spec
from kbrr.storage import fingerprint

_NEEDS = {"k": "knowledge", "tg": "a reference", "src": "a context", None: "text to score"}
_CHANCE_NEEDS = {"k": "different knowledge in another group", "src": "a different context in its group"}


class MetricRecord(Spec):
    """What a run folder keeps of a metric, so that its saved scores can be read without it."""

    key: str
    signature: str
    kind: Literal["mean", "set", "other"]
    better: Direction | None
    side: Side | None
    chance: bool
    needs: str
    worst: float | None
    shows_median: bool


class NotAtHandError(InputError):
    def __init__(self) -> None:
        super().__init__("A score is not saved, and its metric is not installed", "Install its plugin.")


@dataclass(frozen=True)
class BoundMetric:
    """A metric, with the examples as it is to see them."""

    name: str
    record: MetricRecord
    implementation: Metric | SetMetric
    examples: Sequence[Example]

    @property
    def is_additive(self) -> bool:
        return self.record.kind != "set"

    @property
    def additive(self) -> Metric:
        if not isinstance(self.implementation, Metric):
            raise InputError(f"{self.name} has no score per response", "Choose another metric for this.")
        return self.implementation

    @property
    def signature(self) -> str:
        return self.record.signature

    @property
    def better(self) -> Direction | None:
        return self.record.better

    @property
    def sign(self) -> int:
        return -1 if self.better == "lower" else 1

    @property
    def reads_masked(self) -> bool:
        return self.record.side in ("tg", "src") or self.implementation.reads_masked

    def worst_rows(self, places: Sequence[int], seen: Floats) -> Floats | None:
        """The statistics of the worst replies to these examples, if there are such. `seen` are a system's own."""
        with registry.blaming(f"The metric {self.name}"):
            rows = self.additive.worst_statistics([self.examples[place] for place in places])
        if rows is None and self.record.kind == "mean" and self.better == "higher" and not (seen < 0).any():
            return counted(np.zeros(len(places)))
        return rows


def bind(
    name: str,
    examples: Sequence[Example],
    language: str,
    scoring: Scoring | None = None,
    own_metrics: OwnMetrics = NONE_OWN,
) -> BoundMetric:
    parsed, scoring = parse(name, own_metrics), scoring or Scoring()
    if parsed.assistant:
        others = "".join(f":{key}={value}" for key, value in parsed.settings.items() if key != ASSIST)
        column, assistant = (
            bind(part, examples, language, scoring, own_metrics) for part in (f"column{others}", parsed.assistant)
        )
        return _assisted(name, column, assistant)
    examples = _as_seen(examples, parsed.side, parsed.chance)
    factory = factory_of(parsed.family, own_metrics)
    offered = {"side": parsed.side, "language": language, "examples": examples, "ascii_rouge": scoring.ascii_rouge}
    plugin = registry.construct(factory, f"the metric {name}", parsed.settings, **offered)
    with registry.blaming(f"The metric {name}"):
        implementation = _implementation_of(plugin, parsed.family)
    signature = f"{parsed.variant}|{implementation.signature}"
    if not is_built_in(plugin):
        signature += identity_text(parsed.settings)
    signature += identity_text(code_identity(factory, plugin))
    if scoring.masking and not (scoring.mask_knowledge or parsed.side in ("tg", "src") or implementation.reads_masked):
        signature += "|masked:no"
    read_together = examples if registry.asks_for(factory, "examples") else None
    settings = {"object": factory.token} if isinstance(factory, GivenMetric) else parsed.settings
    key = scores_key(signature, settings, language, scoring, read_together)
    return BoundMetric(name, _record(parsed, implementation, key, signature), implementation, examples)


def _assisted(name: str, column: BoundMetric, assistant: BoundMetric) -> BoundMetric:
    if not assistant.is_additive or assistant.record.chance:
        raise InputError(
            f"{assistant.name} cannot assist", "Name a metric that scores each response on its own example."
        )
    implementation = Assisted(column.additive, assistant.additive, assistant.signature, assistant.reads_masked)
    signature = f"column|{implementation.signature}"
    key = fingerprint([column.record.key, assistant.record.key, implementation.version])
    record = column.record.model_copy(update={"key": key, "signature": signature, "kind": "other"})
    return BoundMetric(name, record, implementation, column.examples)


def bind_saved(name: str, record: MetricRecord, examples: Sequence[Example]) -> BoundMetric:
    """A metric that can add up its saved scores, and compute no new one."""
    if record.kind == "other":
        raise NotAtHandError
    implementation = _SavedSet() if record.kind == "set" else _SavedMean(record.worst)
    return BoundMetric(name, record, implementation, _as_seen(examples, record.side, record.chance))


def checked(judgements: Judgements, name: str, count: int) -> Judgements:
    rows = np.asarray(judgements.rows, float)
    if rows.ndim != 2 or len(rows) != count or not rows.shape[1]:
        raise KbrrError(
            f"The metric {name} gave statistics of shape {rows.shape} for {count} responses",
            "It must give one value, or one row of numbers, per response.",
        )
    if np.isinf(rows).any():
        raise KbrrError(f"The metric {name} gave an infinite value", "It must give a finite one, or kbrr.NoValue.")
    return replace(judgements, rows=rows)


class _SavedMean(MeanMetric):
    def __init__(self, worst: float | None) -> None:
        self.worst = worst

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        raise NotAtHandError


class _SavedSet(SetMetric):
    def score_set(self, responses: Sequence[str]) -> float:
        raise NotAtHandError


def _as_seen(examples: Sequence[Example], side: Side | None, chance: bool) -> tuple[Example, ...]:
    return tuple(with_decoys(examples, side) if side and chance else examples)


def _implementation_of(plugin: object, family: str) -> Metric | SetMetric:
    implementation: Metric | SetMetric
    if hasattr(plugin, "score_set"):
        implementation = adopted(plugin, SetMetric)
    elif hasattr(plugin, "statistics") and hasattr(plugin, "score"):
        implementation = adopted(plugin, Metric)
    elif hasattr(plugin, "values"):
        implementation = adopted(plugin, MeanMetric)
    else:
        raise InputError(f"{family} is not a metric", "Give it `values`, or `statistics` and `score`, or `score_set`.")
    if implementation.better not in ("higher", "lower", None):
        raise InputError(
            f"The metric {family} has better = {implementation.better!r}", 'Set it to "higher", "lower" or None.'
        )
    return implementation


def _record(parsed: MetricName, metric: Metric | SetMetric, key: str, signature: str) -> MetricRecord:
    kind: Literal["mean", "set", "other"] = "set" if isinstance(metric, SetMetric) else "other"
    worst = None
    if isinstance(metric, MeanMetric) and type(metric).score is MeanMetric.score:
        kind, worst = "mean", metric.worst
    needs = metric.needs if isinstance(metric, Metric) else ""
    if parsed.chance:
        needs = _CHANCE_NEEDS[str(parsed.side)]
    return MetricRecord(
        key=key,
        signature=signature,
        kind=kind,
        better=None if parsed.chance else metric.better,
        side=parsed.side,
        chance=parsed.chance,
        needs=needs or _NEEDS[parsed.side],
        worst=worst,
        shows_median=isinstance(metric, Metric) and metric.shows_median,
    )
