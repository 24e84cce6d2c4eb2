"""Nucleus sampling from given uniform draws, so that no random state is shared between responses."""

import hashlib
import json

import numpy as np
import torch
from torch import Tensor

_FIRST_CANDIDATES = 32


def uniform_draws(seed: int, example_id: str, steps: int) -> list[float]:
    """One number in [0, 1) per step. It depends on the seed, the example and the step, and nothing else."""
    stream = hashlib.shake_256(json.dumps([seed, example_id]).encode()).digest(8 * steps)
    return ((np.frombuffer(stream, dtype="<u8") >> 11) / 2.0**53).tolist()


def sample_nucleus(logits: Tensor, draws: Tensor, top_p: float, temperature: float) -> Tensor:
    """Pick each row's token from the smallest set of likeliest tokens whose mass reaches `top_p`."""
    logits = logits.to(draws.dtype)
    probabilities = torch.softmax(logits if temperature == 1 else logits / temperature, dim=-1)
    return _pick(probabilities, draws, top_p, _FIRST_CANDIDATES)


def _pick(probabilities: Tensor, draws: Tensor, top_p: float, candidates: int) -> Tensor:
    """Most nuclei are small, so sort only the top of each row, and widen the search where it falls short."""
    vocabulary = probabilities.shape[1]
    top, tokens = probabilities.topk(min(candidates, vocabulary), dim=-1)
    mass = top.cumsum(dim=-1)
    last = (mass < top_p).sum(dim=-1, keepdim=True).clamp(max=top.shape[1] - 1)
    place = (mass <= draws.unsqueeze(1) * mass.gather(1, last)).sum(dim=-1, keepdim=True)
    picked = tokens.gather(1, place.minimum(last)).squeeze(1)
    short = mass[:, -1] < top_p
    if candidates < vocabulary and short.any():
        picked[short] = _pick(probabilities[short], draws[short], top_p, candidates * 16)
    return picked
