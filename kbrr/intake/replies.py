"""Reads a response in any shape: text, content parts, chat messages, a provider's result, or a list of samples."""

from dataclasses import replace
from typing import Any

from kbrr.data.reading.cells import structured
from kbrr.data.reading.rows import Row, is_absent
from kbrr.errors import first_line
from kbrr.models.chat.replies import Reply, openai_reply
from kbrr.records import MAX_RESPONSE_CHARACTERS

_TEXT_KEYS = ("content", "text", "generated_text", "parts", "message")
_SPEAKER_KEYS = ("role", "speaker", "from", "type")
_ASSISTANT = ("assistant", "ai", "agent", "model", "gpt", "bot")
_OTHER_SPEAKERS = ("user", "human", "system", "developer", "tool")


def replies_in(row: Row, value: Any) -> list[Reply]:
    """One reply, or one for each sample of a list."""
    parsed = structured(row, value) if row.from_table else value
    # A cell whose text happens to be JSON, and not a message, is the reply itself.
    if parsed is not value and not _is_readable(parsed):
        parsed = value
    if isinstance(parsed, list) and parsed and not (_is_conversation(parsed) or _are_parts(parsed)):
        return [reply_of(row, sample) for sample in parsed]
    return [reply_of(row, parsed)]


def reply_of(row: Row, value: Any) -> Reply:
    if is_absent(value) or value == []:
        return Reply("", "failed", "the response is null")
    if isinstance(value, dict) and "choices" in value:
        try:
            return within_limit(row, openai_reply(value))
        except (LookupError, TypeError, AttributeError) as error:
            raise row.fault(f"this completion lacks a part ({first_line(error)})", "Save it whole.") from error
    if isinstance(value, dict) and (key := _text_key(value)):
        return reply_of(row, value[key])
    if isinstance(value, list) and _is_conversation(value):
        is_answered = _speaker(value[-1]) in _ASSISTANT
        return reply_of(row, value[-1]) if is_answered else Reply("", "failed", "the last message is not a reply")
    if isinstance(value, list) and _are_parts(value):
        texts = [part["text"] for part in value if part.get("type", "text") in ("text", "output_text")]
        value = "".join(row.text(text, "response") for text in texts)
    return within_limit(row, Reply(row.text(value, "response")))


def within_limit(row: Row, reply: Reply) -> Reply:
    if len(reply.text) > MAX_RESPONSE_CHARACTERS:
        raise row.fault(f"the response has more than {MAX_RESPONSE_CHARACTERS:,} characters", "Cut or remove it.")
    text = row.text(reply.text, "response").strip()
    return reply if text == reply.text else replace(reply, text=text)


def _text_key(value: dict[Any, Any]) -> str | None:
    return next((key for key in _TEXT_KEYS if key in value), None)


def _speaker(value: Any) -> str | None:
    names = (str(value.get(key)).lower() for key in _SPEAKER_KEYS) if isinstance(value, dict) else ()
    return next((name for name in names if name in (*_ASSISTANT, *_OTHER_SPEAKERS)), None)


def _is_conversation(items: list[Any]) -> bool:
    return all(map(_speaker, items))


def _are_parts(items: list[Any]) -> bool:
    def is_part(item: Any) -> bool:
        if not isinstance(item, dict):
            return False
        return "text" in item if item.get("type", "text") in ("text", "output_text") else True

    return all(map(is_part, items)) and any("type" in item for item in items)


def _is_readable(value: Any) -> bool:
    if isinstance(value, list):
        return _are_parts(value) or all(map(_is_readable, value))
    return not isinstance(value, dict) or "choices" in value or bool(_text_key(value))
