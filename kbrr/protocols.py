"""What a plugin implements."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from kbrr.records import Entity, Example, Request, Response

Floats: TypeAlias = NDArray[np.float64]


@runtime_checkable
class Generator(Protocol):
    """Writes responses. Keep the constructor cheap: a finished run builds it and never calls it.

    Optional: `deterministic = True`, if seeds make no difference; `stays_local = True`, if it must not
    be sent to a Ray cluster; and `signature(options)`, a JSON
    object of everything besides the example and the seed that decides a response.
    """

    def generate(self, requests: Sequence[Request]) -> Iterable[Response]:
        """Yield `request.answer(text)` for each request, in any order. Each is saved as it comes."""


@runtime_checkable
class Metric(Protocol):
    """Turns each response into a few numbers that add up, and their sum into a score."""

    @property
    def signature(self) -> str:
        """Everything besides the texts that decides the score."""

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        """One row per response. A row of NaN leaves that response out, and it is counted."""

    def score(self, totals: Floats) -> Floats:
        """The score of summed rows, along the last axis, for any leading axes."""


@runtime_checkable
class SetMetric(Protocol):
    """Scores the responses of one system and seed together, so it has no interval or test."""

    @property
    def signature(self) -> str:
        """Everything besides the texts that decides the score."""

    def score_set(self, responses: Sequence[str]) -> float:
        """The score, or NaN if it is undefined."""


@runtime_checkable
class Tagger(Protocol):
    """Labels the entities of responses by their information source."""

    @property
    def signature(self) -> str:
        """Everything besides the texts that decides the labels."""

    def tag(self, examples: Sequence[Example], responses: Sequence[str]) -> list[list[Entity]]:
        """Each response's entities, which do not overlap."""
