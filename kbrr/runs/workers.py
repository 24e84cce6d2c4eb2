"""Where a run's work is done: in this process, or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Holder = TypeVar("Holder")
Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


class Workers(Protocol):
    def map(
        self, holder: Holder, work: Callable[[Holder, Chunk], Result], chunks: Iterable[Chunk]
    ) -> Iterator[tuple[Chunk, Result]]:
        """Each chunk with its result, once, in any order. `holder` keeps a model, which a worker loads once."""


class InProcess:
    def map(
        self, holder: Holder, work: Callable[[Holder, Chunk], Result], chunks: Iterable[Chunk]
    ) -> Iterator[tuple[Chunk, Result]]:
        return ((chunk, work(holder, chunk)) for chunk in chunks)
