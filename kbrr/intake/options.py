"""Everything that a user can say about how their responses are to be read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kbrr.errors import InputError


@dataclass(frozen=True, kw_only=True)
class IntakeOptions:
    task: str | Path | None = None
    split: str | None = None
    limit: int | None = None
    examples: str | Path | None = None
    aligned: Mapping[str, Any] = field(default_factory=dict)
    """By field, a list or a text file with one entry per example."""
    fields: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """By field, the column or columns that hold it. A name may be a pattern such as `gpt_*`."""
    language: str | None = None
    lm_eval_filter: str | None = None
    ignore_unknown: bool = False
    keep_markup: bool = False

    def __post_init__(self) -> None:
        if sum([self.task is not None, self.examples is not None, bool(self.aligned)]) > 1:
            raise InputError("The examples are given twice", "Give a task, an examples file, or aligned texts.")
        if self.task is not None and self.language:
            raise InputError("A task fixes its own language", "Leave --language out.")
        if self.language and not re.fullmatch(r"[a-z]{2,3}", self.language):
            raise InputError(f"{self.language!r} is not a language code", "Give one such as en, de or ja.")
