"""Runs a stock transformers model with kbrr's attention in place of its own, whatever its architecture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from kbrr.steering.attention import capped

Attend = Callable[[Tensor, Tensor, Tensor, int | None, float | None], Tensor]
"""From a layer's scaled queries, keys, values, window and cap, to its output. All are (row, head, token, size)."""
_NAME = "kbrr"
_QUERIES_AT_ONCE = 512


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, **settings: Any) -> tuple[Tensor, None]:
    scaling = settings.get("scaling") or query.shape[-1] ** -0.5
    output = settings["kbrr_attend"](
        query * scaling, key, value, settings.get("sliding_window"), settings.get("softcap")
    )
    return output.transpose(1, 2).contiguous(), None


AttentionInterface.register(_NAME, _attention)


@contextmanager
def with_our_attention(model: Any) -> Iterator[None]:
    """Inside, the model must be called with `kbrr_attend`. Afterwards it is as it was."""
    before = model.config._attn_implementation
    model.set_attn_implementation(_NAME)
    try:
        yield
    finally:
        model.set_attn_implementation(before)


def read_prompt(model: Any, tokens: list[int]) -> list[tuple[Tensor, Tensor]]:
    """Each layer's keys and values, as (head, token, size)."""
    memory = []

    def attend(queries: Tensor, keys: Tensor, values: Tensor, window: int | None, cap: float | None) -> Tensor:
        memory.append((keys[0], values[0]))
        copies = queries.shape[1] // keys.shape[1]
        keys, values = keys.repeat_interleave(copies, dim=1), values.repeat_interleave(copies, dim=1)
        if cap is None and (window is None or window >= len(tokens)):
            return scaled_dot_product_attention(queries, keys, values, is_causal=True, scale=1.0)
        return _written_out(queries, keys, values, window or len(tokens), cap)

    model.base_model(torch.tensor([tokens], device=model.device), use_cache=False, kbrr_attend=attend)
    return memory


def _written_out(queries: Tensor, keys: Tensor, values: Tensor, window: int, cap: float | None) -> Tensor:
    positions, outputs = torch.arange(keys.shape[2], device=keys.device), []
    for part, at in zip(queries.split(_QUERIES_AT_ONCE, dim=2), positions.split(_QUERIES_AT_ONCE), strict=True):
        distances = at.unsqueeze(1) - positions
        scores = capped(part @ keys.mT, cap).masked_fill((distances < 0) | (distances >= window), -torch.inf)
        outputs.append(scores.softmax(dim=-1) @ values)
    return torch.cat(outputs, dim=2)
