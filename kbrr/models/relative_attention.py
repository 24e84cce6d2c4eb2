"""Spares DeBERTa the relative positions that a short input cannot have. Its results stay the same."""

import functools
from typing import Any

import torch
from torch import Tensor, nn


def narrow_relative_attention(model: nn.Module) -> None:
    """For inference. Stock DeBERTa projects 512 positions anew for each batch, and scores each token against all."""
    for module in model.modules():
        if type(module).__name__ == "DisentangledSelfAttention" and _is_as_in_v3(module):
            module.disentangled_attention_bias = _PositionBias(module)  # type: ignore[assignment]


def _is_as_in_v3(attention: Any) -> bool:
    return getattr(attention, "share_att_key", False) and set(attention.pos_att_type) == {"c2p", "p2c"}


class _PositionBias:
    def __init__(self, attention: Any) -> None:
        self._attention = attention
        self._projected: list[Tensor] = []

    def __call__(self, query: Tensor, key: Tensor, distances: Tensor, embeddings: Tensor, scale_factor: int) -> Tensor:
        heads, span = self._attention.num_attention_heads, self._attention.pos_ebd_size
        _, length, width = query.shape
        if not self._projected:
            layers = self._attention.key_proj, self._attention.query_proj
            scale = (width * scale_factor) ** 0.5
            self._projected = [layer(embeddings[: 2 * span]).view(-1, heads, width) / scale for layer in layers]
        reach = min(length, span)
        keys, queries = (projected[span - reach : span + reach] for projected in self._projected)
        gathered = functools.partial(_scores_at, heads=heads, last=2 * reach - 1)
        return gathered(query, keys, reach + distances) + gathered(key, queries, reach - distances).mT


def _scores_at(tokens: Tensor, positions: Tensor, places: Tensor, heads: int, last: int) -> Tensor:
    scores = torch.einsum("bhld,phd->bhlp", tokens.unflatten(0, (-1, heads)), positions)
    return scores.gather(-1, places.clamp(0, last).expand(*scores.shape[:3], -1)).flatten(0, 1)
