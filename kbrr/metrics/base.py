"""What metrics share: averaging, and comparing a response with one side of its example."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from kbrr.protocols import Floats
from kbrr.records import Example

Side = Literal["k", "tg", "src"]
SIDES: dict[Side, str] = {"k": "knowledge", "tg": "reference", "src": "context"}
Targets = tuple[str, ...]


def ratio(numerator: Floats, denominator: Floats, undefined: float = 0.0) -> Floats:
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.full(shape, undefined), where=denominator > 0)


def targets_of(example: Example, side: Side) -> Targets:
    """The texts that a response is compared with. A blank one is absent, never an easy match."""
    if side == "tg":
        return tuple(text for text in example.references if text.strip())
    text = example.knowledge_text if side == "k" else example.context_text
    return (text,) if text.strip() else ()


def each_pair(responses: Sequence[str], targets: Sequence[Targets]) -> tuple[list[str], list[str], list[int]]:
    """Every response beside each of its targets, and the place of each response's first pair."""
    repeated = [response for response, own in zip(responses, targets, strict=True) for _ in own]
    starts = np.cumsum([0, *map(len, targets)])[:-1].tolist()
    return repeated, [text for own in targets for text in own], starts


class MeanMetric:
    """A mean of one value per response. Define `values`; NaN leaves a response out."""

    signature = "mean"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> Sequence[float] | Floats:
        raise NotImplementedError

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        return counted(np.asarray(self.values(examples, responses), dtype=float))

    def score(self, totals: Floats) -> Floats:
        return mean_of(totals)


class SidedMetric:
    """A metric that takes a suffix. Responses with nothing to be compared with are left out."""

    sides: tuple[Side, ...] = ("k", "tg", "src")
    width = 2

    def __init__(self, side: Side, language: str = "en") -> None:
        self.side, self.language = side, language

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        targets = [targets_of(example, self.side) for example in examples]
        kept = [place for place, own in enumerate(targets) if own]
        rows = np.full((len(responses), self.width), np.nan)
        if kept:
            rows[kept] = self.compare([responses[place] for place in kept], [targets[place] for place in kept])
        return rows

    def compare(self, responses: Sequence[str], targets: Sequence[Targets]) -> Floats:
        """By default, the mean over responses of the best `similarities` among each one's targets."""
        repeated, texts, starts = each_pair(responses, targets)
        return counted(np.maximum.reduceat(np.asarray(self.similarities(repeated, texts), dtype=float), starts))

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> Sequence[float] | Floats:
        raise NotImplementedError

    def score(self, totals: Floats) -> Floats:
        return mean_of(totals)


def counted(values: Floats) -> Floats:
    return np.column_stack([values, np.where(np.isnan(values), np.nan, 1.0)])


def mean_of(totals: Floats) -> Floats:
    return ratio(totals[..., 0], totals[..., 1], undefined=np.nan)
