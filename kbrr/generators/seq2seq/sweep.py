"""Decodes every profile and seed of a batch of examples together, from one encoder pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import NoRepeatNGramLogitsProcessor

from kbrr.generators.sampling import sample_nucleus
from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.attention import SharedAttention, log_bias_table, token_segments
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.specs.schema import Decoding


@dataclass(frozen=True)
class Row:
    """One response to decode: its example's place in the batch, a bias per segment, a draw per step."""

    example: int
    bias: Sequence[float]
    draws: Sequence[float]


class _Cache:
    """Self-attention keys and values, allocated once. Unfinished rows are kept at the front."""

    def __init__(self, network: Network, rows: int, steps: int) -> None:
        shape = (network.depth, 2, rows, network.heads, steps, network.head_size)
        self._store = torch.empty(shape, dtype=network.model.dtype, device=network.model.device)
        self.position = 0

    def remember(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        store = self._store[layer, :, : len(keys), :, : self.position + 1]
        store[0, :, :, -1], store[1, :, :, -1] = keys, values
        return store[0], store[1]

    def keep(self, unfinished: Tensor) -> Tensor:
        """Move the last rows into the places of finished ones. Return each kept row's former place."""
        order = torch.arange(int(unfinished.sum()), device=unfinished.device)
        holes = order[~unfinished[: len(order)]]
        order[holes] = unfinished[len(order) :].nonzero().squeeze(1) + len(order)
        filled = self._store[..., : self.position + 1, :]
        filled[:, :, holes] = filled[:, :, order[holes]]
        return order


@torch.inference_mode()
def sweep(network: Network, inputs: Sequence[Encoded], rows: Sequence[Row], decoding: Decoding) -> list[list[int]]:
    """Each row's tokens. They end in EOS unless the length limit cut them."""
    device, dtype = network.model.device, network.model.dtype
    encoded = network.encode(**{name: tensor.to(device) for name, tensor in collate(inputs).items()})
    attention = SharedAttention(network.memory(encoded), token_segments(inputs, len(rows[0].bias)).to(device))
    examples = torch.tensor([row.example for row in rows], device=device)
    log_biases = log_bias_table([row.bias for row in rows]).to(dtype).to(device)
    draws = torch.tensor([row.draws for row in rows], dtype=torch.promote_types(dtype, torch.float32), device=device)
    start = len(network.prefix)
    tokens = torch.full((len(rows), start + decoding.max_tokens), -1, device=device)
    tokens[:, :start] = torch.tensor(network.prefix)
    cache = _Cache(network, len(rows), tokens.shape[1] - 1)
    live = torch.arange(len(rows), device=device)
    attention.arrange(examples, log_biases)
    for position in range(tokens.shape[1] - 1):
        cache.position = position
        hidden = network.step(tokens[live, position], position, cache.remember, attention)
        if (step := position + 1 - start) < 0:
            continue
        chosen = _choose(network.logits(hidden), tokens[live, : position + 1], draws[live, step], decoding)
        tokens[live, position + 1] = chosen
        unfinished = chosen != network.eos
        if not unfinished.any():
            break
        if not unfinished.all():
            live = live[cache.keep(unfinished)]
            attention.arrange(examples[live], log_biases[live])
    return [[token for token in row if token >= 0] for row in tokens[:, start:].tolist()]


def _choose(logits: Tensor, history: Tensor, draws: Tensor, decoding: Decoding) -> Tensor:
    if decoding.no_repeat_ngram:
        logits = NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram)(history, logits)
    if not decoding.sample:
        return logits.argmax(dim=-1)
    return sample_nucleus(logits, draws, decoding.top_p, decoding.temperature)
