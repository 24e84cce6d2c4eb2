"""Biased cross-attention for many responses that share one example's keys and values."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import one_hot, scaled_dot_product_attention

from kbrr.generators.seq2seq.layout import Encoded
from kbrr.models.devices import padded

LEAST_SHARE = 1e-30
Reweigh = Callable[[int, Tensor], Tensor]
"""From a layer and its shares of attention, as (row, head, column), to the shares that are wanted."""


def token_segments(inputs: Sequence[Encoded], segment_count: int) -> Tensor:
    """Each token's column in a table of log biases: 0 for markers, then the segments, then padding."""
    return padded([encoded.segments for encoded in inputs], segment_count) + 1


def log_bias_table(biases: Sequence[Sequence[float]]) -> Tensor:
    """Adding log b to the scores equals multiplying the attention by b and renormalising."""
    return torch.tensor([[1.0, *bias, 0.0] for bias in biases], dtype=torch.float64).log()


class SharedAttention:
    """The rows of an example are its queries, so its keys and values are stored and read once."""

    def __init__(
        self, memory: Sequence[tuple[Tensor, Tensor]], segments: Tensor, reweigh: Reweigh | None = None
    ) -> None:
        self._reweigh = reweigh
        self._memory = [
            (keys.transpose(1, 2).contiguous(), values.transpose(1, 2).contiguous()) for keys, values in memory
        ]
        self._segments = segments
        self._held = torch.arange(len(segments), device=segments.device)

    def arrange(self, examples: Tensor, log_biases: Tensor) -> None:
        """Say which example each unfinished row belongs to, and how it is biased."""
        live = examples.unique()
        if len(live) <= 0.75 * len(self._held):
            kept = torch.isin(self._held, live)
            self._memory = [(keys[kept], values[kept]) for keys, values in self._memory]
            self._segments, self._held = self._segments[kept], live
        self._examples = torch.searchsorted(self._held, examples)
        self._slots = one_hot(self._examples).cumsum(0).gather(1, self._examples.unsqueeze(1)).squeeze(1) - 1
        shape = (len(self._held), int(self._slots.max()) + 1, self._segments.shape[1])
        self._scores = log_biases.new_zeros(shape)
        self._scores[self._examples, self._slots] = log_biases.gather(1, self._segments[self._examples])
        if self._reweigh is not None:
            self._columns = one_hot(self._segments, log_biases.shape[1]).unsqueeze(1).to(log_biases.dtype)

    def __call__(self, layer: int, queries: Tensor) -> Tensor:
        keys, values = self._memory[layer]
        grouped, scores = self._by_example(queries), self._scores.unsqueeze(1)
        if self._reweigh is None:
            return self._by_row(scaled_dot_product_attention(grouped, keys, values, attn_mask=scores, scale=1.0))
        weights = (grouped @ keys.mT).add_(scores).softmax(dim=-1)
        shares = self._by_row(weights @ self._columns)
        factors = self._reweigh(layer, shares) / shares.clamp(min=LEAST_SHARE)
        return self._by_row(weights.mul_(self._by_example(factors) @ self._columns.mT) @ values)

    def _by_example(self, rows: Tensor) -> Tensor:
        """From (row, head, size) to (example, head, slot, size)."""
        grouped = rows.new_zeros(*self._scores.shape[:2], *rows.shape[1:])
        grouped[self._examples, self._slots] = rows
        return grouped.transpose(1, 2)

    def _by_row(self, grouped: Tensor) -> Tensor:
        return grouped.transpose(1, 2)[self._examples, self._slots]
