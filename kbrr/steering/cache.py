"""The keys and values of the tokens that each row has written."""

from collections.abc import Sequence

import torch
from torch import Tensor


class OwnCache:
    """Allocated once. Unfinished rows are kept at the front."""

    def __init__(self, layers: int, heads: int, size: int, rows: int, steps: int, like: Tensor) -> None:
        self._store = like.new_empty(layers, 2, rows, heads, steps, size)
        self.position = 0

    def remember(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Store a layer's new ones, and return all so far, as (row, head, step, size)."""
        store = self._store[layer, :, : len(keys), :, : self.position + 1]
        store[0, :, :, -1], store[1, :, :, -1] = keys, values
        return store[0], store[1]

    def keep(self, is_unfinished: Sequence[bool]) -> Tensor:
        """Move the last rows into the places of finished ones. Return each kept row's former place."""
        count = sum(is_unfinished)
        holes = [place for place in range(count) if not is_unfinished[place]]
        movers = [place for place in range(count, len(is_unfinished)) if is_unfinished[place]]
        targets, sources = torch.tensor([holes, movers], dtype=torch.long, device=self._store.device)
        filled = self._store[..., : self.position + 1, :]
        filled[:, :, targets] = filled[:, :, sources]
        return torch.arange(count, device=self._store.device).scatter_(0, targets, sources)
