"""Decodes every profile and seed of a batch of examples together, from one encoder pass."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import NoRepeatNGramLogitsProcessor

from kbrr.generators.sampling import sample_nucleus
from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.attention import SharedAttention, log_bias_table, token_segments
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.contrast import Contrast
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.generators.seq2seq.rows import Row
from kbrr.generators.seq2seq.steering import Steerer
from kbrr.specs.schema import Decoding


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
def sweep(
    network: Network, inputs: Sequence[Encoded], rows: Sequence[Row], decoding: Decoding, record: Tensor | None = None
) -> list[list[int]]:
    """Each row's tokens. They end in EOS unless the length limit cut them.

    `record`, as (row, layer, step, column), is filled with the mean share of attention over the heads.
    """
    device, dtype = network.model.device, network.model.dtype
    draws = torch.tensor([row.draws for row in rows], dtype=torch.promote_types(dtype, torch.float32), device=device)
    contrast = Contrast(rows, dtype, device)
    decoded = contrast.rows
    is_steered = record is not None or any(row.steering for row in rows)
    steerer = Steerer(network, decoded, decoding.max_tokens, record) if is_steered else None
    segments = token_segments(inputs, len(rows[0].bias)).to(device)
    attention = SharedAttention(network.memory(_encoded(network, inputs)), segments, steerer)
    examples = torch.tensor([row.example for row in decoded], device=device)
    # A steerer applies the biases itself.
    log_biases = log_bias_table([[1] * len(row.bias) if steerer else row.bias for row in decoded]).to(dtype).to(device)
    start = len(network.prefix)
    tokens = torch.full((len(rows), start + decoding.max_tokens), -1, device=device)
    tokens[:, :start] = torch.tensor(network.prefix)
    cache = _Cache(network, len(decoded), tokens.shape[1] - 1)
    live = torch.arange(len(decoded), device=device)
    attention.arrange(examples, log_biases)
    for position in range(tokens.shape[1] - 1):
        cache.position, step = position, position + 1 - start
        if steerer:
            steerer.move_to(live, max(step, 0))
        hidden = network.step(tokens[contrast.leaders[live], position], position, cache.remember, attention)
        if step < 0:
            continue
        writing, hidden = contrast.combined(live, hidden)
        history = tokens[writing, : position + 1]
        tokens[writing, position + 1] = _choose(network.logits(hidden), history, draws[writing, step], decoding)
        unfinished = tokens[contrast.leaders[live], position + 1] != network.eos
        if not unfinished.any():
            break
        if not unfinished.all():
            live = live[cache.keep(unfinished)]
            attention.arrange(examples[live], log_biases[live])
    return [[token for token in row if token >= 0] for row in tokens[:, start:].tolist()]


def _encoded(network: Network, inputs: Sequence[Encoded]) -> Tensor:
    """Short inputs, such as those without knowledge, get a pass of their own and skip the padding."""
    longest = max(len(each.tokens) for each in inputs)
    states: dict[int, Tensor] = {}
    for is_long in (True, False):
        if places := [place for place, each in enumerate(inputs) if (2 * len(each.tokens) > longest) == is_long]:
            batch = collate([inputs[place] for place in places])
            encoded = network.encode(**{name: tensor.to(network.model.device) for name, tensor in batch.items()})
            states |= dict(zip(places, encoded, strict=True))
    return pad_sequence([states[place] for place in range(len(inputs))], batch_first=True)


def _choose(logits: Tensor, history: Tensor, draws: Tensor, decoding: Decoding) -> Tensor:
    if decoding.no_repeat_ngram:
        logits = NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram)(history, logits)
    if not decoding.sample:
        return logits.argmax(dim=-1)
    return sample_nucleus(logits, draws, decoding.top_p, decoding.temperature)
