"""Biases that depend on the layer, head and step, or on the attention itself."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kbrr.steering.attention import log_bias_table
from kbrr.steering.rows import DecodingRow, Shape, Steering

_LARGEST_LOG_BIAS, _HALVINGS = 40.0, 32


class Steerer:
    """Works on each segment's share of attention, which is all that a bias changes."""

    def __init__(
        self,
        shape: Shape,
        rows: Sequence[DecodingRow],
        steps: int,
        dtype: torch.dtype,
        device: torch.device,
        record: Tensor | None,
    ) -> None:
        """`record`, as (row, layer, step, column), is filled with the mean share over the heads."""
        dtype = torch.promote_types(dtype, torch.float32)
        steerings = [row.steering or Steering() for row in rows]
        self._log_biases = log_bias_table([row.bias for row in rows]).to(dtype).to(device)
        self._log_biases[:, -1] = 0  # Padding is masked already.
        self._layers = _marked([steering.layers for steering in steerings], shape.layers).to(device)
        self._heads = _marked([steering.heads for steering in steerings], shape.heads).to(device)
        self._steps = _marked([steering.steps for steering in steerings], steps).to(device)
        columns = [[segment + 1 for segment in steering.segments] for steering in steerings]
        self._inside = _marked(columns, self._log_biases.shape[1]).to(device)
        self._targets = torch.tensor([steering.share for steering in steerings], dtype=dtype, device=device)
        self._solves = any(columns)
        self._record = record

    def move_to(self, live: Tensor, steps: Tensor) -> None:
        """Each live row's step. Before step 0, nothing is steered."""
        self._live, self._live_steps = live, steps
        is_on = self._steps[live, steps.clamp(min=0)] & (steps >= 0)
        self._applies = (self._layers[live] & is_on.unsqueeze(1)).unsqueeze(2) & self._heads[live].unsqueeze(1)
        self._live_log_biases = self._log_biases[live].unsqueeze(1)

    def __call__(self, layer: int, shares: Tensor) -> Tensor:
        live, applies = self._live, self._applies[:, layer]
        scores = shares.to(self._targets.dtype).log() + applies.unsqueeze(2) * self._live_log_biases
        if self._solves:
            inside = self._inside[live].unsqueeze(1)
            log_odds = scores.where(inside, -torch.inf).logsumexp(-1) - scores.where(~inside, -torch.inf).logsumexp(-1)
            log_bias = solved_log_bias(log_odds, applies, self._targets[live])
            scores += (applies * log_bias).unsqueeze(2) * inside
        wanted = scores.softmax(dim=-1)
        if self._record is not None:
            kept = (live < len(self._record)) & (self._live_steps >= 0)
            means = wanted[kept, :, :-1].mean(dim=1).float().cpu()
            self._record[live[kept].cpu(), layer, self._live_steps[kept].cpu()] = means
        return wanted.to(shares.dtype)


def solved_log_bias(log_odds: Tensor, heads: Tensor, targets: Tensor) -> Tensor:
    """For each row, the one bias under which the mean share over `heads` is the target.

    A bias for each head would be simpler, and would erase what tells the heads apart.
    """
    wanted = (targets * heads.sum(dim=1)).unsqueeze(1)
    log_odds = log_odds.where(heads, -torch.inf)
    log_bias = torch.zeros_like(wanted)
    for halving in range(1, _HALVINGS + 1):
        excess = (log_odds + log_bias).sigmoid().sum(dim=1, keepdim=True) - wanted
        log_bias.sub_(excess.sign(), alpha=_LARGEST_LOG_BIAS / 2**halving)
    return log_bias


def _marked(chosen: Sequence[Sequence[int] | None], size: int) -> Tensor:
    marks = torch.ones(len(chosen), size, dtype=torch.bool)
    for row, numbers in enumerate(chosen):
        if numbers is not None:
            marks[row] = False
            marks[row, [number for number in numbers if number < size]] = True
    return marks
