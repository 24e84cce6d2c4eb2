"""Decodes every setting and seed of a batch of prompts together, from one pass over each."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from kbrr.generators.llm.segmenting import Tokenized
from kbrr.generators.llm.stock_attention import read_prompt, with_our_attention
from kbrr.models.devices import padded, steady_attention
from kbrr.specs.schema import Sampling
from kbrr.steering.attention import PromptAttention, token_columns
from kbrr.steering.cache import OwnCache
from kbrr.steering.contrast import Contrast
from kbrr.steering.rows import MARKER, DecodingRow, Shape
from kbrr.steering.sampling import choose_tokens, draw_table
from kbrr.steering.shares import Steerer

_PLAIN_LAYERS = {"full_attention", "sliding_attention"}


class _Decoder:
    """The model's passes for one batch. A row's last segment is what it has read or written by itself."""

    def __init__(
        self, model: Any, inputs: Sequence[Tokenized], rows: Sequence[DecodingRow], steps: int, steerer: Steerer
    ) -> None:
        self._model, device, segment_count = model, model.device, len(rows[0].bias)
        self._examples = torch.tensor([row.example for row in rows], device=device)
        self._starts = torch.tensor([len(prompt.tokens) for prompt in inputs], device=device)[self._examples]
        memory = _memory(model, inputs)
        _, heads, _, size = memory[0][0].shape
        self.cache = OwnCache(len(memory), heads, size, len(rows), steps, like=memory[0][0])
        columns = token_columns([prompt.segments for prompt in inputs], segment_count).to(device)
        self._attention = PromptAttention(memory, columns, segment_count, steerer)
        self.move_to(torch.arange(len(rows), device=device))

    def move_to(self, live: Tensor) -> None:
        self.live = live
        self._attention.arrange(self._examples[live])

    def logits(self, tokens: Tensor, position: int) -> Tensor:
        self.cache.position, layers = position, itertools.count()

        def attend(queries: Tensor, keys: Tensor, values: Tensor, window: int | None, cap: float | None) -> Tensor:
            layer = next(layers)
            written = self.cache.remember(layer, keys[:, :, 0], values[:, :, 0])
            return self._attention(layer, queries[:, :, 0], written, window, cap).unsqueeze(2)

        positions = (self._starts[self.live] + position).unsqueeze(1)
        return self._model(tokens.unsqueeze(1), position_ids=positions, use_cache=False, kbrr_attend=attend).logits[
            :, 0
        ]


@torch.inference_mode()
def sweep(
    model: Any,
    inputs: Sequence[Tokenized],
    rows: Sequence[DecodingRow],
    sampling: Sampling,
    ends: Collection[int],
    record: Tensor | None = None,
) -> list[list[int]]:
    """Each row's tokens, with the one that ended it. Steering starts with the pass that gives the first."""
    device = model.device
    contrast, draws = Contrast(rows, device), draw_table(rows, model.dtype, device)
    steerer = Steerer(shape_of(model), contrast.rows, sampling.max_tokens, model.dtype, device, record)
    # A row first reads the ending of its prompt, while others may be writing already.
    tokens = padded([[*row.ending, *[-1] * sampling.max_tokens] for row in rows], -1).to(device)
    firsts = torch.tensor([len(row.ending) for row in contrast.rows], device=device)
    end_tokens = torch.tensor(list(ends), device=device)
    with with_our_attention(model), steady_attention():
        decoder = _Decoder(model, inputs, contrast.rows, tokens.shape[1] - 1, steerer)
        for position in range(tokens.shape[1] - 1):
            live, steps = decoder.live, position + 1 - firsts
            steerer.move_to(live, steps[live])
            writing, logits = contrast.logits(live, decoder.logits(tokens[contrast.leaders[live], position], position))
            chosen = choose_tokens(logits, draws[writing, steps[writing].clamp(min=0)], sampling)
            tokens[writing, position + 1] = chosen.where(steps[writing] >= 0, tokens[writing, position + 1])
            has_ended = torch.isin(tokens[contrast.leaders[live], position + 1], end_tokens) & (steps[live] >= 0)
            is_unfinished = (~has_ended & (steps[live] < sampling.max_tokens - 1)).tolist()
            if not any(is_unfinished):
                break
            if not all(is_unfinished):
                decoder.move_to(live[decoder.cache.keep(is_unfinished)])
    written = (row_tokens[len(row.ending) :] for row, row_tokens in zip(rows, tokens.tolist(), strict=True))
    return [[token for token in reply if token >= 0] for reply in written]


def shape_of(model: Any) -> Shape:
    config = model.config.get_text_config()
    return Shape(config.num_hidden_layers, config.num_attention_heads)


@torch.inference_mode()
def can_steer(model: Any) -> bool:
    """Whether all that a token knows of earlier ones comes through plain attention. A short trial confirms it."""
    layer_types = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    if not (model._supports_attention_backend and layer_types <= _PLAIN_LAYERS):
        return False
    tokens = list(range(11, 19))
    expected = model(torch.tensor([tokens], device=model.device), use_cache=False).logits[0, -1].float()
    try:
        *_, found = _logits_by_steps(model, tokens)
    except (RuntimeError, KeyError, IndexError, TypeError, ValueError):
        return False
    tolerance = 0.1 if model.dtype.itemsize < 4 else 0.01
    return bool((found[0].float() - expected).norm() <= tolerance * expected.norm())


def _logits_by_steps(model: Any, tokens: list[int]) -> Iterator[Tensor]:
    half, rows = len(tokens) // 2, [DecodingRow(0, [1.0], [])]
    steerer = Steerer(shape_of(model), rows, 1, model.dtype, model.device, None)
    with with_our_attention(model):
        decoder = _Decoder(model, [Tokenized(tokens[:half], [MARKER] * half)], rows, half, steerer)
        steerer.move_to(decoder.live, torch.zeros_like(decoder.live))
        for position, token in enumerate(tokens[half:]):
            yield decoder.logits(torch.tensor([token], device=model.device), position)


def _memory(model: Any, inputs: Sequence[Tokenized]) -> list[tuple[Tensor, Tensor]]:
    """Each prompt is read alone, so that none is padded."""
    longest = max(len(other.tokens) for other in inputs)
    memory: list[tuple[Tensor, Tensor]] = []
    for place, prompt in enumerate(inputs):
        for layer, (keys, values) in enumerate(read_prompt(model, prompt.tokens)):
            if place == 0:
                shape = (len(inputs), keys.shape[0], longest, keys.shape[2])
                memory.append((keys.new_zeros(shape), values.new_zeros(shape)))
            memory[layer][0][place, :, : len(prompt.tokens)] = keys
            memory[layer][1][place, :, : len(prompt.tokens)] = values
    return memory
