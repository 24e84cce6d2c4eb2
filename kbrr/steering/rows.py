"""One response to decode, and how it is steered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

MARKER = -1
"""The segment number of markers, BOS, EOS and a prompt's own wording, which are never biased."""


class Shape(NamedTuple):
    """All that steering needs to know of a model."""

    layers: int
    heads: int


@dataclass(frozen=True)
class Steering:
    """A bias that is solved for, or that holds only in places. None stands for everywhere."""

    segments: Sequence[int] = ()
    """Those that together get `share` of the attention."""
    share: float = 0.0
    layers: Sequence[int] | None = None
    heads: Sequence[int] | None = None
    steps: Sequence[int] | None = None


@dataclass(frozen=True)
class DecodingRow:
    """Its input's place in the batch, a bias per segment, and a draw per step."""

    example: int
    bias: Sequence[float]
    draws: Sequence[float] | np.ndarray
    steering: Steering | None = None
    contrast: tuple[int, float | Literal["adaptive"]] | None = None
    """The place of the same input without knowledge, and how strongly to move away from it."""
    ending: Sequence[int] = ()
    """Of a chat prompt: the tokens after the part that it shares with other rows."""
