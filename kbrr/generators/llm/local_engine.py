"""Runs a local chat model in batches, on the same keyed draws as every other model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig

from kbrr.errors import InputError
from kbrr.generators.sampling import sample_nucleus, uniform_draws
from kbrr.models.chat.client import Messages
from kbrr.models.devices import batch_tokens, encoder_inputs, in_batches
from kbrr.models.loading import Precision, load_for_inference, load_tokenizer
from kbrr.models.sources import ModelSource
from kbrr.records import Request, Response
from kbrr.specs.schema import Sampling

# Only each row's last position needs logits here, so a batch can be larger than for scoring.
_BATCH_SCALE = 10


class _Prompted(NamedTuple):
    request: Request
    tokens: list[int]


class ChatEngine:
    def __init__(self, source: ModelSource, sampling: Sampling, precision: Precision) -> None:
        self._tokenizer = load_tokenizer(source, split_special_tokens=False)
        if self._tokenizer.chat_template is None:
            raise InputError(f"{source.location!r} has no chat template", "Name an instruction-tuned model.")
        self._model = load_for_inference(AutoModelForCausalLM, source, precision)
        self._sampling = sampling
        own_ends = self._model.generation_config.eos_token_id
        self._ends = sorted(
            {self._tokenizer.eos_token_id, *(own_ends if isinstance(own_ends, list) else [own_ends])} - {None}
        )
        # Replaced, so that none of the model's own defaults (top-k, penalties) applies unrecorded.
        self._model.generation_config = GenerationConfig(
            max_new_tokens=sampling.max_tokens, do_sample=False, eos_token_id=self._ends, pad_token_id=self._ends[0]
        )

    def generate(self, requests: Sequence[Request], prompts: Sequence[Messages]) -> Iterator[Response]:
        room = getattr(self._model.config, "max_position_embeddings", 10**9) - self._sampling.max_tokens
        prompted = sorted(map(_Prompted, requests, map(self._encode, prompts)), key=lambda each: len(each.tokens))
        for each in prompted:
            if len(each.tokens) > room:
                yield each.request.answer("", "failed", reason=f"the prompt has {len(each.tokens)} tokens; {room} fit")
        fitting = [each for each in prompted if len(each.tokens) <= room]
        budget = _BATCH_SCALE * batch_tokens(self._model.device)
        for _, responses in in_batches(
            fitting, lambda each: len(each.tokens) + self._sampling.max_tokens, budget, self._decode
        ):
            yield from responses

    def _encode(self, messages: Messages) -> list[int]:
        plain = [message | {"content": self._without_control_tokens(message["content"])} for message in messages]
        text = self._tokenizer.apply_chat_template(plain, add_generation_prompt=True, tokenize=False)
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _without_control_tokens(self, text: str) -> str:
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text

    @torch.inference_mode()
    def _decode(self, batch: Sequence[_Prompted]) -> list[Response]:
        device, sampling = self._model.device, self._sampling
        backwards = encoder_inputs([each.tokens[::-1] for each in batch], self._ends[0], device)
        tokens, mask = (tensor.flip(1) for tensor in backwards.values())  # Padded on the left.
        draws = [uniform_draws(request.seed, request.example.id, sampling.max_tokens) for request, _ in batch]
        table = torch.tensor(draws, dtype=torch.promote_types(self._model.dtype, torch.float32), device=device)

        def only_the_drawn_token(history: Tensor, logits: Tensor) -> Tensor:
            step = history.shape[1] - tokens.shape[1]
            drawn = sample_nucleus(logits, table[:, step], sampling.top_p, sampling.temperature)
            return torch.full_like(logits, -torch.inf).scatter_(1, drawn.unsqueeze(1), 0.0)

        choosing = [only_the_drawn_token] if sampling.sample else []
        output = self._model.generate(tokens, attention_mask=mask, logits_processor=choosing)
        return [
            self._response(each, row) for each, row in zip(batch, output[:, tokens.shape[1] :].tolist(), strict=True)
        ]

    def _response(self, prompted: _Prompted, tokens: list[int]) -> Response:
        end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
        return prompted.request.answer(
            self._tokenizer.decode(tokens[:end], skip_special_tokens=True).strip(),
            "cut" if end is None else "ok",
            prompt_tokens=len(prompted.tokens),
            completion_tokens=len(tokens[:end]),
        )
