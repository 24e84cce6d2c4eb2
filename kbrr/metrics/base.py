"""What metrics share: averaging, and comparing a response with one side of its example."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kbrr.protocols import Floats, Judgements, Metric, NoValue, Side
from kbrr.records import Example

SIDES: dict[Side, str] = {"k": "knowledge", "tg": "reference", "src": "context"}
LONG_REPLY_WORDS = 256
"""A corpus score has no worst reply, as a longer one is always worse. A silence counts as one this long."""
Targets = tuple[str, ...]

# Counting n-grams takes about a hundred times the memory of its text.
_CHARACTERS_AT_ONCE = 150_000
_THREADS = 2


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
    repeated = [
        response for response, response_targets in zip(responses, targets, strict=True) for _ in response_targets
    ]
    starts = np.cumsum([0, *map(len, targets)])[:-1].tolist()
    return repeated, [text for response_targets in targets for text in response_targets], starts


class MeanMetric(Metric):
    """A mean of one value per response. Define `values`.

    Example:
        class Questions(kbrr.MeanMetric):
            def values(self, examples, responses):
                return [100 * ("?" in response) for response in responses]
    """

    signature = "mean"
    worst: float | None = None
    """The worst possible value. Unless given, it is 0 if more is better and no value is negative."""

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> Sequence[float | NoValue] | Floats:
        """A number for each response, or `NoValue(reason)`. NaN and None have no value either."""
        raise NotImplementedError

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        return judgements_of(self.values(examples, responses))

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        return self.judge(examples, responses).rows

    def score(self, totals: Floats) -> Floats:
        return mean_of(totals)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats | None:
        return None if self.worst is None else counted(np.full(len(examples), self.worst))


class SidedMetric(Metric):
    """A metric that takes a suffix. Responses with nothing to be compared with are left out."""

    sides: tuple[Side, ...] = ("k", "tg", "src")
    width = 2
    is_array_work = False
    """`compare` keeps no state, and spends its time in NumPy, so threads can share the work."""
    worst = 0.0

    def __init__(self, side: Side, language: str = "en") -> None:
        self.side, self.language = side, language

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        targets = [targets_of(example, self.side) for example in examples]
        rows = np.full((len(responses), self.width), np.nan)

        def fill(places: list[int]) -> None:
            rows[places] = self.compare([responses[place] for place in places], [targets[place] for place in places])

        with ThreadPoolExecutor(_THREADS) as threads:
            list((threads.map if self.is_array_work else map)(fill, _portions(responses, targets)))
        lacking = f"the example has no {SIDES[self.side]}"
        return Judgements(
            rows, {place: lacking for place, response_targets in enumerate(targets) if not response_targets}
        )

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        return self.judge(examples, responses).rows

    def compare(self, responses: Sequence[str], targets: Sequence[Targets]) -> Floats:
        """By default, the mean over responses of the best `similarities` among each one's targets."""
        repeated, texts, starts = each_pair(responses, targets)
        return counted(np.maximum.reduceat(np.asarray(self.similarities(repeated, texts), dtype=float), starts))

    def similarities(self, responses: Sequence[str], targets: Sequence[str]) -> Sequence[float] | Floats:
        raise NotImplementedError

    def score(self, totals: Floats) -> Floats:
        return mean_of(totals)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats:
        return counted(np.array([self.worst if targets_of(example, self.side) else np.nan for example in examples]))


def _portions(responses: Sequence[str], targets: Sequence[Targets]) -> Iterator[list[int]]:
    """The places of the responses that have a target, a bounded amount of text at a time."""
    places: list[int] = []
    size = 0
    for place, (response, response_targets) in enumerate(zip(responses, targets, strict=True)):
        if not response_targets:
            continue
        if not places or response_targets != targets[places[-1]]:
            if size > _CHARACTERS_AT_ONCE:
                yield places
                places, size = [], 0
            size += sum(map(len, response_targets))
        places.append(place)
        size += len(response)
    if places:
        yield places


def judgements_of(values: Sequence[float | NoValue] | Floats) -> Judgements:
    listed = list(values)
    reasons = {place: value.reason for place, value in enumerate(listed) if isinstance(value, NoValue)}
    numbers = [np.nan if place in reasons else value for place, value in enumerate(listed)]
    return Judgements(counted(np.asarray(numbers, dtype=float)), reasons)


def counted(values: Floats) -> Floats:
    return np.column_stack([values, np.where(np.isnan(values), np.nan, 1.0)])


def mean_of(totals: Floats) -> Floats:
    return ratio(totals[..., 0], totals[..., 1], undefined=np.nan)
