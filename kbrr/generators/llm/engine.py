"""Holds a loaded chat model, and turns prompts into batches and tokens into replies."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from torch import Tensor

from kbrr.errors import InputError
from kbrr.generators.llm.plain import generate_plainly
from kbrr.generators.llm.segmenting import Tokenized
from kbrr.generators.llm.sweep import can_steer, shape_of, sweep
from kbrr.models.devices import in_batches, working_bytes
from kbrr.records import AttentionShares, Status
from kbrr.specs.schema import Profile, Sampling, Segment
from kbrr.steering.profiles import biases_of, steering_of
from kbrr.steering.recording import empty_record, mean_attention, segment_sizes
from kbrr.steering.rows import MARKER, DecodingRow
from kbrr.steering.sampling import uniform_draws

R = TypeVar("R")
_LONGEST_ENDING = 64
"""Prompts that differ in no more than their last tokens share a pass."""
# More rows make a CPU no faster, and only delay the next save.
_CPU_BATCH_ROWS = 192
_OWN_SEGMENT = "reply"


@dataclass(frozen=True, eq=False)
class Wanted:
    """One reply to write."""

    prompt: Tokenized
    without_knowledge: Tokenized | None
    """The same prompt, if the profile has a contrast."""
    profile: Profile
    seed: int
    example_id: str
    system: str


class Written(NamedTuple):
    text: str
    status: Status
    details: dict[str, Any]


class ChatEngine:
    def __init__(self, model: Any, tokenizer: Any, segments: Mapping[str, Segment], sampling: Sampling) -> None:
        if tokenizer.chat_template is None:
            raise InputError(f"{model.name_or_path!r} has no chat template", "Name an instruction-tuned model.")
        self.model, self.tokenizer, self._segments, self._sampling = model, tokenizer, segments, sampling
        own_ends = model.generation_config.eos_token_id
        self._ends = sorted(
            {tokenizer.eos_token_id, *(own_ends if isinstance(own_ends, list) else [own_ends])} - {None}
        )
        self._room = getattr(model.config.get_text_config(), "max_position_embeddings", 10**9) - sampling.max_tokens

    def generate(self, wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Written]]:
        if any(reply.profile.changes_decoding for reply in wanted):
            self._require_steerable()
        for asked in wanted:
            if (length := len(asked.prompt.tokens)) > self._room:
                yield asked, Written("", "failed", {"reason": f"the prompt has {length} tokens; {self._room} fit"})
        for asked, tokens in self._each(wanted, self._decode):
            has_ended = tokens[-1] in self._ends
            reply = tokens[:-1] if has_ended else tokens
            text = self.tokenizer.decode(reply, skip_special_tokens=True).strip()
            counts = {"prompt_tokens": len(asked.prompt.tokens), "completion_tokens": len(reply)}
            yield asked, Written(text, "ok" if has_ended else "cut", counts)

    def attention(self, wanted: Sequence[Wanted]) -> dict[str, AttentionShares]:
        self._require_steerable()
        names = [*self._segments, _OWN_SEGMENT]

        def record(inputs: Sequence[Tokenized], rows: Sequence[DecodingRow]) -> list[tuple[Tensor, Tensor]]:
            shares = empty_record(len(rows), shape_of(self.model), self._sampling.max_tokens, len(names))
            replies = sweep(self.model, inputs, rows, self._sampling, self._ends, shares)
            reply_segments = [
                [len(names) - 1] * (len(row.ending) + len(reply)) for row, reply in zip(rows, replies, strict=True)
            ]
            sizes = [
                segment_sizes(inputs[row.example].segments + more, len(names))
                for row, more in zip(rows, reply_segments, strict=True)
            ]
            return list(zip(shares, sizes, strict=True))

        return mean_attention(((asked.system, *result) for asked, result in self._each(wanted, record)), names)

    def _decode(self, inputs: Sequence[Tokenized], rows: Sequence[DecodingRow]) -> list[list[int]]:
        if self._is_steerable:
            return sweep(self.model, inputs, rows, self._sampling, self._ends)
        return generate_plainly(self.model, inputs, rows, self._sampling, self._ends)

    @functools.cached_property
    def _is_steerable(self) -> bool:
        return can_steer(self.model)

    def _require_steerable(self) -> None:
        if not self._is_steerable:
            raise InputError(
                f"kbrr cannot steer this {self.model.config.model_type} model, which has more than plain attention",
                "Use one such as Llama, Qwen, Gemma or Mistral, or leave out the steering and --attention.",
            )

    def _each(
        self, wanted: Sequence[Wanted], work: Callable[[Sequence[Tokenized], Sequence[DecodingRow]], Sequence[R]]
    ) -> Iterator[tuple[Wanted, R]]:
        sharing: dict[Hashable, list[Wanted]] = defaultdict(list)
        for asked in wanted:
            if len(asked.prompt.tokens) <= self._room:
                sharing[asked.example_id, *map(tuple, asked.prompt.head(_steered_length(asked.prompt)))].append(asked)
        groups = [group for alike in sharing.values() for group in _with_short_endings(alike)]
        # Prompts of like length go together, since a batch attends over its longest.
        groups.sort(key=lambda group: len(group[0].prompt.tokens))
        budget = working_bytes(self.model.device)
        least_row_cost = budget // _CPU_BATCH_ROWS if self.model.device.type == "cpu" else 0

        def cost(group: Sequence[Wanted]) -> int:
            return max(self._bytes(group), least_row_cost * len(group))

        for batch, results in in_batches(groups, cost, budget, lambda batch: work(*self._batch(batch))):
            yield from zip((member for group in batch for member in group), results, strict=True)

    def _bytes(self, group: Sequence[Wanted]) -> int:
        """Roughly: keys and values, a few copies of the logits, and one layer's scores."""
        config, shape = self.model.config.get_text_config(), shape_of(self.model)
        size = getattr(config, "head_dim", None) or config.hidden_size // shape.heads
        per_token = 2 * shape.layers * size * (getattr(config, "num_key_value_heads", None) or shape.heads)
        length, followers = len(group[0].prompt.tokens), sum(bool(asked.profile.contrast) for asked in group)
        shared_prompts = 2 if followers else 1
        prompts = shared_prompts if self._is_steerable else len(group)
        per_row = per_token * self._sampling.max_tokens + 4 * config.vocab_size + 6 * shape.heads * length
        return (prompts * per_token * length + (len(group) + followers) * per_row) * self.model.dtype.itemsize

    def _batch(self, groups: Sequence[Sequence[Wanted]]) -> tuple[list[Tokenized], list[DecodingRow]]:
        places: dict[Hashable, int] = {}
        inputs: list[Tokenized] = []

        def place_of(head: Tokenized) -> int:
            place = places.setdefault(tuple(map(tuple, head)), len(inputs))
            if place == len(inputs):
                inputs.append(head)
            return place

        rows = []
        for group in groups:
            shared = _shared_length(group)
            for asked in group:
                ending, bare = asked.prompt.tokens[shared:], asked.without_knowledge
                rows.append(
                    DecodingRow(
                        example=place_of(asked.prompt.head(shared)),
                        bias=[*biases_of(asked.profile, self._segments), 1.0],
                        draws=uniform_draws(asked.seed, asked.example_id, self._sampling.max_tokens),
                        steering=steering_of(asked.profile, self._segments),
                        contrast=(place_of(bare.head(-len(ending))), asked.profile.contrast) if bare else None,
                        ending=ending,
                    )
                )
        return inputs, rows


def _steered_length(prompt: Tokenized) -> int:
    return next((place + 1 for place in reversed(range(len(prompt.segments))) if prompt.segments[place] != MARKER), 0)


def _shared_length(group: Sequence[Wanted]) -> int:
    """The last token is left to each row, as the pass over it is the first that is steered."""
    by_place = zip(*(asked.prompt.tokens[:-1] for asked in group), strict=False)
    return len(list(itertools.takewhile(lambda tokens: len(set(tokens)) == 1, by_place)))


def _with_short_endings(alike: Sequence[Wanted]) -> list[Sequence[Wanted]]:
    """All together if each row can read the rest of its prompt alone, and else one group for each prompt."""
    shared = _shared_length(alike)

    def can_read_its_ending(asked: Wanted) -> bool:
        ending, bare = asked.prompt.tokens[shared:], asked.without_knowledge or asked.prompt
        return len(ending) <= _LONGEST_ENDING and bare.tokens[1:][-len(ending) :] == ending

    if shared and all(map(can_read_its_ending, alike)):
        return [alike]
    by_prompt = defaultdict(list)
    for member in alike:
        by_prompt[tuple(member.prompt.tokens)].append(member)
    return list(by_prompt.values())
