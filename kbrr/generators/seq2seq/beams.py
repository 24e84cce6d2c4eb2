"""Beam search through transformers' `generate`, with the bias added by a hook."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.attention import log_bias_table, token_segments
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.generators.seq2seq.rows import Row
from kbrr.specs.schema import Decoding


@torch.inference_mode()
def beam_search(
    network: Network, inputs: Sequence[Encoded], rows: Sequence[Row], decoding: Decoding
) -> list[list[int]]:
    """Each row's tokens, as `sweep` gives them. Rows run one by one, as `generate` has one random state."""
    model, results = network.model, []
    # Replaced, not passed: `generate` fills whatever is unset from the model's own defaults.
    model.generation_config = _explicit_config(network, decoding)
    encoded = network.encode(**{name: tensor.to(model.device) for name, tensor in collate(inputs).items()})
    segments = token_segments(inputs, len(rows[0].bias))
    for row in rows:
        length = len(inputs[row.example].tokens)
        scores = log_bias_table([row.bias])[0, segments[row.example, :length]].to(model.dtype).to(model.device)
        with added_to_cross_attention(network, scores.view(1, 1, 1, -1)), torch.random.fork_rng():
            torch.manual_seed(int(row.draws[0] * 2**53))
            [sequence] = model.generate(
                encoder_outputs=BaseModelOutput(encoded[row.example, :length].unsqueeze(0)),
                decoder_input_ids=torch.tensor([network.prefix], device=model.device),
            )
        results.append(sequence[len(network.prefix) :].tolist())
    return results


@contextmanager
def added_to_cross_attention(network: Network, scores: Tensor) -> Iterator[None]:
    def replace_mask(module: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return args, kwargs | {network.mask_argument: scores}

    with ExitStack() as hooks:
        for attention in network.cross_attentions:
            hooks.enter_context(attention.register_forward_pre_hook(replace_mask, with_kwargs=True))
        yield


def _explicit_config(network: Network, decoding: Decoding) -> GenerationConfig:
    sampling = {"top_p": decoding.top_p, "temperature": decoding.temperature, "top_k": 0}
    return GenerationConfig(
        max_new_tokens=decoding.max_tokens,
        num_beams=decoding.beams,
        do_sample=decoding.sample,
        no_repeat_ngram_size=decoding.no_repeat_ngram,
        length_penalty=1.0,
        early_stopping=False,
        decoder_start_token_id=network.prefix[0],
        eos_token_id=network.eos,
        pad_token_id=network.model.config.pad_token_id,
        **(sampling if decoding.sample else {}),
    )
