"""Context-aware decoding (Shi et al. 2023): (1 + a) logits with the knowledge, less a logits without it."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from kbrr.generators.seq2seq.rows import Row


class Contrast:
    """Gives each contrasted row a follower, which reads its leader's tokens and the input without knowledge."""

    def __init__(self, rows: Sequence[Row], dtype: torch.dtype, device: torch.device) -> None:
        followers = [(place, *row.contrast) for place, row in enumerate(rows) if row.contrast]
        self.rows = [*rows, *(replace(rows[leader], example=example) for leader, example, _ in followers)]
        self.leaders = torch.tensor([*range(len(rows)), *(leader for leader, *_ in followers)], device=device)
        weights = [1 + row.contrast[1] if row.contrast else 1 for row in rows] + [-alpha for *_, alpha in followers]
        self._weights = torch.tensor(weights, dtype=dtype, device=device).unsqueeze(1)
        self._leading = len(rows)

    def combined(self, live: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The live rows that write a token, and their states.

        Logits are affine in the state and the weights add up to 1, so contrasting the states
        contrasts the logits, and a follower needs no pass through the vocabulary.
        """
        if len(self.rows) == self._leading:
            return live, hidden
        states = hidden.new_zeros(self._leading, hidden.shape[1])
        states.index_add_(0, self.leaders[live], hidden * self._weights[live])
        writing = live[live < self._leading]
        return writing, states[writing]
