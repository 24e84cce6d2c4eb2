"""Holds the loaded model, and turns requests into batches and tokens into responses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from transformers import AutoModelForSeq2SeqLM

from kbrr.generators.sampling import uniform_draws
from kbrr.generators.seq2seq.architectures import network_of
from kbrr.generators.seq2seq.beams import beam_search
from kbrr.generators.seq2seq.layout import Layout
from kbrr.generators.seq2seq.sweep import Row, sweep
from kbrr.models.devices import in_batches, working_bytes
from kbrr.models.loading import Precision, load_for_inference, load_tokenizer
from kbrr.models.sources import ModelSource
from kbrr.records import Request, Response
from kbrr.specs.schema import Decoding, Profile, Segment

# More rows make a CPU no faster, and only delay the next save.
_CPU_BATCH_ROWS = 360
_BEAM_BATCH_ROWS = 8


class Engine:
    def __init__(
        self, source: ModelSource, segments: Mapping[str, Segment], decoding: Decoding, precision: Precision
    ) -> None:
        self.layout = Layout(segments, load_tokenizer(source), source.config().get("max_position_embeddings"))
        self.network = network_of(load_for_inference(AutoModelForSeq2SeqLM, source, precision))
        self.decoding = decoding

    def generate(
        self, requests: Sequence[Request], profiles: Mapping[str, Profile], batch_rows: int | None
    ) -> Iterator[Response]:
        by_example = defaultdict(list)
        for request in requests:
            by_example[request.example.id].append(request)
        budget = working_bytes(self.network.model.device)
        if batch_rows is None and self.network.model.device.type == "cpu":
            batch_rows = _CPU_BATCH_ROWS if self.decoding.beams == 1 else _BEAM_BATCH_ROWS
        least_row_cost = budget // batch_rows if batch_rows else 0
        batches = in_batches(
            # Inputs of like length go together, since a batch attends over its longest.
            sorted(by_example.values(), key=lambda shared: len(self.layout.encode(shared[0].example).tokens)),
            lambda shared: max(self._bytes(len(shared)), least_row_cost * len(shared)),
            budget,
            lambda batch: self._decode(batch, profiles),
        )
        for _, responses in batches:
            yield from responses

    def _bytes(self, rows: int) -> int:
        """Roughly what one example and its rows take: keys and values, and a few copies of the logits."""
        network, config = self.network, self.network.model.config
        per_token = 2 * network.depth * network.heads * network.head_size
        per_row = per_token * self.decoding.max_tokens + 4 * config.vocab_size
        return (2 * per_token * self.layout.width + rows * per_row) * network.model.dtype.itemsize

    def _decode(self, batch: Sequence[Sequence[Request]], profiles: Mapping[str, Profile]) -> list[Response]:
        inputs = [self.layout.encode(shared[0].example) for shared in batch]
        placed = [(place, request) for place, shared in enumerate(batch) for request in shared]
        rows = [
            Row(
                example=place,
                bias=[profiles[request.system].bias.get(name, 1.0) for name in self.layout.segments],
                draws=uniform_draws(request.seed, request.example.id, self.decoding.max_tokens),
            )
            for place, request in placed
        ]
        decode = sweep if self.decoding.beams == 1 else beam_search
        decoded = decode(self.network, inputs, rows, self.decoding)
        return [self._response(request, tokens) for (_, request), tokens in zip(placed, decoded, strict=True)]

    def _response(self, request: Request, tokens: list[int]) -> Response:
        text = self.layout.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return request.answer(text.strip(), "ok" if tokens[-1] == self.network.eos else "cut")
