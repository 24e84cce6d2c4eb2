"""Holds the loaded model, and turns requests into batches and tokens into responses."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from kbrr.generators.seq2seq.architectures import network_of
from kbrr.generators.seq2seq.beams import beam_search
from kbrr.generators.seq2seq.inputs import Inputs, Variant
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.generators.seq2seq.sweep import sweep
from kbrr.models.devices import in_batches, working_bytes
from kbrr.models.loading import Precision, load_for_inference
from kbrr.models.sources import ModelSource
from kbrr.records import AttentionShares, Request, Response
from kbrr.specs.schema import Decoding, Profile, Segment
from kbrr.steering.profiles import biases_of, steering_of
from kbrr.steering.recording import empty_record, mean_attention, segment_sizes
from kbrr.steering.rows import DecodingRow
from kbrr.steering.sampling import uniform_draws

R = TypeVar("R")
Profiles = Mapping[str, Profile]
# More rows make a CPU no faster, and only delay the next save.
_CPU_BATCH_ROWS = 360
_CPU_BEAM_BATCH_ROWS = 32


class Engine:
    def __init__(
        self,
        source: ModelSource,
        segments: Mapping[str, Segment],
        decoding: Decoding,
        precision: Precision,
        relevance: Callable[[], ModelSource],
    ) -> None:
        self.inputs = Inputs(source, segments, relevance)
        self.layout = self.inputs.layout
        self.network = network_of(load_for_inference(AutoModelForSeq2SeqLM, source, precision))
        self.decoding = decoding

    def generate(self, requests: Sequence[Request], profiles: Profiles, batch_rows: int | None) -> Iterator[Response]:
        def decode(inputs: Sequence[Encoded], rows: Sequence[DecodingRow]) -> list[list[int]]:
            return (sweep if self.decoding.beams == 1 else beam_search)(self.network, inputs, rows, self.decoding)

        for request, tokens in self._each(requests, profiles, batch_rows, decode):
            text = self.layout.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            yield request.answer(text.strip(), "ok" if tokens[-1] == self.network.eos else "cut")

    def attention(
        self, requests: Sequence[Request], profiles: Profiles, batch_rows: int | None
    ) -> dict[str, AttentionShares]:
        names = list(self.layout.segments)

        def record(inputs: Sequence[Encoded], rows: Sequence[DecodingRow]) -> list[tuple[Tensor, Tensor]]:
            shares = empty_record(len(rows), self.network.shape, self.decoding.max_tokens, len(names))
            sweep(self.network, inputs, rows, self.decoding, shares)
            sizes = [segment_sizes(inputs[row.example].segments, len(names)) for row in rows]
            return list(zip(shares, sizes, strict=True))

        recorded = self._each(requests, profiles, batch_rows, record)
        means = mean_attention(((request.system, *result) for request, result in recorded), names)
        return {system: means[system] for system in profiles}

    def _each(
        self,
        requests: Sequence[Request],
        profiles: Profiles,
        batch_rows: int | None,
        work: Callable[[Sequence[Encoded], Sequence[DecodingRow]], Sequence[R]],
    ) -> Iterator[tuple[Request, R]]:
        variants = {system: self.inputs.variant(profile) for system, profile in profiles.items()}
        by_input = defaultdict(list)
        for request in requests:
            by_input[request.example.id, variants[request.system]].append(request)
        budget = working_bytes(self.network.model.device)
        if batch_rows is None and self.network.model.device.type == "cpu":
            batch_rows = _CPU_BATCH_ROWS if self.decoding.beams == 1 else _CPU_BEAM_BATCH_ROWS
        least_row_cost = budget // batch_rows if batch_rows else 0
        lengths = {
            key: len(self.inputs.encode(first.example, profiles[first.system]).tokens)
            for key, (first, *_) in by_input.items()
        }

        def cost(key: tuple[str, Variant]) -> int:
            followers = sum(bool(profiles[request.system].contrast) for request in by_input[key])
            rows = len(by_input[key]) + followers
            return max(self._bytes(lengths[key] * (2 if followers else 1), rows), least_row_cost * rows)

        # Inputs of like length go together, since a batch attends over its longest.
        order = sorted(by_input, key=lengths.__getitem__)
        for keys, results in in_batches(
            order, cost, budget, lambda keys: work(*self._batch([by_input[key] for key in keys], profiles))
        ):
            yield from zip((request for key in keys for request in by_input[key]), results, strict=True)

    def _bytes(self, input_tokens: int, rows: int) -> int:
        """Roughly what one input and its rows take: keys and values, and a few copies of the logits."""
        network, config = self.network, self.network.model.config
        per_token = 2 * network.depth * network.heads * network.head_size
        per_row = per_token * self.decoding.max_tokens + 4 * config.vocab_size
        if self.decoding.beams > 1:  # `generate` gives every beam its own copy of the input, and copies it each step.
            per_row = 2 * self.decoding.beams * (per_row + per_token * input_tokens)
        return (2 * per_token * input_tokens + rows * per_row) * network.model.dtype.itemsize

    def _batch(self, batch: Sequence[Sequence[Request]], profiles: Profiles) -> tuple[list[Encoded], list[DecodingRow]]:
        inputs: list[Encoded] = []
        segments, rows = self.layout.segments, []
        biases = {system: biases_of(profile, segments) for system, profile in profiles.items()}
        steerings = {system: steering_of(profile, segments) for system, profile in profiles.items()}
        draws = functools.cache(uniform_draws)
        for shared in batch:
            place, example, used_profiles = (
                len(inputs),
                shared[0].example,
                [profiles[request.system] for request in shared],
            )
            inputs.append(self.inputs.encode(example, used_profiles[0]))
            if any(profile.contrast for profile in used_profiles):
                inputs.append(self.inputs.without_knowledge(example, used_profiles[0]))
            for request, profile in zip(shared, used_profiles, strict=True):
                rows.append(
                    DecodingRow(
                        example=place,
                        bias=biases[request.system],
                        draws=draws(request.seed, example.id, self.decoding.max_tokens),
                        steering=steerings[request.system],
                        contrast=(place + 1, profile.contrast) if profile.contrast else None,
                    )
                )
        return inputs, rows
