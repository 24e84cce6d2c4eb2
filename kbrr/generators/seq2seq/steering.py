"""Biases that depend on the layer, head and step, or on the attention itself."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.attention import log_bias_table
from kbrr.generators.seq2seq.rows import Row, Steering

_LARGEST_LOG_BIAS, _HALVINGS = 40.0, 32


class Steerer:
    """Works on each segment's share of attention, which is all that a bias changes."""

    def __init__(self, network: Network, rows: Sequence[Row], steps: int, record: Tensor | None) -> None:
        device, dtype = network.model.device, torch.promote_types(network.model.dtype, torch.float32)
        steerings = [row.steering or Steering() for row in rows]
        self._log_biases = log_bias_table([row.bias for row in rows]).to(dtype).to(device)
        self._log_biases[:, -1] = 0  # Padding is masked already.
        self._layers = _marked([each.layers for each in steerings], network.depth).to(device)
        self._heads = _marked([each.heads for each in steerings], network.heads).to(device)
        self._steps = _marked([each.steps for each in steerings], steps).to(device)
        columns = [[segment + 1 for segment in each.segments] for each in steerings]
        self._inside = _marked(columns, self._log_biases.shape[1]).to(device)
        self._targets = torch.tensor([each.share for each in steerings], dtype=dtype, device=device)
        self._solves = any(columns)
        self._record = record

    def move_to(self, live: Tensor, step: int) -> None:
        self._live, self._step = live, step

    def __call__(self, layer: int, shares: Tensor) -> Tensor:
        live = self._live
        applies = self._heads[live] & (self._layers[live, layer] & self._steps[live, self._step]).unsqueeze(1)
        scores = shares.to(self._targets.dtype).log() + applies.unsqueeze(2) * self._log_biases[live].unsqueeze(1)
        if self._solves:
            inside = self._inside[live].unsqueeze(1)
            log_odds = scores.where(inside, -torch.inf).logsumexp(-1) - scores.where(~inside, -torch.inf).logsumexp(-1)
            log_bias = solved_log_bias(log_odds, applies, self._targets[live])
            scores += (applies * log_bias).unsqueeze(2) * inside
        wanted = scores.softmax(dim=-1)
        if self._record is not None:
            leading = live < len(self._record)
            self._record[live[leading].cpu(), layer, self._step] = wanted[leading, :, :-1].mean(dim=1).float().cpu()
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
