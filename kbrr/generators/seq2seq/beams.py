"""Beam search through transformers' `generate`, with the bias added by a hook."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from kbrr.generators.seq2seq.architectures import Network
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.models.devices import steady_attention
from kbrr.specs.schema import Decoding
from kbrr.steering.attention import log_bias_table, token_columns
from kbrr.steering.rows import DecodingRow
from kbrr.steering.sampling import until_the_end


class _OwnDraws(TorchFunctionMode):
    """`generate` samples a whole batch from one random state. Under this, each row has its own."""

    def __init__(self, rows: Sequence[DecodingRow], device: torch.device) -> None:
        super().__init__()
        self._states = [torch.Generator(device).manual_seed(int(row.draws[0] * 2**53)) for row in rows]

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not torch.multinomial:
            return function(*args, **kwargs or {})
        pairs = zip(args[0].split(1), self._states, strict=True)
        return torch.cat([function(row, *args[1:], **kwargs or {}, generator=state) for row, state in pairs])


@torch.inference_mode()
@steady_attention()
def beam_search(
    network: Network, inputs: Sequence[Encoded], rows: Sequence[DecodingRow], decoding: Decoding
) -> list[list[int]]:
    """Each row's tokens, as `sweep` gives them."""
    model = network.model
    # Replaced, not passed: `generate` fills whatever is unset from the model's own defaults.
    model.generation_config = _explicit_config(network, decoding)
    encoded = network.encode(**{name: tensor.to(model.device) for name, tensor in collate(inputs).items()})
    examples = [row.example for row in rows]
    columns = token_columns([item.segments for item in inputs], len(rows[0].bias))[examples]
    scores = log_bias_table([row.bias for row in rows]).gather(1, columns).to(model.dtype).to(model.device)
    with (
        added_to_cross_attention(network, scores.repeat_interleave(decoding.beams, dim=0)[:, None, None]),
        _OwnDraws(rows, model.device) if decoding.sample else nullcontext(),
    ):
        sequences = model.generate(
            encoder_outputs=BaseModelOutput(encoded[examples]),
            decoder_input_ids=torch.tensor([network.prefix] * len(rows), device=model.device),
        )
    return [until_the_end(tokens, [network.eos]) for tokens in sequences[:, len(network.prefix) :].tolist()]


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
