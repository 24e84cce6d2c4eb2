"""Takes the reply out of an LLM provider's result, and keeps failed, refused, cut and empty apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kbrr.records import Status

# The endings of a whole reply, as OpenAI, vLLM, Ollama, llama.cpp, TGI and Anthropic name them.
_FINISHED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
_CUT = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
MOST_CHARACTERS_PER_TOKEN = 8
_REFUSED = ("content_filter", "refusal")
_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt", "responsibleaipolicyviolation")


@dataclass(frozen=True)
class Reply:
    text: str
    status: Status = "ok"
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Token counts, and any reasoning that the server gave apart from the text."""

    @property
    def prompt_was_cut(self) -> bool:
        """Whether the server counted far too few tokens for what was sent."""
        tokens = self.details.get("prompt_tokens") or 0
        return bool(tokens) and self.details.get("prompt_characters", 0) > MOST_CHARACTERS_PER_TOKEN * tokens

    @property
    def saved_details(self) -> dict[str, Any]:
        return {**self.details, "reason": self.reason} if self.reason else dict(self.details)


@dataclass(frozen=True)
class ServerError:
    message: str
    codes: tuple[str, ...]
    """Its `code`, its `type`, and Azure's inner code, in lower case."""

    @property
    def reply(self) -> Reply:
        is_filtered = any(code in _FILTER_CODES for code in self.codes)
        return Reply("", "refused" if is_filtered else "failed", self.message)


def error_in(body: Any) -> ServerError | None:
    """OpenAI nests an object under `error`, Ollama may put text there, and vLLM may give it as the whole body."""
    if not isinstance(body, Mapping):
        return None
    error = body if body.get("object") == "error" else body.get("error")
    if not error:
        return None
    if not isinstance(error, Mapping):
        return ServerError(str(error), ())
    inner = error.get("innererror")
    codes = [error.get("code"), error.get("type"), inner.get("code") if isinstance(inner, Mapping) else None]
    return ServerError(str(error.get("message") or error), tuple(str(code).lower() for code in codes if code))


def openai_batch_reply(line: Mapping[str, Any]) -> Reply:
    response = line.get("response") or {}
    body = response.get("body") or {}
    # A rejected request has `error: null`; its cause is in the body.
    if error := error_in(line) or error_in(body):
        return error.reply
    if str(response.get("status_code")) != "200":
        return Reply("", "failed", f"status {response.get('status_code')}")
    return openai_reply(body)


def openai_reply(body: Mapping[str, Any]) -> Reply:
    """From the body of a chat completion, a text completion, or a Responses API call."""
    if "choices" not in body:
        return _responses_api_reply(body)
    if not body["choices"]:
        return Reply("", "failed", "no choice came back")
    choice = body["choices"][0]
    if error := error_in(choice):
        return error.reply
    message = choice.get("message") or {"content": choice.get("text")}
    details = _usage(body)
    if reasoning := message.get("reasoning_content") or message.get("reasoning"):
        details["reasoning"] = reasoning
    if message.get("refusal"):
        return Reply("", "refused", str(message["refusal"]), details)
    return _ended(message.get("content"), choice.get("finish_reason"), details)


def anthropic_batch_reply(line: Mapping[str, Any]) -> Reply:
    result = line["result"]
    if result["type"] != "succeeded":
        return Reply("", "failed", result["type"])
    return _ended(result["message"]["content"], result["message"].get("stop_reason"), {})


def text_of_parts(content: Any) -> str:
    """Reasoning and tool calls are not part of the reply."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    if not isinstance(content, str | None):
        raise TypeError(f"the content is a {type(content).__name__}")
    return content or ""


def _ended(content: Any, finish_reason: Any, details: Mapping[str, Any]) -> Reply:
    text, ending = text_of_parts(content), str(finish_reason).lower()
    if ending in _CUT:
        return Reply(text, "cut", "", details)
    if ending in _FINISHED and content is not None:
        return Reply(text, "ok", "", details)
    unscored = {**details, "raw": text} if text else details
    if ending in _REFUSED:
        return Reply("", "refused", ending.replace("_", " "), unscored)
    reason = "the content is null" if ending in _FINISHED else f"the finish reason is {finish_reason!r}"
    return Reply("", "failed", reason, unscored)


def _usage(body: Mapping[str, Any]) -> dict[str, Any]:
    usage = body.get("usage") or {}
    counts = {name: usage.get(name) for name in ("prompt_tokens", "completion_tokens")}
    counts["reasoning_tokens"] = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return {name: count for name, count in counts.items() if count and isinstance(count, int)}


def _responses_api_reply(body: Mapping[str, Any]) -> Reply:
    if body.get("status") not in (None, "completed", "incomplete"):
        return Reply("", "failed", body["status"])
    parts = [part for item in body["output"] if item.get("type") == "message" for part in item["content"]]
    refusals = [part["refusal"] for part in parts if part.get("type") == "refusal"]
    if refusals or (body.get("incomplete_details") or {}).get("reason") == "content_filter":
        return Reply("", "refused", next(iter(refusals), "content filter"))
    return Reply(text_of_parts(parts), "cut" if body.get("status") == "incomplete" else "ok")
