"""Decodes through transformers' `generate`, for a model that kbrr can run but cannot steer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from kbrr.generators.llm.segmenting import Tokenized
from kbrr.models.devices import encoder_inputs
from kbrr.specs.schema import Sampling
from kbrr.steering.rows import DecodingRow
from kbrr.steering.sampling import draw_table, sample_nucleus, until_the_end


@torch.inference_mode()
def generate_plainly(
    model: Any, inputs: Sequence[Tokenized], rows: Sequence[DecodingRow], sampling: Sampling, ends: Sequence[int]
) -> list[list[int]]:
    """Each row's tokens, as `sweep` gives them."""
    prompts = [[*inputs[row.example].tokens, *row.ending] for row in rows]
    backwards = encoder_inputs([prompt[::-1] for prompt in prompts], ends[0], model.device)
    tokens, mask = (tensor.flip(1) for tensor in backwards.values())  # Padded on the left.
    draws = draw_table(rows, model.dtype, model.device)

    def only_the_drawn_token(history: Tensor, logits: Tensor) -> Tensor:
        drawn = sample_nucleus(
            logits, draws[:, history.shape[1] - tokens.shape[1]], sampling.top_p, sampling.temperature
        )
        return torch.full_like(logits, -torch.inf).scatter_(1, drawn.unsqueeze(1), 0.0)

    own_config = model.generation_config
    # Replaced, so that none of the model's own defaults (top-k, penalties) applies unrecorded.
    model.generation_config = GenerationConfig(
        max_new_tokens=sampling.max_tokens, do_sample=False, eos_token_id=list(ends), pad_token_id=ends[0]
    )
    try:
        choosing = [only_the_drawn_token] if sampling.sample else []
        output = model.generate(tokens, attention_mask=mask, logits_processor=choosing)[:, tokens.shape[1] :]
    finally:
        model.generation_config = own_config
    return [until_the_end(row, ends) for row in output.tolist()]
