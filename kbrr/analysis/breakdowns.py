"""Slices the examples by one of their fields, or by the length of their knowledge."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kbrr.errors import InputError, unknown_name
from kbrr.protocols import Mask
from kbrr.records import Example
from kbrr.text.words import word_count

KNOWLEDGE_LENGTH = "knowledge_length"
_MOST_SLICES = 100
_MOST_NUMBERS = 10
_ABSENT = "(none)"


def slices_by(field: str, examples: Sequence[Example], language: str) -> dict[str, Mask]:
    """A slice per value. Lengths, and numbers with many values, are cut at their quartiles.

    An example whose field is a list is in the slice of each of its values.
    """
    values = _values(field, examples, language)
    numbers = np.array([_number(value) for value in values])
    absent = np.array([value in (None, "") for value in values])
    is_numeric = not absent.all() and not np.isnan(numbers[~absent]).any()
    if is_numeric and field != "group":
        distinct = np.unique(numbers[~absent])
        if len(distinct) > (4 if field == KNOWLEDGE_LENGTH else _MOST_NUMBERS):
            distinct = np.unique(np.quantile(numbers[~absent], [0.25, 0.5, 0.75, 1], method="lower"))
        bins = np.searchsorted(distinct, numbers)
        masks = [~absent & (bins == place) for place in range(len(distinct))]
        slices = {_span(numbers[mask]): mask for mask in masks}
    else:
        labels = [set(map(str, value if isinstance(value, tuple) else [value])) for value in values]
        if len(names := sorted(set().union(*itertools.compress(labels, ~absent)))) > _MOST_SLICES:
            raise InputError(
                f"The field {field!r} has {len(names):,} different values",
                f"Choose a field with at most {_MOST_SLICES}.",
            )
        slices = {name: ~absent & np.array([name in example_labels for example_labels in labels]) for name in names}
    return slices | ({_ABSENT: absent} if absent.any() else {})


def _values(field: str, examples: Sequence[Example], language: str) -> list[Any]:
    if field == KNOWLEDGE_LENGTH:
        return [word_count(example.knowledge_text, language) for example in examples]
    if field == "group":
        return [example.group for example in examples]
    known = sorted({name for example in examples for name in example.fields})
    column = field if field in known else next((name for name in known if name.lower() == field.lower()), None)
    if column is None:
        raise unknown_name("field", field, [*known, "group", KNOWLEDGE_LENGTH])
    return [example.fields.get(column) for example in examples]


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) or not math.isfinite(float(value)) else float(value)
    except (TypeError, ValueError):
        return math.nan


def _span(numbers: np.ndarray) -> str:
    low, high = numbers.min(), numbers.max()
    return f"{low:.15g}" if low == high else f"{low:.15g} to {high:.15g}"
