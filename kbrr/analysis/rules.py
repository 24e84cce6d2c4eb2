"""What a ranking needs to know of a metric, which is nothing that takes a model."""

from dataclasses import dataclass

from kbrr.metrics.base import MeanMetric, SidedMetric, mean_of
from kbrr.metrics.binding import BoundMetric, bind
from kbrr.metrics.names import declared, factory_of, parse
from kbrr.protocols import Direction, Metric
from kbrr.stats.resampling import Score

_MEANS = (MeanMetric.score, SidedMetric.score)


@dataclass(frozen=True)
class Rule:
    better: Direction | None
    score: Score | None
    """Of summed statistics. None for a metric that is no sum over examples."""

    @classmethod
    def of(cls, metric: BoundMetric) -> "Rule":
        return cls(metric.better, metric.additive.score if metric.is_additive else None)

    @property
    def can_rank(self) -> bool:
        return self.better is not None and self.score is not None


def rule_of(name: str, language: str) -> Rule:
    """Building a metric may fetch its models or WordNet, so one that is a plain mean is known by its class."""
    parsed = parse(name)
    metric_class, factory = declared(parsed.family), factory_of(parsed.family)
    is_mean = isinstance(factory, type) and issubclass(factory, Metric) and factory.score in _MEANS
    if is_mean and (metric_class.is_neural or parsed.side):
        return Rule(None if parsed.chance else metric_class.better, mean_of)
    return Rule.of(bind(name, [], language))
