"""The `openai` generator: any OpenAI-compatible chat endpoint."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kbrr.generators.llm.prompts import Prompter
from kbrr.models.chat.client import Body, ChatClient, ChatSettings
from kbrr.protocols import Generator
from kbrr.records import Request, Response
from kbrr.specs.schema import TaskSpec


class OpenAIChat(Generator):
    """A chat model behind OpenAI, Azure, vLLM, Ollama, llama.cpp or the like."""

    stays_local = True  # The key must not travel to a cluster.
    restated = frozenset({*ChatSettings.model_fields, "options", "task"})

    def __init__(self, task: TaskSpec, settings: ChatSettings) -> None:
        self._client, self._prompter = ChatClient(settings), Prompter(task)

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return self._client.signature() | self._prompter.signature(options)

    def body(self, request: Request) -> Body:
        return self._client.body(self._prompter.messages(request.example, request.options), request.seed)

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        for request in {request.system: request for request in requests}.values():
            self.body(request)  # A bad template is found before anything is paid for.
        for request, reply in self._client.ask_all((request, self.body(request)) for request in requests):
            yield request.answer(reply.text.strip(), reply.status, **reply.saved_details)
