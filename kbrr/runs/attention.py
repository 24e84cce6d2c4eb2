"""Records where a run's systems look, on a sample of its examples, and keeps that in the run folder."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from kbrr.data.corpora import spread_sample
from kbrr.errors import InputError, quantity
from kbrr.progress import note
from kbrr.records import AttentionShares, Example
from kbrr.runs.generation import Job
from kbrr.storage import read_versioned, write_json

FORMAT = 1
_FILE = "attention.json"
_EXAMPLES = 24


def require_attention(jobs: Sequence[Job]) -> None:
    if not any(map(_has_attention, jobs)):
        raise InputError(
            "None of these systems has attention to show",
            "Name a profile such as `unbiased`, with no beam search, or leave --attention out.",
        )


def record_attention(jobs: Sequence[Job], examples: Sequence[Example], folder: Path) -> None:
    """The first seed is decoded again, on the same draws."""
    saved = read_attention(folder)
    for job in filter(_has_attention, jobs):
        requests = [
            request
            for request in job.requests(spread_sample(examples, _EXAMPLES))
            if request.seed == 0 and request.system not in saved
        ]
        if requests:
            note(f"Recording attention for {quantity(len(requests), 'response')}.")
            saved |= job.generator.attention(requests)
            systems = {name: asdict(shares) for name, shares in saved.items()}
            write_json(folder / _FILE, {"format": FORMAT, "systems": systems})


def read_attention(folder: Path) -> dict[str, AttentionShares]:
    if not (folder / _FILE).exists():
        return {}
    systems = read_versioned(folder / _FILE, FORMAT)["systems"]
    return {name: AttentionShares(**shares) for name, shares in systems.items()}


def _has_attention(job: Job) -> bool:
    return job.generator.records_attention
