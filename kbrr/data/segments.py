"""The text that an example gives to one segment of a model's input."""

import re

from kbrr.errors import InputError
from kbrr.records import Example
from kbrr.specs.schema import Segment


def segment_text(example: Example, segment: Segment) -> str:
    if segment.source == "context":
        return example.context_text
    if segment.sections is None:
        return example.knowledge_text
    if missing := [name for name in segment.sections if name not in example.knowledge]:
        raise InputError(
            f"The layout needs the knowledge section {missing[0]!r}, and example {example.id!r} has "
            f"{list(example.knowledge)}",
            "Correct the layout's `sections`, or the data.",
        )
    return " ".join(example.knowledge[name] for name in segment.sections)


def pieces_of(example: Example) -> list[tuple[str, str]]:
    """Each knowledge section's type and text. The type of "plot 2" is "plot"."""
    return [(re.sub(r" \d+$", "", name), text) for name, text in example.knowledge.items() if text]
