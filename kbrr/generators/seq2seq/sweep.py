"""Decodes every profile and seed of a batch of examples together, from one encoder pass."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import NoRepeatNGramLogitsProcessor

from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.models.devices import steady_attention
from kbrr.specs.schema import Decoding
from kbrr.steering.attention import CrossAttention, log_bias_table, token_columns
from kbrr.steering.cache import OwnCache
from kbrr.steering.contrast import Contrast
from kbrr.steering.rows import DecodingRow
from kbrr.steering.sampling import choose_tokens, draw_table
from kbrr.steering.shares import Steerer


@torch.inference_mode()
@steady_attention()
def sweep(
    network: Network,
    inputs: Sequence[Encoded],
    rows: Sequence[DecodingRow],
    decoding: Decoding,
    record: Tensor | None = None,
) -> list[list[int]]:
    """Each row's tokens. They end in EOS unless the length limit cut them."""
    device, dtype = network.model.device, network.model.dtype
    contrast, draws = Contrast(rows, device), draw_table(rows, dtype, device)
    decoded = contrast.rows
    is_steered = record is not None or any(row.steering for row in rows)
    steerer = Steerer(network.shape, decoded, decoding.max_tokens, dtype, device, record) if is_steered else None
    columns = token_columns([item.segments for item in inputs], len(rows[0].bias)).to(device)
    attention = CrossAttention(network.memory(_encoded(network, inputs)), columns, steerer)
    examples = torch.tensor([row.example for row in decoded], device=device)
    # A steerer applies the biases itself.
    log_biases = log_bias_table([[1] * len(row.bias) if steerer else row.bias for row in decoded]).to(dtype).to(device)
    start = len(network.prefix)
    tokens = torch.full((len(rows), start + decoding.max_tokens), -1, device=device)
    tokens[:, :start] = torch.tensor(network.prefix)
    cache = OwnCache(*network.shape, network.head_size, len(decoded), tokens.shape[1] - 1, like=log_biases)
    live = torch.arange(len(decoded), device=device)
    attention.arrange(examples, log_biases)
    for position in range(tokens.shape[1] - 1):
        cache.position, step = position, position + 1 - start
        if steerer:
            steerer.move_to(live, torch.full_like(live, max(step, 0)))
        hidden = network.step(tokens[contrast.leaders[live], position], position, cache.remember, attention)
        if step < 0:
            continue
        writing, logits = contrast.logits(live, hidden, network.logits)
        if decoding.no_repeat_ngram:
            logits = NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram)(tokens[writing, : position + 1], logits)
        tokens[writing, position + 1] = choose_tokens(logits, draws[writing, step], decoding)
        is_unfinished = (tokens[contrast.leaders[live], position + 1] != network.eos).tolist()
        if not any(is_unfinished):
            break
        if not all(is_unfinished):
            live = live[cache.keep(is_unfinished)]
            attention.arrange(examples[live], log_biases[live])
    return [row[row >= 0].tolist() for row in tokens[:, start:].cpu().numpy()]


def _encoded(network: Network, inputs: Sequence[Encoded]) -> Tensor:
    """Short inputs, such as those without knowledge, get a pass of their own and skip the padding."""
    longest = max(len(item.tokens) for item in inputs)
    states: dict[int, Tensor] = {}
    for is_long in (True, False):
        if places := [place for place, item in enumerate(inputs) if (2 * len(item.tokens) > longest) == is_long]:
            batch = collate([inputs[place] for place in places])
            encoded = network.encode(**{name: tensor.to(network.model.device) for name, tensor in batch.items()})
            states |= dict(zip(places, encoded, strict=True))
    return pad_sequence([states[place] for place in range(len(inputs))], batch_first=True)
