"""The `chat` generator: a chat model on this machine, through transformers."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from kbrr.generators.llm.prompts import Prompter
from kbrr.models.sources import resolve
from kbrr.protocols import Generator
from kbrr.records import Request, Response
from kbrr.specs.loading import merged, validated
from kbrr.specs.schema import Sampling, TaskSpec

if TYPE_CHECKING:
    from kbrr.generators.llm.local_engine import ChatEngine


class LocalChat(Generator):
    """A chat model from the hub or a folder, decoded with the task's settings."""

    restated = frozenset({"model", "decoding", "precision", "options", "task"})

    def __init__(
        self,
        task: TaskSpec,
        model: str,
        decoding: dict[str, Any] | None = None,
        precision: Literal["float32", "float64", "bfloat16"] = "float32",
    ) -> None:
        self._source, self._prompter, self._precision = resolve(model), Prompter(task), precision
        of_task = task.decoding.model_dump(include=set(Sampling.model_fields)) if task.decoding else {"max_tokens": 128}
        self._sampling = validated(Sampling, merged(of_task, decoding or {}), "decoding")
        self.deterministic = not self._sampling.sample

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        settings = {"decoding": self._sampling.model_dump(), "precision": self._precision}
        return {"model": self._source.identity, **settings, **self._prompter.signature(options)}

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        prompts = [self._prompter.messages(request.example, request.options) for request in requests]
        return self._engine.generate(requests, prompts)

    @functools.cached_property
    def _engine(self) -> "ChatEngine":
        from kbrr.generators.llm.local_engine import ChatEngine

        return ChatEngine(self._source, self._sampling, self._precision)
