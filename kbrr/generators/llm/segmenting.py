"""Finds which tokens of a chat prompt are knowledge and which are context, through the model's own chat template."""

import bisect
import re
from typing import Any, NamedTuple

from jinja2 import TemplateError

from kbrr.errors import InputError
from kbrr.models.chat.client import Messages
from kbrr.steering.rows import MARKER

# Unicode sets these aside for a program's own use, so no text has them, and no template changes them.
_BORDER = re.compile("\ufdd0(-?\\d+)\ufdd1")
_BORDER_CHARACTERS = dict.fromkeys(map(ord, "\ufdd0\ufdd1"))


class Tokenized(NamedTuple):
    tokens: list[int]
    segments: list[int]

    def head(self, length: int) -> "Tokenized":
        return Tokenized(self.tokens[:length], self.segments[:length])


def marked(text: str, segment: int | None) -> str:
    """The text between borders, which `tokenized` reads and removes."""
    text = text.translate(_BORDER_CHARACTERS)
    return f"\ufdd0{segment}\ufdd1{text}\ufdd0{MARKER}\ufdd1" if text and segment is not None else text


def tokenized(tokenizer: Any, messages: Messages) -> Tokenized:
    plain = [message | {"content": _without_control_tokens(tokenizer, message["content"])} for message in messages]
    try:
        rendered = tokenizer.apply_chat_template(plain, add_generation_prompt=True, tokenize=False)
    except TemplateError as error:
        raise InputError(
            f"The model's chat template refuses the messages: {error}",
            "Send one message: leave out `system_prompt`, and set `turns_as_messages = false`.",
        ) from error
    first, *rest = _BORDER.split(rendered)
    if len(rest) // 2 < sum(len(_BORDER.findall(message["content"])) for message in messages):
        raise InputError("The model's chat template drops a part of the prompt", "Put it all in the user's message.")
    text, starts, numbers = first, [0], [MARKER]
    for number, piece in zip(rest[::2], rest[1::2], strict=True):
        starts.append(len(text))
        numbers.append(int(number))
        text += piece
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=False)

    def segment_of(start: int, end: int) -> int:
        """A token belongs where its first letter does, as it may begin with the space before."""
        first_letter = end - len(text[start:end].lstrip()) if text[start:end].strip() else start
        return numbers[bisect.bisect_right(starts, first_letter) - 1]

    return Tokenized(encoding["input_ids"], [segment_of(*span) for span in encoding["offset_mapping"]])


def _without_control_tokens(tokenizer: Any, text: str) -> str:
    for token in tokenizer.added_tokens_decoder.values():
        if token.special:
            text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
    return text
