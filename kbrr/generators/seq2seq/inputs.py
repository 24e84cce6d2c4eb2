"""What the encoder reads for one example under one profile."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

from kbrr.data.segments import segment_text
from kbrr.generators.seq2seq.layout import MARKER, Encoded, Layout
from kbrr.models.loading import load_tokenizer
from kbrr.models.sources import ModelSource
from kbrr.records import Example
from kbrr.specs.schema import Profile, Segment
from kbrr.steering.profiles import by_segment
from kbrr.steering.selection import Selector

Sizes = tuple[tuple[str, int], ...]
Variant = tuple[Sizes, Sizes]


class Inputs:
    def __init__(
        self, source: ModelSource, segments: Mapping[str, Segment], relevance: Callable[[], ModelSource]
    ) -> None:
        self._positions = source.config().get("max_position_embeddings")
        self.layout = Layout(segments, load_tokenizer(source), self._positions)
        self._relevance = relevance
        self._layouts: dict[Sizes, Layout] = {(): self.layout}

    def variant(self, profile: Profile) -> Variant:
        """Profiles of one variant read the same input, and share its encoder pass."""
        buckets, select = (by_segment(sizes, self.layout.segments) for sizes in (profile.buckets, profile.select))
        return tuple(sorted(buckets.items())), tuple(sorted(select.items()))

    def encode(self, example: Example, profile: Profile) -> Encoded:
        layout, selected = self._layout_of(profile), {}
        for name, tokens in by_segment(profile.select, layout.segments).items():
            segment = layout.segments[name]
            selected[name] = self._selector.select_for(
                example, segment_text(example, segment), min(tokens, segment.bucket)
            )
        return layout.encode(example, selected)

    def share_seen(self, example: Example, profile: Profile) -> float:
        """How much of the example's text fits the buckets, to two places."""
        layout = self._layout_of(profile)
        whole = sum(len(layout.tokenize(text)) for text in (*example.knowledge.values(), *example.context))
        seen = sum(segment != MARKER for segment in self.encode(example, profile).segments)
        return min(1.0, round(seen / whole, 2)) if whole else 1.0

    def without_knowledge(self, example: Example, profile: Profile) -> Encoded:
        return self._layout_of(profile).encode(replace(example, knowledge=dict.fromkeys(example.knowledge, "")))

    def _layout_of(self, profile: Profile) -> Layout:
        buckets, _ = self.variant(profile)
        if buckets not in self._layouts:
            segments = self.layout.segments
            resized = {name: segments[name].model_copy(update={"bucket": size}) for name, size in buckets}
            self._layouts[buckets] = Layout(segments | resized, self.layout.tokenizer, self._positions)
        return self._layouts[buckets]

    @functools.cached_property
    def _selector(self) -> Selector:
        return Selector(self._relevance(), self.layout.tokenize)
