"""Divides a recipe's batch among processes and steps, so that one update always sees the same number of examples."""

from typing import NamedTuple

from kbrr.errors import InputError
from kbrr.specs.schema import Recipe


class BatchShape(NamedTuple):
    per_device: int
    accumulation: int


def batch_shapes(recipe: Recipe, processes: int) -> list[BatchShape]:
    """The shape to try first, then ever smaller ones for when memory runs out."""
    whole = recipe.batch_size * recipe.accumulation
    if whole % processes:
        fitting = ", ".join(str(count) for count in range(1, min(whole, 64) + 1) if whole % count == 0)
        raise InputError(
            f"The recipe's batch of {whole} examples cannot be shared equally by {processes} processes",
            f"Use one of these numbers of processes: {fitting}. Or change the recipe's batch_size.",
        )
    share, shapes = whole // processes, []
    most = min(recipe.batch_size, share)
    while most:
        size = next(size for size in range(most, 0, -1) if share % size == 0)
        shapes.append(BatchShape(size, share // size))
        most = size // 2
    return shapes
