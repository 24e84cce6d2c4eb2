"""Asks an OpenAI-compatible endpoint many things at once, and loses no reply that was paid for."""

import queue
import random
import signal
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from kbrr.errors import InputError, first_line, unknown_name
from kbrr.models.chat.endpoint import OPENAI, choose_endpoint
from kbrr.models.chat.failures import Outcome, Streak, outcome_of
from kbrr.models.chat.replies import Reply, ServerError, error_in, openai_reply
from kbrr.progress import note
from kbrr.specs.schema import Spec
from kbrr.specs.secrets import withheld

Key = TypeVar("Key")
Messages = list[dict[str, str]]
Body = dict[str, Any]

_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS = 0.5, 8.0
_WAIT_WORTH_A_NOTE, _SECONDS_BETWEEN_NOTES = 5.0, 30.0
_REASON_CHARACTERS = 200


class ChatSettings(Spec):
    model: str | None = None
    base_url: str | None = None
    api_version: str | None = None
    temperature: NonNegativeFloat = 1.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_tokens: PositiveInt = 512
    extra: dict[str, Any] = {}
    omit: list[str] = []
    rename: dict[str, str] = {}
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 4


class ChatClient:
    def __init__(self, settings: ChatSettings) -> None:
        if settings.model is None:
            raise InputError("No model is named for the endpoint", "Give --model, or settings.model in the spec.")
        self._settings, self._endpoint = settings, choose_endpoint(settings.base_url)
        self._query = self._endpoint.query | ({"api-version": settings.api_version} if settings.api_version else {})
        self._fields = settings.model_dump(include={"model", "temperature", "top_p", "max_tokens"})
        for name in (*settings.omit, *settings.rename):
            if name not in (*self._fields, "seed"):
                raise unknown_name("field of the request", name, [*self._fields, "seed"])
        # OpenAI's newer models take only the newer name, and Ollama only the older.
        usual = {"max_tokens": "max_completion_tokens"} if self._endpoint.url == OPENAI else {}
        self._renamed = usual | settings.rename
        self._has_connected = False
        self._noted_at = -_SECONDS_BETWEEN_NOTES

    def signature(self) -> dict[str, Any]:
        """All that decides a reply besides the messages and the seed. It holds no secret."""
        settings = self._settings
        signature = {"endpoint": self._endpoint.public_url, "model": settings.model, **self._as_sent(self._fields)}
        optional = {
            "omit": sorted(settings.omit),
            "rename": settings.rename,
            "extra": {name: withheld(value) for name, value in settings.extra.items()},
            "query": withheld(self._query) if self._query else None,
        }
        return signature | {name: value for name, value in optional.items() if value}

    def body(self, messages: Messages, seed: int) -> Body:
        return {**self._as_sent({"seed": seed, **self._fields}), **self._settings.extra, "messages": messages}

    def ask_all(self, questions: Iterable[tuple[Key, Body]]) -> Iterator[tuple[Key, Reply]]:
        """Each question's reply, as it arrives.

        After Ctrl-C or a fatal answer, no more is asked, and the replies under way are still given.
        A second Ctrl-C abandons those.
        """
        waiting, streak = iter(questions), Streak(self._endpoint.public_url)
        arrived: queue.SimpleQueue[tuple[Key, Outcome | Exception]] = queue.SimpleQueue()
        stopping, running = threading.Event(), 0
        fatal: BaseException | None = None
        with self._connection() as connection, _noting_ctrl_c() as interrupts:

            def work(key: Key, body: Body) -> None:
                try:
                    arrived.put((key, self._ask(connection, body, stopping)))
                except Exception as error:
                    arrived.put((key, error))

            try:
                while True:
                    if interrupts and not isinstance(fatal, KeyboardInterrupt):
                        fatal = KeyboardInterrupt()
                        stopping.set()
                        note(f"Waiting for the replies under way ({running}), to save them. Ctrl-C again stops now.")
                    most = min(self._settings.concurrency, streak.room or self._settings.concurrency)
                    while fatal is None and running < most and (question := next(waiting, None)):
                        # As a daemon, it cannot keep the process alive after a second Ctrl-C.
                        threading.Thread(target=work, args=question, daemon=True).start()
                        running += 1
                    if not running:
                        break
                    try:
                        key, outcome = arrived.get(timeout=0.1)
                    except queue.Empty:
                        continue
                    running -= 1
                    if isinstance(outcome, Outcome):
                        yield key, outcome.reply
                    fatal = fatal or (streak.add(outcome) if isinstance(outcome, Outcome) else outcome)
                    if fatal:
                        stopping.set()
            finally:
                stopping.set()
        if fatal:
            raise fatal from None  # The library's own error can quote the key.

    def _as_sent(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {
            self._renamed.get(name, name): value for name, value in fields.items() if name not in self._settings.omit
        }

    def _connection(self) -> Any:
        import openai

        endpoint = self._endpoint
        if endpoint.url == OPENAI and endpoint.key is None:
            raise InputError("OPENAI_API_KEY is not set", "Set it, or point OPENAI_BASE_URL at another server.")
        if endpoint.key and not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise InputError("OPENAI_API_KEY has a character that no key has", "Copy the key again.")
        hooks = {} if endpoint.is_users_choice else {"request": [_send_no_credentials]}
        # Azure's versioned API takes the key in a header of its own.
        is_azure = "api-version" in self._query and endpoint.key
        return openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=endpoint.key or "none",
            default_query=self._query,
            default_headers={"api-key": str(endpoint.key)} if is_azure else None,
            timeout=self._settings.timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                event_hooks=hooks, follow_redirects=False, trust_env=not endpoint.is_loopback
            ),
        )

    def _ask(self, connection: Any, body: Body, stopping: threading.Event) -> Outcome:
        outcome = self._attempt(connection, body)
        for retry in range(self._settings.retries):
            if not outcome.may_pass:
                break
            backoff = min(_FIRST_BACKOFF_SECONDS * 2**retry, _LONGEST_BACKOFF_SECONDS) * random.uniform(0.75, 1)
            wait = backoff if outcome.wait is None else outcome.wait
            self._explain_wait(wait, outcome.reply.reason)
            if stopping.wait(wait):
                return outcome
            outcome = self._attempt(connection, body)
        if not self._has_connected:
            where = self._endpoint.public_url
            raise InputError(f"Cannot connect to {where}", "Start the server, or correct its address.")
        return outcome

    def _attempt(self, connection: Any, body: Body) -> Outcome:
        import openai

        try:
            answer = connection.post("/chat/completions", body=body, cast_to=object)
        except openai.APIStatusError as error:
            self._has_connected = True
            found = error_in(error.body) or error_in({"error": error.body}) or ServerError(error.message, ())
            return self._failed(found, error.status_code, error.response.headers)
        except openai.APIConnectionError as error:
            self._has_connected |= isinstance(error, openai.APITimeoutError)
            return Outcome(Reply("", "failed", error.message), may_pass=True)
        except ValueError as error:
            answer = first_line(error)
        self._has_connected = True
        if hidden := error_in(answer):
            return self._failed(hidden, 200, {})
        try:
            reply = openai_reply(answer)
        except (LookupError, TypeError, AttributeError):
            return Outcome(Reply("", "failed", self._safe(f"the answer is not a chat completion: {answer}")))
        characters = sum(len(message["content"]) for message in body["messages"])
        sent = {"prompt_characters": characters} if "prompt_tokens" in reply.details else {}
        return Outcome(replace(reply, reason=self._safe(reply.reason), details={**reply.details, **sent}))

    def _failed(self, error: ServerError, status: int, headers: Mapping[str, str]) -> Outcome:
        return outcome_of(replace(error, message=self._safe(error.message)), status, headers, self._endpoint.public_url)

    def _safe(self, message: str) -> str:
        redacted = self._endpoint.redacted(message, *_texts_in(self._settings.extra))
        return " ".join(redacted.split())[:_REASON_CHARACTERS]

    def _explain_wait(self, seconds: float, reason: str) -> None:
        if seconds >= _WAIT_WORTH_A_NOTE and time.monotonic() - self._noted_at > _SECONDS_BETWEEN_NOTES:
            self._noted_at = time.monotonic()
            note(f"Waiting {seconds:.0f} s before asking {self._endpoint.public_url} again: {reason}")


@contextmanager
def _noting_ctrl_c() -> Iterator[list[int]]:
    """The first Ctrl-C is only noted in the list, so that it cannot fall between a reply and its saving."""
    interrupts: list[int] = []
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupts
        return

    def note_it(number: int, _: object) -> None:
        interrupts.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note_it)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    inner = list(value.values()) if isinstance(value, Mapping) else value
    return [text for item in inner for text in _texts_in(item)] if isinstance(inner, Sequence) else []


def _send_no_credentials(request: Any) -> None:
    """The library also reads an organisation, a project and custom headers from the environment."""
    for name in set(request.headers) - {"host", "accept", "content-type", "content-length"}:
        del request.headers[name]
