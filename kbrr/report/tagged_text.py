"""Shows a response with its entities in colour, or where there is no colour, in brackets."""

from collections.abc import Sequence

from rich.text import Text

from kbrr.progress import printable
from kbrr.records import Entity

_STYLES = {"database": "bold blue", "speaker": "bold dark_orange", "other": "underline"}


def legend() -> Text:
    return Text("  ").join(Text(label, style) for label, style in _STYLES.items())


def tagged_text(response: str, entities: Sequence[Entity], in_colour: bool) -> Text:
    shown, done = Text(), 0
    for start, end, label in entities:
        entity = printable(response[start:end])
        shown.append(printable(response[done:start]))
        shown.append(entity if in_colour else f"[{entity}|{label}]", _STYLES[label])
        done = end
    return shown.append(printable(response[done:]))
