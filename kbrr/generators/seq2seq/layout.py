"""Lays an example out as a row of buckets. Padding is left out, and every token keeps its position."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kbrr.data.segments import pieces_of, segment_text
from kbrr.errors import InputError
from kbrr.records import Example
from kbrr.specs.schema import Segment
from kbrr.steering.rows import MARKER


@dataclass
class Encoded:
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    segments: list[int] = field(default_factory=list)
    width: int = 0

    def add(self, tokens: list[int], segment: int, bucket: int | None = None) -> None:
        bucket = len(tokens) if bucket is None else bucket
        kept = tokens[:bucket]
        self.tokens += kept
        self.positions += range(self.width, self.width + len(kept))
        self.segments += [segment] * len(kept)
        self.width += bucket


class Layout:
    """Boundaries are positions, never text, so nothing that a user writes can move one."""

    def __init__(self, segments: Mapping[str, Segment], tokenizer: Any, max_positions: int | None) -> None:
        self.segments = dict(segments)
        self.tokenizer = tokenizer
        self._opening = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        self.tokenize = functools.lru_cache(maxsize=4096)(self._tokenize)
        sections = {name: "" for segment in segments.values() for name in segment.sections or []}
        self.width = self.encode(Example("", "", knowledge=sections)).width
        if max_positions is not None and self.width > max_positions:
            raise InputError(
                f"The layout takes {self.width} positions, and the model has {max_positions}", "Use smaller buckets."
            )

    def encode(self, example: Example, selected: Mapping[str, str] | None = None) -> Encoded:
        """`selected` replaces the text of some segments."""
        encoded = Encoded()
        encoded.add(self._opening, MARKER)
        for number, (name, segment) in enumerate(self.segments.items()):
            encoded.add(self.tokenize(segment.marker), MARKER)
            if selected and name in selected:
                encoded.add(self.tokenize(selected[name]), number, segment.bucket)
            elif segment.separated:
                self._add_separated(encoded, example, segment, number)
            elif segment.turns is None:
                encoded.add(self.tokenize(segment_text(example, segment)), number, segment.bucket)
            else:
                self._add_turns(encoded, example, segment, segment.turns, number)
        encoded.add([self.tokenizer.eos_token_id], MARKER)
        return encoded

    def target(self, response: str, max_tokens: int) -> list[int]:
        """A cut response gets no EOS: the model should not learn to stop in mid-sentence."""
        tokens = self.tokenizer.encode(response.strip(), add_special_tokens=False)
        return self._opening + [*tokens, self.tokenizer.eos_token_id][:max_tokens]

    def _add_turns(self, encoded: Encoded, example: Example, segment: Segment, slots: int, number: int) -> None:
        # A short dialogue leaves the first slots empty, so its last turn is where the model expects it.
        turns = [""] * slots + list(example.context)
        for slot, turn in enumerate(turns[-slots:]):
            speaker = segment.speakers[slot % len(segment.speakers)] if segment.speakers and turn else ""
            marker = self.tokenize(speaker)[: segment.bucket]
            encoded.add(marker, MARKER)
            encoded.add(self.tokenize(turn), number, segment.bucket - len(marker))

    def _add_separated(self, encoded: Encoded, example: Example, segment: Segment, number: int) -> None:
        """A dialogue that is too long loses its start, and knowledge its end."""
        separator, inner = [self.tokenizer.eos_token_id], Encoded()
        if segment.source == "context":
            for turn in example.context:
                inner.add(self.tokenize(turn), number)
                inner.add(separator, MARKER)
        else:
            for kind, text in pieces_of(example):
                inner.add(self._opening + self.tokenize(kind) + separator, MARKER)
                inner.add(self.tokenize(text), number)
                inner.add(separator, MARKER)
        kept = slice(-segment.bucket, None) if segment.source == "context" else slice(segment.bucket)
        first = len(encoded.tokens)
        encoded.add(inner.tokens[kept], number, segment.bucket)
        encoded.segments[first:] = inner.segments[kept]

    def _tokenize(self, text: str) -> list[int]:
        text = " ".join(text.split())
        return self.tokenizer.encode(f" {text}", add_special_tokens=False) if text else []
