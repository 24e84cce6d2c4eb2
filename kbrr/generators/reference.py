"""The unranked rows that show what a score means."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kbrr.data.hotel.corpus import store_of
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.protocols import Generator
from kbrr.records import Example, Request, Response
from kbrr.specs.schema import TaskSpec


class _Fixed(Generator):
    deterministic = True
    stays_local = True
    restated = frozenset({"task"})

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        return (request.answer(self.reply(request.example)) for request in requests)

    def reply(self, example: Example) -> str:
        raise NotImplementedError


class Human(_Fixed):
    """The gold response."""

    sees_references = True

    def reply(self, example: Example) -> str:
        return example.references[0] if example.references else ""


class Copy(_Fixed):
    """The scored knowledge, word for word."""

    def __init__(self, task: TaskSpec) -> None:
        self._scoring = task.scoring

    def reply(self, example: Example) -> str:
        return with_scored_knowledge(example, self._scoring).knowledge_text


class Generic(_Fixed):
    """One reply that fits anything and says nothing."""

    def __init__(self, task: TaskSpec) -> None:
        self._text = task.generic_reply

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"text": self._text}

    def reply(self, example: Example) -> str:
        return self._text


class Template(_Fixed):
    """The hotel's commonest training reply."""

    def __init__(self, task: TaskSpec) -> None:
        self._store = store_of(task)

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"import": self._store.fact("fingerprint")}

    def reply(self, example: Example) -> str:
        return self._replies.get(example.group, self._replies[""])

    @functools.cached_property
    def _replies(self) -> dict[str, str]:
        return self._store.commonest_training_replies()
