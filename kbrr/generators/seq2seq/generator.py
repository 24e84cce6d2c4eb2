"""The `seq2seq` generator: checks a spec, and says what decides its responses, without loading a model."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.errors import InputError
from kbrr.models.sources import ModelSource, resolve
from kbrr.protocols import Generator
from kbrr.records import INPUT_SEEN, AttentionShares, Request, Response
from kbrr.specs.loading import merged, validated
from kbrr.specs.schema import Decoding, Profile, Segment, TaskSpec
from kbrr.steering.profiles import RELEVANCE_MODEL, check_limits, check_profile, check_relevance_model
from kbrr.steering.rows import Shape

if TYPE_CHECKING:
    from kbrr.generators.seq2seq.engine import Engine

SUPPORTED_MODEL_TYPES = ("bart", "t5", "mt5")


class Seq2Seq(Generator):
    """The task's encoder-decoder model, steered by each system's profile."""

    restated = frozenset({"model", "decoding", "precision", "batch_rows", "relevance_model", "options", "task"})

    def __init__(
        self,
        task: TaskSpec,
        model: str | None = None,
        decoding: dict[str, Any] | None = None,
        precision: Literal["float32", "float64", "bfloat16"] = "float32",
        batch_rows: int | None = None,
        relevance_model: str = RELEVANCE_MODEL,
    ) -> None:
        name = model or task.model
        if name is None or task.decoding is None or not task.layout:
            raise InputError(
                f"The task {task.name} has no model to bias", "Give its spec a model, [layout] and [decoding]."
            )
        self.source = resolve(name)
        self.checkpoints = [Path(self.source.location)] if self.source.commit is None else []
        self.layout: dict[str, Segment] = task.layout
        self.decoding = validated(Decoding, merged(task.decoding.model_dump(), decoding or {}), "decoding")
        self.precision = precision
        self.batch_rows = batch_rows
        self.relevance_model = relevance_model
        self._language, self._scoring = task.language, task.scoring
        self.deterministic = not self.decoding.sample
        self.records_attention = self.decoding.beams == 1
        check_model(self.source.config(), name, self.decoding.max_tokens)

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        profile = self.profile(options)
        return {
            "model": self.source.identity,
            "layout": {name: segment.model_dump(exclude_defaults=True) for name, segment in self.layout.items()},
            "segment_order": list(self.layout),
            "decoding": self.decoding.model_dump(),
            "precision": self.precision,
            "profile": profile.model_dump(exclude_defaults=True),
        } | ({"relevance_model": self._relevance.identity} if profile.select else {})

    def profile(self, options: Mapping[str, Any]) -> Profile:
        profile = validated(Profile, options, "options")
        check_profile(profile, self.layout)
        check_limits(profile, _shape_in(self.source.config()), self.decoding.max_tokens)
        check_relevance_model(profile, self._language, self.relevance_model)
        if self.decoding.beams > 1 and (profile.share or profile.is_limited or profile.contrast):
            raise InputError(
                "`share`, `layers`, `heads`, `steps` and `contrast` do not work with beam search",
                "Set decoding.beams = 1.",
            )
        return profile

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        profiles, examples = self._profiles(requests), {request.example.id: request.example for request in requests}

        # Profiles that read the same input are measured once, by the first of them.
        firsts: dict[object, str] = {}
        like = {
            name: firsts.setdefault(self._engine.inputs.variant(profile), name) for name, profile in profiles.items()
        }

        @functools.lru_cache(maxsize=1024)
        def share_seen(identifier: str, system: str) -> float:
            scored = with_scored_knowledge(examples[identifier], self._scoring)
            return self._engine.inputs.share_seen(scored, profiles[system])

        for response in self._engine.generate(requests, profiles, self.batch_rows):
            share = share_seen(response.id, like[response.system])
            yield replace(response, details={INPUT_SEEN: share}) if share < 1 else response

    def attention(self, requests: Sequence[Request]) -> dict[str, AttentionShares]:
        """Where each system looks while it answers these requests."""
        return self._engine.attention(requests, self._profiles(requests), self.batch_rows)

    def _profiles(self, requests: Sequence[Request]) -> dict[str, Profile]:
        options = {request.system: request.options for request in requests}
        return {system: self.profile(system_options) for system, system_options in options.items()}

    @functools.cached_property
    def _relevance(self) -> ModelSource:
        """Fetched only for `select`, and then pinned here, so that every worker uses the same one."""
        return resolve(self.relevance_model)

    @functools.cached_property
    def _engine(self) -> "Engine":
        from kbrr.generators.seq2seq.engine import Engine

        return Engine(self.source, self.layout, self.decoding, self.precision, lambda: self._relevance)


def _shape_in(config: Mapping[str, Any]) -> Shape:
    layers = config.get("decoder_layers") or config.get("num_decoder_layers") or config["num_layers"]
    return Shape(layers, config.get("decoder_attention_heads") or config["num_heads"])


def check_model(config: Mapping[str, Any], name: str, max_tokens: int) -> None:
    if config.get("model_type") not in SUPPORTED_MODEL_TYPES:
        raise InputError(
            f"kbrr cannot bias {name!r}, whose architecture is {config.get('model_type')!r}",
            f"Use a model of type {', '.join(SUPPORTED_MODEL_TYPES)}.",
        )
    if max_tokens + 1 > config.get("max_position_embeddings", float("inf")):
        raise InputError(
            f"decoding.max_tokens is {max_tokens}, and {name!r} has {config['max_position_embeddings']} positions",
            "Lower it.",
        )
