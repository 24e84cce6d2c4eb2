"""Takes the reply out of an LLM provider's result, and keeps failed, refused, cut and empty apart."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kbrr.records import Status


class Reply(NamedTuple):
    text: str
    status: Status = "ok"
    reason: str = ""


def openai_batch_reply(line: Mapping[str, Any]) -> Reply:
    response = line.get("response") or {}
    body = response.get("body") or {}
    # A rejected request has `error: null`; its cause is in the body.
    if error := line.get("error") or body.get("error"):
        return Reply("", "failed", error.get("message", "") if isinstance(error, Mapping) else str(error))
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
    message = choice.get("message") or {"content": choice.get("text")}
    ending = choice.get("finish_reason")
    if message.get("refusal") or ending == "content_filter":
        return Reply("", "refused", message.get("refusal") or "content filter")
    content = message.get("content")
    if ending == "length":
        return Reply(_text(content), "cut")
    return Reply("", "failed", "the content is null") if content is None else Reply(_text(content))


def anthropic_batch_reply(line: Mapping[str, Any]) -> Reply:
    result = line["result"]
    if result["type"] != "succeeded":
        return Reply("", "failed", result["type"])
    message = result["message"]
    if message.get("stop_reason") == "refusal":
        return Reply("", "refused", "refusal")
    is_cut = message.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
    return Reply(_text(message["content"]), "cut" if is_cut else "ok")


def _responses_api_reply(body: Mapping[str, Any]) -> Reply:
    if body.get("status") not in (None, "completed", "incomplete"):
        return Reply("", "failed", body["status"])
    parts = [part for item in body["output"] if item.get("type") == "message" for part in item["content"]]
    refusals = [part["refusal"] for part in parts if part.get("type") == "refusal"]
    if refusals or (body.get("incomplete_details") or {}).get("reason") == "content_filter":
        return Reply("", "refused", next(iter(refusals), "content filter"))
    return Reply(_text(parts), "cut" if body.get("status") == "incomplete" else "ok")


def _text(content: Any) -> str:
    """Reasoning and tool calls are not part of the reply."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return content or ""
