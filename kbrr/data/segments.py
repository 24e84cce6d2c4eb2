"""The text that an example gives to one segment of a model's input."""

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
