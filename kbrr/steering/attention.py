"""Steered attention for many responses that share one example's keys and values."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import one_hot, scaled_dot_product_attention

from kbrr.models.devices import padded

_LEAST_SHARE = 1e-30
_SHARE_OF_INPUTS_TO_DROP = 0.25
Reweigh = Callable[[int, Tensor], Tensor]
"""From a layer and its shares of attention, as (row, head, column), to the shares that are wanted."""


def token_columns(segments: Sequence[Sequence[int]], segment_count: int) -> Tensor:
    """Each token's column in a table of log biases: 0 for markers, then the segments, then padding."""
    return padded(segments, segment_count) + 1


def log_bias_table(biases: Sequence[Sequence[float]]) -> Tensor:
    """Adding log b to the scores equals multiplying the attention by b and renormalising."""
    return torch.tensor([[1.0, *bias, 0.0] for bias in biases], dtype=torch.float64).log()


class SharedInputs:
    """The rows of an example are its queries, so its keys and values are stored and read once."""

    def __init__(self, memory: Sequence[tuple[Tensor, Tensor]], columns: Tensor) -> None:
        """Each layer's keys and values are (example, head, token, size)."""
        self._memory, self._columns = list(memory), columns
        self._held = torch.arange(len(columns), device=columns.device)

    def _group(self, examples: Tensor) -> None:
        live, counts = examples.unique(return_counts=True)
        if len(live) <= (1 - _SHARE_OF_INPUTS_TO_DROP) * len(self._held):
            kept = torch.searchsorted(self._held, live)
            self._memory = [(keys[kept], values[kept]) for keys, values in self._memory]
            self._columns, self._held = self._columns[kept], live
        self._examples = torch.searchsorted(self._held, examples)
        order = examples.argsort(stable=True)
        firsts = (counts.cumsum(0) - counts)[torch.searchsorted(live, examples[order])]
        self._slots = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device) - firsts)
        self._slot_count = int(counts.max())

    def _by_example(self, rows: Tensor) -> Tensor:
        """From (row, head, size) to (example, head, slot, size)."""
        grouped = rows.new_zeros(len(self._held), self._slot_count, *rows.shape[1:])
        grouped[self._examples, self._slots] = rows
        return grouped.transpose(1, 2)

    def _by_row(self, grouped: Tensor) -> Tensor:
        return grouped.transpose(1, 2)[self._examples, self._slots]


class CrossAttention(SharedInputs):
    def __init__(
        self, memory: Sequence[tuple[Tensor, Tensor]], columns: Tensor, reweigh: Reweigh | None = None
    ) -> None:
        super().__init__(memory, columns)
        self._reweigh = reweigh

    def arrange(self, examples: Tensor, log_biases: Tensor) -> None:
        """Say which example each unfinished row belongs to, and how it is biased."""
        self._group(examples)
        self._scores = log_biases.new_zeros(len(self._held), self._slot_count, self._columns.shape[1])
        self._scores[self._examples, self._slots] = log_biases.gather(1, self._columns[self._examples])
        if self._reweigh is not None:
            self._membership = one_hot(self._columns, log_biases.shape[1]).unsqueeze(1).to(log_biases.dtype)

    def __call__(self, layer: int, queries: Tensor) -> Tensor:
        keys, values = self._memory[layer]
        grouped, scores = self._by_example(queries), self._scores.unsqueeze(1)
        if self._reweigh is None:
            return self._by_row(scaled_dot_product_attention(grouped, keys, values, attn_mask=scores, scale=1.0))
        weights = (grouped @ keys.mT).add_(scores).softmax(dim=-1)
        shares = self._by_row(weights @ self._membership)
        factors = self._reweigh(layer, shares) / shares.clamp(min=_LEAST_SHARE)
        return self._by_row(weights.mul_(self._by_example(factors) @ self._membership.mT) @ values)


class PromptAttention(SharedInputs):
    """Self-attention over a shared prompt and each row's own tokens, which are the last segment."""

    def __init__(
        self, memory: Sequence[tuple[Tensor, Tensor]], columns: Tensor, segment_count: int, reweigh: Reweigh
    ) -> None:
        super().__init__(memory, columns)
        self._padding, self._reweigh = segment_count + 1, reweigh

    def arrange(self, examples: Tensor) -> None:
        self._group(examples)
        is_token, dtype = self._columns != self._padding, self._memory[0][0].dtype
        self._membership = one_hot(self._columns, self._padding + 1).to(dtype).mT.contiguous()
        # 1 for the prompt's last token.
        self._distances = is_token.sum(1, keepdim=True) - torch.arange(is_token.shape[1], device=is_token.device)
        # Finite, since a window can leave out the whole prompt.
        self._hidden = torch.finfo(dtype).min / 2
        self._padding_scores = (~is_token).to(dtype) * self._hidden

    def __call__(
        self, layer: int, queries: Tensor, written: tuple[Tensor, Tensor], window: int | None, cap: float | None
    ) -> Tensor:
        """`queries` are scaled, as (row, head, size). The `written` keys and values end in the present token's."""
        keys, values = self._memory[layer]
        mask = self._padding_scores
        if window:
            mask = mask.masked_fill(self._distances > window - written[0].shape[2], self._hidden)
        own_keys, own_values = (tensor[:, :, -window:] if window else tensor for tensor in written)
        scores = capped(_grouped_product(self._by_example(queries), keys.mT), cap).add_(mask[:, None, None])
        weights, log_total = _softmax_and_log_total(scores)
        own_weights, own_log_total = _softmax_and_log_total(
            capped(_grouped_product(queries.unsqueeze(2), own_keys.mT), cap).squeeze(2)
        )
        own_lead = own_log_total - self._by_row(log_total)
        within_prompt = self._by_row(_grouped_product(weights, self._membership.mT.unsqueeze(1)))
        shares = within_prompt * (-own_lead).sigmoid()
        shares[..., -2:-1] = own_lead.sigmoid()
        wanted = self._reweigh(layer, shares)
        factors = (wanted / within_prompt.clamp(min=_least(within_prompt))).to(weights.dtype)
        weights.mul_(_grouped_product(self._by_example(factors), self._membership.unsqueeze(1)))
        of_own = _grouped_product(own_weights.unsqueeze(2), own_values).squeeze(2) * wanted[..., -2:-1].to(values.dtype)
        return self._by_row(_grouped_product(weights, values)) + of_own


def _softmax_and_log_total(scores: Tensor) -> tuple[Tensor, Tensor]:
    """`exp` and `logsumexp` are ten times slower on a CPU where they underflow, as on padding."""
    weights, precise = scores.softmax(dim=-1), torch.promote_types(scores.dtype, torch.float32)
    return weights, scores.amax(-1, keepdim=True).to(precise) - weights.amax(-1, keepdim=True).to(precise).log()


def capped(scores: Tensor, cap: float | None) -> Tensor:
    return scores if cap is None else (scores / cap).tanh() * cap


def _least(values: Tensor) -> float:
    return max(_LEAST_SHARE, torch.finfo(values.dtype).tiny)


def _grouped_product(by_head: Tensor, shared: Tensor) -> Tensor:
    """A matrix product in which several heads share each head of `shared`, and that is not copied."""
    batch, heads, rows, size = by_head.shape
    return (by_head.reshape(batch, shared.shape[1], -1, size) @ shared).view(batch, heads, rows, -1)
