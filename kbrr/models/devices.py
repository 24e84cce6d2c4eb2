"""Chooses the device, and fits batches to its memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kbrr.errors import InputError, KbrrError
from kbrr.models.device_choice import chosen_device

T = TypeVar("T")
R = TypeVar("R")
_CPU_WORKING_BYTES = 3 * 2**30
_CPU_BATCH_TOKENS = 1024
_BYTES_PER_SCORED_TOKEN = 2**19
_OUT_OF_MEMORY = re.compile(
    r"(?i)out[ _]?of[ _]?(?:device[ _]|host[ _])?(?:memory|resources)|(?:can't|cannot|could not|failed to) allocate"
    r"|not enough memory|alloc(?:ation)?_failed|bad_alloc|invalid buffer size|resource[ _]exhausted"
)


def best_device() -> torch.device:
    """The one that the user chose, or else a GPU if there is one."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if (name := chosen_device()) is None:
        return accelerator or torch.device("cpu")
    present = (
        [f"{accelerator.type}:{number}" for number in range(torch.accelerator.device_count())] if accelerator else []
    )
    if name != "cpu" and not {name, f"{name}:0"} & set(present):
        raise InputError(f"This machine has no device {name!r}", f"Choose from: {', '.join(['cpu', *present])}.")
    return torch.device(name)


def working_bytes(device: torch.device) -> int:
    """The memory that one batch may take."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] // 2
    if device.type == "mps":
        return torch.mps.recommended_max_memory() // 4
    return _CPU_WORKING_BYTES


def batch_tokens(device: torch.device) -> int:
    """How many tokens to score at once. On a CPU, a batch that fits the cache is the fastest."""
    return _CPU_BATCH_TOKENS if device.type == "cpu" else working_bytes(device) // _BYTES_PER_SCORED_TOKEN


def padded(rows: Sequence[Sequence[int]], filler: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])


def encoder_inputs(
    rows: Sequence[Sequence[int]], filler: int, device: torch.device | None = None
) -> dict[str, torch.Tensor]:
    mask = padded([[1] * len(row) for row in rows], 0)
    return {"input_ids": padded(rows, filler).to(device), "attention_mask": mask.to(device)}


@contextmanager
def steady_attention() -> Iterator[None]:
    """Without cuDNN's attention, which plans anew for every shape. In decoding, each step has a new one."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def in_batches(
    items: Sequence[T], cost: Callable[[T], int], budget: int, work: Callable[[Sequence[T]], R]
) -> Iterator[tuple[Sequence[T], R]]:
    """Run `work` on consecutive batches, each item costing as much as the dearest in its batch.

    Running out of memory halves the budget and tries the same items again.
    """
    start = 0
    while start < len(items):
        end, dearest = start + 1, cost(items[start])
        while end < len(items) and max(dearest, cost(items[end])) * (end - start + 1) <= budget:
            end, dearest = end + 1, max(dearest, cost(items[end]))
        try:
            result = work(items[start:end])
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if end - start == 1:
                raise KbrrError(
                    "There is not enough memory for even one text", "Free some memory, then repeat the command."
                ) from error
            budget = dearest * (end - start) // 2
            continue
        yield items[start:end], result
        start = end


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has an exception of its own. Its libraries and the other backends say it in words."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
