"""The `openai` generator: any OpenAI-compatible chat endpoint, through the official client."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from kbrr.data.outputs.providers import openai_reply
from kbrr.errors import InputError, KbrrError, first_line
from kbrr.generators.llm.endpoint import OPENAI, choose_endpoint
from kbrr.generators.llm.prompts import Prompter
from kbrr.records import Request, Response
from kbrr.specs.schema import TaskSpec

_NO_QUOTA = "insufficient_quota"
# Every other request would meet the same answer.
_FATAL_STATUS = {
    401: "Set OPENAI_API_KEY to a key that it accepts. A host that only the spec names gets no key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and that the address ends in /v1.",
}


class OpenAIChat:
    """A chat model behind OpenAI, vLLM, Ollama, llama.cpp or the like."""

    stays_local = True  # The key must not travel to a cluster.

    def __init__(
        self,
        task: TaskSpec,
        model: str | None = None,
        base_url: str | None = None,
        temperature: NonNegativeFloat = 1.0,
        top_p: Annotated[float, Field(gt=0, le=1)] = 1.0,
        max_tokens: PositiveInt = 512,
        extra: dict[str, Any] | None = None,
        concurrency: Annotated[int, Field(ge=1, le=256)] = 8,
        timeout: PositiveFloat = 120,
        retries: NonNegativeInt = 4,
    ) -> None:
        if model is None:
            raise InputError("No model is named for the endpoint", "Give --model, or settings.model in the spec.")
        self._endpoint, self._prompter = choose_endpoint(base_url), Prompter(task)
        # OpenAI's newer models take only the newer name, and Ollama only the older.
        limit = "max_completion_tokens" if self._endpoint.url == OPENAI else "max_tokens"
        self._body = {"model": model, "temperature": temperature, "top_p": top_p, limit: max_tokens, **(extra or {})}
        self._concurrency, self._timeout, self._retries = concurrency, timeout, retries
        self._has_connected = False

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"endpoint": self._endpoint.public_url, **self._body, **self._prompter.signature(options)}

    def body(self, request: Request) -> dict[str, Any]:
        return {
            "seed": request.seed,
            **self._body,
            "messages": self._prompter.messages(request.example, request.options),
        }

    def generate(self, requests: Sequence[Request]) -> Iterator[Response]:
        """After a fatal answer, no more is asked, and the replies already under way are still kept."""
        for request in {request.system: request for request in requests}.values():
            self.body(request)  # A bad template is found before anything is paid for.
        waiting, fatal = iter(requests), None
        with self._client() as client, ThreadPoolExecutor(self._concurrency) as pool:
            running = {pool.submit(self._ask, client, each) for each in itertools.islice(waiting, self._concurrency)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    if (error := future.exception()) is None:
                        yield future.result()
                    fatal = fatal or error
                if fatal is None:
                    running |= {pool.submit(self._ask, client, each) for each in itertools.islice(waiting, len(done))}
        if fatal is not None:
            raise fatal

    def _client(self) -> Any:
        import openai

        endpoint = self._endpoint
        if endpoint.url == OPENAI and endpoint.key is None:
            raise InputError("OPENAI_API_KEY is not set", "Set it, or point OPENAI_BASE_URL at another server.")
        hooks: dict[str, Any] = {"response": [_do_not_retry_without_quota]}
        if not endpoint.is_users_choice:
            hooks["request"] = [_send_no_credentials]
        return openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            timeout=self._timeout,
            max_retries=self._retries,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False),
        )

    def _ask(self, client: Any, request: Request) -> Response:
        import openai

        where = self._endpoint.public_url
        # `from None` throughout: a server's error can quote the key, and a traceback would print it.
        try:
            body = client.post("/chat/completions", body=self.body(request), cast_to=object)
            text, status, reason = openai_reply(body)
            usage = body.get("usage") or {}
        except openai.APIStatusError as error:
            self._has_connected = True
            if _NO_QUOTA in error.response.text:
                raise KbrrError(f"The account at {where} has no quota left", "Add credit, then repeat.") from None
            if error.status_code in _FATAL_STATUS:
                raise InputError(f"{where} answered {error.status_code}", _FATAL_STATUS[error.status_code]) from None
            return self._failure(request, error.message)
        except openai.APIConnectionError as error:
            if not (self._has_connected or isinstance(error, openai.APITimeoutError)):
                raise InputError(f"Cannot connect to {where}", "Start the server, or correct its address.") from None
            return self._failure(request, error.message)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if isinstance(error, KbrrError):
                raise
            return self._failure(request, f"the answer is not a chat completion: {first_line(error)}")
        self._has_connected = True
        details: dict[str, Any] = {
            name: usage[name] for name in ("prompt_tokens", "completion_tokens") if usage.get(name)
        }
        details |= {"reason": self._endpoint.redacted(reason)} if reason else {}
        return request.answer(self._endpoint.redacted(text).strip(), status, **details)

    def _failure(self, request: Request, reason: str) -> Response:
        return request.answer("", "failed", reason=" ".join(self._endpoint.redacted(reason).split())[:200])


def _do_not_retry_without_quota(response: Any) -> None:
    """The client takes every 429 for a rate limit, unless this header says otherwise."""
    if response.status_code == 429 and _NO_QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"


def _send_no_credentials(request: Any) -> None:
    """The client also reads an organisation, a project and custom headers from the environment."""
    for name in set(request.headers) - {"host", "accept", "content-type", "content-length"}:
        del request.headers[name]
