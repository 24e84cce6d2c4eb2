"""Holds the loaded model, and turns requests into batches and tokens into responses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from kbrr.generators.sampling import uniform_draws
from kbrr.generators.seq2seq.architectures import network_of
from kbrr.generators.seq2seq.beams import beam_search
from kbrr.generators.seq2seq.inputs import Inputs, Variant
from kbrr.generators.seq2seq.layout import Encoded
from kbrr.generators.seq2seq.profiles import by_segment, steering_of
from kbrr.generators.seq2seq.rows import Row
from kbrr.generators.seq2seq.sweep import sweep
from kbrr.models.devices import in_batches, working_bytes
from kbrr.models.loading import Precision, load_for_inference
from kbrr.models.sources import ModelSource
from kbrr.records import AttentionShares, Request, Response
from kbrr.specs.schema import Decoding, Profile, Segment

R = TypeVar("R")
Profiles = Mapping[str, Profile]
# More rows make a CPU no faster, and only delay the next save.
_CPU_BATCH_ROWS = 360
_BEAM_BATCH_ROWS = 8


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
        def decode(inputs: Sequence[Encoded], rows: Sequence[Row]) -> list[list[int]]:
            return (sweep if self.decoding.beams == 1 else beam_search)(self.network, inputs, rows, self.decoding)

        for request, tokens in self._each(requests, profiles, batch_rows, decode):
            text = self.layout.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            yield request.answer(text.strip(), "ok" if tokens[-1] == self.network.eos else "cut")

    def attention(
        self, requests: Sequence[Request], profiles: Profiles, batch_rows: int | None
    ) -> dict[str, AttentionShares]:
        names = ["markers", *self.layout.segments]

        def record(inputs: Sequence[Encoded], rows: Sequence[Row]) -> list[tuple[Tensor, Tensor]]:
            shares = torch.full((len(rows), self.network.depth, self.decoding.max_tokens, len(names)), torch.nan)
            sweep(self.network, inputs, rows, self.decoding, shares)
            sizes = [(torch.tensor(inputs[row.example].segments) + 1).bincount(minlength=len(names)) for row in rows]
            return list(zip(shares, sizes, strict=True))

        recorded = defaultdict(list)
        for request, result in self._each(requests, profiles, batch_rows, record):
            recorded[request.system].append(result)
        results = {}
        for system in profiles:
            shares, sizes = map(torch.stack, zip(*recorded[system], strict=True))
            reached = shares[:, 0, :, 0].isfinite().sum(dim=0)
            means = shares.double().nanmean(dim=0)[:, reached > 0].round(decimals=5)
            tokens = sizes.double().mean(dim=0).tolist()
            results[system] = AttentionShares(names, tokens, means.tolist(), reached[reached > 0].tolist())
        return results

    def _each(
        self,
        requests: Sequence[Request],
        profiles: Profiles,
        batch_rows: int | None,
        work: Callable[[Sequence[Encoded], Sequence[Row]], Sequence[R]],
    ) -> Iterator[tuple[Request, R]]:
        variants = {system: self.inputs.variant(profile) for system, profile in profiles.items()}
        by_input = defaultdict(list)
        for request in requests:
            by_input[request.example.id, variants[request.system]].append(request)
        budget = working_bytes(self.network.model.device)
        if batch_rows is None and self.network.model.device.type == "cpu":
            batch_rows = _CPU_BATCH_ROWS if self.decoding.beams == 1 else _BEAM_BATCH_ROWS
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
        return (2 * per_token * input_tokens + rows * per_row) * network.model.dtype.itemsize

    def _batch(self, batch: Sequence[Sequence[Request]], profiles: Profiles) -> tuple[list[Encoded], list[Row]]:
        inputs: list[Encoded] = []
        segments, rows = self.layout.segments, []
        for shared in batch:
            place, example, own = len(inputs), shared[0].example, [profiles[request.system] for request in shared]
            inputs.append(self.inputs.encode(example, own[0]))
            if any(profile.contrast for profile in own):
                inputs.append(self.inputs.without_knowledge(example, own[0]))
            for request, profile in zip(shared, own, strict=True):
                bias = by_segment(profile.bias, segments)
                rows.append(
                    Row(
                        example=place,
                        bias=[bias.get(name, 1.0) for name in segments],
                        draws=uniform_draws(request.seed, example.id, self.decoding.max_tokens),
                        steering=steering_of(profile, segments),
                        contrast=(place + 1, profile.contrast) if profile.contrast else None,
                    )
                )
        return inputs, rows
