"""The rated responses as arrays, and a figure with its grouped interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kbrr.analysis.comparing import finite
from kbrr.data.ratings import Rated
from kbrr.protocols import Floats, Mask
from kbrr.stats.correlation import grouped_interval

Figure = dict[str, float | None]


@dataclass(frozen=True)
class Aspect:
    """The responses that were rated on one aspect. `places` index all rated responses."""

    places: list[int]
    ratings: Floats
    groups: np.ndarray
    systems: np.ndarray

    @classmethod
    def of(cls, rated: Sequence[Rated], name: str) -> "Aspect":
        places = [place for place, reply in enumerate(rated) if reply.ratings.get(name)]
        return cls(
            places,
            np.array([np.mean(rated[place].ratings[name]) for place in places]),
            np.array([rated[place].example.group for place in places]),
            np.array([rated[place].system for place in places]),
        )

    @property
    def is_label(self) -> bool:
        return set(self.ratings.tolist()) == {0, 1}

    def figure(self, measure: Callable[[Mask], float], least: float = -math.inf, most: float = math.inf) -> Figure:
        """The interval ends where the measure's own range does."""
        value, interval = grouped_interval(measure, self.groups)
        if interval is None:
            return {"value": finite(value), "low": None, "high": None}
        return {"value": finite(value), "low": max(least, interval[0]), "high": min(most, interval[1])}
