"""Sums up where the responses of each system looked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from kbrr.records import AttentionShares
from kbrr.steering.rows import Shape


def empty_record(rows: int, shape: Shape, steps: int, segment_count: int) -> Tensor:
    return torch.full((rows, shape.layers, steps, segment_count + 1), torch.nan)


def segment_sizes(segments: Sequence[int], segment_count: int) -> Tensor:
    return (torch.tensor(segments) + 1).bincount(minlength=segment_count + 1)


def mean_attention(
    recorded: Iterable[tuple[str, Tensor, Tensor]], segments: Sequence[str]
) -> dict[str, AttentionShares]:
    """From each response's system, its record, and the sizes of its segments."""
    by_system = defaultdict(list)
    for system, *result in recorded:
        by_system[system].append(result)
    results = {}
    for system, recordings in by_system.items():
        shares, sizes = map(torch.stack, zip(*recordings, strict=True))
        reached = shares[:, 0, :, 0].isfinite().sum(dim=0)
        means = shares.double().nanmean(dim=0)[:, reached > 0].round(decimals=5)
        tokens = sizes.double().mean(dim=0).tolist()
        results[system] = AttentionShares(["markers", *segments], tokens, means.tolist(), reached[reached > 0].tolist())
    return results
