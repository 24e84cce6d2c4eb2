"""Context-aware decoding (Shi et al. 2023): (1 + a) logits with the knowledge, less a logits without it.

The adaptive weight is the Jensen-Shannon divergence of the two distributions at that step (Wang et al. 2024).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from kbrr.steering.rows import DecodingRow

ADAPTIVE = "adaptive"


class Contrast:
    """Gives each contrasted row a follower, which reads its leader's tokens and the input without knowledge."""

    def __init__(self, rows: Sequence[DecodingRow], device: torch.device) -> None:
        followers = [(place, *row.contrast) for place, row in enumerate(rows) if row.contrast]
        self.rows = [*rows, *(replace(rows[leader], example=example) for leader, example, _ in followers)]
        self.leaders = torch.tensor([*range(len(rows)), *(leader for leader, *_ in followers)], device=device)
        weights = [torch.nan if weight == ADAPTIVE else weight for *_, weight in followers]
        self._weights = torch.tensor([0.0] * len(rows) + weights, dtype=torch.float64).to(device, _finest(device))
        self._is_adaptive = any(weight == ADAPTIVE for *_, weight in followers)
        self._leading = len(rows)

    def logits(
        self, live: Tensor, outputs: Tensor, to_logits: Callable[[Tensor], Tensor] = lambda logits: logits
    ) -> tuple[Tensor, Tensor]:
        """The live rows that write a token, and their logits. `to_logits` must be affine.

        The weights add up to 1, so with fixed ones, contrasting the outputs contrasts the logits,
        and a follower needs no pass through the vocabulary.
        """
        if len(self.rows) == self._leading:
            return live, to_logits(outputs)
        if self._is_adaptive:
            return self._contrasted(live, to_logits(outputs))
        writing, contrasted = self._contrasted(live, outputs)
        return writing, to_logits(contrasted)

    def _contrasted(self, live: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        is_leader = live < self._leading
        writing, followers = live[is_leader], live[~is_leader]
        place_of = torch.empty(self._leading, dtype=torch.long, device=live.device)
        place_of[writing] = torch.arange(len(writing), device=live.device)
        led, result, without = place_of[self.leaders[followers]], values[is_leader], values[~is_leader]
        weights = self._weights[followers]
        if self._is_adaptive:
            weights = weights.where(~weights.isnan(), jensen_shannon(result[led], without))
        result[led] += weights.unsqueeze(1).to(values.dtype) * (result[led] - without)
        return writing, result


def jensen_shannon(first_logits: Tensor, second_logits: Tensor) -> Tensor:
    """In nats, for each row."""
    dtype = torch.promote_types(first_logits.dtype, torch.float32)
    first, second = first_logits.softmax(-1, dtype=dtype), second_logits.softmax(-1, dtype=dtype)
    entropy_of_mean = torch.special.entr((first + second) / 2).sum(-1)
    return entropy_of_mean - (torch.special.entr(first).sum(-1) + torch.special.entr(second).sum(-1)) / 2


def _finest(device: torch.device) -> torch.dtype:
    return torch.float32 if device.type == "mps" else torch.float64
