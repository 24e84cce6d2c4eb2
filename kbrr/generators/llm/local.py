"""The `chat` generator: a chat model on this machine, through transformers."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.data.segments import segment_text
from kbrr.errors import InputError
from kbrr.generators.llm.prompts import Prompter
from kbrr.generators.llm.segmenting import Tokenized, marked, tokenized
from kbrr.models.sources import ModelSource, resolve
from kbrr.protocols import Generator
from kbrr.records import AttentionShares, Example, Request, Response
from kbrr.specs.loading import merged, validated
from kbrr.specs.schema import CHAT_SEGMENTS, Profile, Sampling, TaskSpec
from kbrr.steering.profiles import RELEVANCE_MODEL, by_segment, check_limits, check_profile, check_relevance_model
from kbrr.steering.rows import Shape

if TYPE_CHECKING:
    from kbrr.generators.llm.engine import ChatEngine, Wanted
    from kbrr.steering.selection import Selector

_ROOM_TO_FINISH = 256
"""Tokens. A task's own limit may be meant for a model that was fine-tuned on its short replies."""


class LocalChat(Generator):
    """A chat model from the hub or a folder, prompted and steered by each system's options."""

    restated = frozenset({"model", "decoding", "precision", "relevance_model", "options", "task"})
    records_attention = True

    def __init__(
        self,
        task: TaskSpec,
        model: str | None = None,
        decoding: dict[str, Any] | None = None,
        precision: Literal["float32", "float64", "bfloat16"] = "float32",
        relevance_model: str = RELEVANCE_MODEL,
    ) -> None:
        name = model or (task.model if task.generator == "chat" else None)
        if name is None:
            raise InputError(f"The task {task.name} has no chat model of its own", "Name one with --model.")
        self._source, self._prompter, self._precision = resolve(name), Prompter(task), precision
        self._task, self._relevance_model = task, relevance_model
        self._segments = task.layout or CHAT_SEGMENTS
        of_task = task.decoding.model_dump(include=set(Sampling.model_fields)) if task.decoding else {}
        if task.generator != "chat":
            of_task["max_tokens"] = max(_ROOM_TO_FINISH, of_task.get("max_tokens", 0))
        self._sampling = validated(Sampling, merged(of_task, decoding or {}), "decoding")
        self.deterministic = not self._sampling.sample

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        profile, prompting = self._split(options)
        signature = {
            "model": self._source.identity,
            "decoding": self._sampling.model_dump(),
            "precision": self._precision,
        }
        signature |= self._prompter.signature(prompting)
        if steering := profile.model_dump(exclude_defaults=True):
            sections = {name: segment.sections or segment.source for name, segment in self._segments.items()}
            signature |= {"profile": steering, "layout": sections}
        return signature | ({"relevance_model": self._relevance.identity} if profile.select else {})

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        asked = dict(zip(self._wanted(requests), requests, strict=True))
        for wanted, written in self._engine.generate(list(asked)):
            yield asked[wanted].answer(written.text, written.status, **written.details)

    def attention(self, requests: Sequence[Request]) -> dict[str, AttentionShares]:
        return self._engine.attention(self._wanted(requests))

    def _split(self, options: Mapping[str, Any]) -> tuple[Profile, dict[str, Any]]:
        """Into how the model is steered, and how it is prompted."""
        profile = validated(Profile, {key: options[key] for key in options if key in Profile.model_fields}, "options")
        prompting = {key: options[key] for key in options if key not in Profile.model_fields}
        if not profile.model_dump(exclude_defaults=True):
            return profile, prompting
        check_profile(profile, self._segments)
        check_limits(profile, _shape_in(self._source.config()), self._sampling.max_tokens)
        check_relevance_model(profile, self._task.language, self._relevance_model)
        needed = {self._segments[name].source for name in by_segment(dict.fromkeys(profile.names), self._segments)}
        for source in sorted(needed | ({"knowledge"} if profile.contrast else set())):
            if not any(f"{{{source}" in template for template in self._prompter.templates(prompting).values()):
                raise InputError(f"The prompt has no {source} to steer by", f"Put {{{source}}} in it.")
        if any(self._segments[name].source == "context" for name in by_segment(profile.buckets, self._segments)):
            raise InputError("`buckets` cuts only the knowledge of a chat prompt", "Leave the context out of it.")
        return profile, prompting

    def _wanted(self, requests: Sequence[Request]) -> list["Wanted"]:
        from kbrr.generators.llm.engine import Wanted

        settings = {
            system: self._split(options)
            for system, options in {asked.system: asked.options for asked in requests}.items()
        }
        prompts: dict[tuple[str, str], Tokenized] = {}

        def prompt_of(example: Example, system: str, has_knowledge: bool) -> Tokenized:
            profile, prompting = settings[system]
            key = example.id, json.dumps([prompting, profile.select, profile.buckets, has_knowledge], sort_keys=True)
            if key not in prompts:
                bare = replace(example, knowledge=dict.fromkeys(example.knowledge, ""))
                messages = self._prompter.messages(
                    self._fitted(example, profile) if has_knowledge else bare, prompting, self._marked
                )
                prompts[key] = tokenized(self._engine.tokenizer, messages)
            return prompts[key]

        wanted = []
        for request in requests:
            profile = settings[request.system][0]
            prompt = prompt_of(request.example, request.system, has_knowledge=True)
            is_contrasted = profile.contrast and request.example.knowledge_text
            bare = prompt_of(request.example, request.system, has_knowledge=False) if is_contrasted else None
            wanted.append(Wanted(prompt, bare, profile, request.seed, request.example.id, request.system))
        return wanted

    def _marked(self, text: str, section: str | None) -> str:
        """A section of None is the context."""
        for number, segment in enumerate(self._segments.values()):
            if section is None and segment.source == "context":
                return marked(text, number)
            if section is not None and segment.source == "knowledge" and section in (segment.sections or [section]):
                return marked(text, number)
        return marked(text, None)

    def _fitted(self, example: Example, profile: Profile) -> Example:
        """With the knowledge that `select` chooses, and `buckets` leaves."""
        selects, buckets = (by_segment(sizes, self._segments) for sizes in (profile.select, profile.buckets))
        if not selects and not buckets:
            return example
        scored = with_scored_knowledge(example, self._task.scoring)
        knowledge = dict(scored.knowledge)
        for name in {**selects, **buckets}:
            segment = self._segments[name]
            text = segment_text(scored, segment)
            if name in selects:
                text = self._selector.select_for(example, text, selects[name])
            if name in buckets:
                text = self._engine.tokenizer.decode(self._tokens(text)[: buckets[name]])
            sections = segment.sections or list(knowledge)
            knowledge |= dict.fromkeys(sections, "") | dict.fromkeys(sections[:1], text)
        return replace(example, knowledge=knowledge)

    def _tokens(self, text: str) -> list[int]:
        return self._engine.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    @functools.cached_property
    def _relevance(self) -> ModelSource:
        return resolve(self._relevance_model)

    @functools.cached_property
    def _selector(self) -> "Selector":
        from kbrr.steering.selection import Selector

        return Selector(self._relevance, self._tokens)

    @functools.cached_property
    def _engine(self) -> "ChatEngine":
        from transformers import AutoModelForCausalLM

        from kbrr.generators.llm.engine import ChatEngine
        from kbrr.models.loading import load_for_inference, load_tokenizer

        tokenizer = load_tokenizer(self._source, split_special_tokens=False)
        model = load_for_inference(AutoModelForCausalLM, self._source, self._precision)
        return ChatEngine(model, tokenizer, self._segments, self._sampling)


def _shape_in(config: Mapping[str, Any]) -> Shape:
    config = config.get("text_config", config)
    return Shape(
        config.get("num_hidden_layers") or config.get("n_layer", 1),
        config.get("num_attention_heads") or config.get("n_head", 1),
    )
