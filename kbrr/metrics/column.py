"""A column of the user's own, such as a rating or another tool's score."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from kbrr.data.reading.columns import folded
from kbrr.metrics.base import MeanMetric
from kbrr.protocols import Direction, NoValue
from kbrr.records import Example

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Column(MeanMetric):
    """Mean of a column that came with the responses, as in column:name=rating."""

    no_value_is_silence = False  # A row that nobody rated is not the system's doing.
    reads_ratings = True

    def __init__(self, name: str, better: Direction = "higher") -> None:
        self._name, self.better = name, better
        self.signature = f"name:{name}"

    def values(self, examples: Sequence[Example], responses: Sequence[str]) -> list[float | NoValue]:
        return [self._value(example) for example in examples]

    def _value(self, example: Example) -> float | NoValue:
        cells = [value for name, value in example.fields.items() if folded(name) == folded(self._name)]
        cell = example.fields.get(self._name, cells[0] if cells else None)
        numbers = [_number(value) for value in (cell if isinstance(cell, tuple) else [cell])]
        if not numbers or not all(map(math.isfinite, numbers)):
            return NoValue(f"the row has no number under {self._name!r}")
        return fmean(numbers)


def _number(value: Any) -> float:
    text = str(value).strip().lower()
    try:
        return _TRUTH[text] if text in _TRUTH else float(text.replace(",", ".") if text[-4:-3] != "," else text)
    except ValueError:
        return math.nan
