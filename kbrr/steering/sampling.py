"""Nucleus sampling from given uniform draws, so that no random state is shared between responses."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kbrr.specs.schema import Sampling
from kbrr.steering.rows import DecodingRow

_FIRST_CANDIDATES, _FOLDS = 32, 16


def uniform_draws(seed: int, example_id: str, steps: int) -> np.ndarray:
    """One number in [0, 1) per step. It depends on the seed, the example and the step, and nothing else."""
    stream = hashlib.shake_256(json.dumps([seed, example_id]).encode()).digest(8 * steps)
    return (np.frombuffer(stream, dtype="<u8") >> 11) / 2.0**53


def draw_table(rows: Sequence[DecodingRow], dtype: torch.dtype, device: torch.device) -> Tensor:
    """As (row, step), for a model of this type."""
    draws = torch.from_numpy(np.array([row.draws for row in rows], float))
    return draws.to(torch.promote_types(dtype, torch.float32)).to(device)


def choose_tokens(logits: Tensor, draws: Tensor, sampling: Sampling) -> Tensor:
    return sample_nucleus(logits, draws, sampling.top_p, sampling.temperature) if sampling.sample else logits.argmax(-1)


def until_the_end(tokens: list[int], ends: Sequence[int]) -> list[int]:
    """Without the padding that `generate` puts after it."""
    return tokens[: next((place + 1 for place, token in enumerate(tokens) if token in ends), None)]


def sample_nucleus(logits: Tensor, draws: Tensor, top_p: float, temperature: float) -> Tensor:
    """Pick each row's token from the smallest set of likeliest tokens whose mass reaches `top_p`."""
    logits = logits.to(draws.dtype)
    probabilities = torch.softmax(logits if temperature == 1 else logits / temperature, dim=-1)
    return _pick(probabilities, draws, top_p, _FIRST_CANDIDATES)


def _pick(probabilities: Tensor, draws: Tensor, top_p: float, candidates: int) -> Tensor:
    """Sort only the top of each row, and widen the search where that leaves the pick open."""
    top, tokens = _likeliest(probabilities, candidates)
    mass, draws = top.cumsum(dim=-1), draws.unsqueeze(1)
    last = (mass < top_p).sum(dim=-1, keepdim=True).clamp(max=top.shape[1] - 1)
    is_short = (mass[:, -1:] < top_p) & (candidates < probabilities.shape[1])
    # A nucleus that ends beyond these tokens passes `top_p` by less than the least of them.
    least = mass.gather(1, last).where(~is_short, top_p)
    place, furthest = ((mass <= draws * whole).sum(dim=-1, keepdim=True) for whole in (least, least + top[:, -1:]))
    picked = tokens.gather(1, place.minimum(last)).squeeze(1)
    is_open = (is_short & ((place != furthest) | (place > last))).squeeze(1)
    if is_open.any():
        picked[is_open] = _pick(probabilities[is_open], draws[is_open, 0], top_p, candidates * 16)
    return picked


def _likeliest(probabilities: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`, in two rounds: fold each row, and the top tokens lie in the columns with the top maxima."""
    rows, vocabulary = probabilities.shape
    width = vocabulary // _FOLDS
    if 2 * count > width:
        return probabilities.topk(min(count, vocabulary))
    maxima = probabilities[:, : _FOLDS * width].unflatten(1, (_FOLDS, width)).amax(dim=1)
    numbers = torch.arange(vocabulary, device=probabilities.device)
    in_columns = maxima.topk(count, sorted=False).indices.unsqueeze(2) + width * numbers[:_FOLDS]
    tokens = torch.cat([in_columns.flatten(1), numbers[_FOLDS * width :].expand(rows, -1)], dim=1)
    top, places = probabilities.gather(1, tokens).topk(count)
    return top, tokens.gather(1, places)
