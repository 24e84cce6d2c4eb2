"""What flows through kbrr: an example, a request for a response to it, and that response."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Status = Literal["ok", "cut", "empty", "refused", "failed"]
"""`cut`: stopped at the length limit. `refused`: the model declined. `failed`: no answer came."""

Label = Literal["database", "speaker", "other"]
LABELS: tuple[Label, ...] = ("database", "speaker", "other")


class Entity(NamedTuple):
    """The characters `start` to `end` (exclusive) of a response, and where their information came from."""

    start: int
    end: int
    label: Label


@dataclass(frozen=True, slots=True)
class Example:
    """One review or dialogue to respond to. Examples of one `group` are not independent."""

    id: str
    group: str
    context: tuple[str, ...] = ()
    knowledge: Mapping[str, str] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def knowledge_text(self) -> str:
        return " ".join(section for section in self.knowledge.values() if section)

    @property
    def context_text(self) -> str:
        return " ".join(self.context)

    def as_row(self) -> dict[str, Any]:
        """The example as a line of a stand-alone file, less the response."""
        row: dict[str, Any] = {
            "id": self.id,
            "group": self.group,
            "context": list(self.context),
            "knowledge": dict(self.knowledge),
        }
        if self.references:
            row["reference"] = self.references[0] if len(self.references) == 1 else list(self.references)
        return row | {name: value for name, value in self.fields.items() if name not in row}


@dataclass(frozen=True, slots=True)
class Response:
    system: str
    id: str
    seed: int
    text: str
    status: Status = "ok"
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Request:
    """One response that a run still needs. `options` are those of the system's spec."""

    example: Example
    system: str
    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)

    def answer(self, text: str, status: Status = "ok", **details: Any) -> Response:
        text = without_lone_surrogates(text)
        if status == "ok" and not text.strip():
            status = "empty"
        return Response(self.system, self.example.id, self.seed, text, status, details)


@dataclass(frozen=True, slots=True)
class AttentionShares:
    """One system's cross-attention, as a mean over heads and responses."""

    segments: list[str]
    tokens: list[float]
    """The mean size of each segment."""
    shares: list[list[list[float]]]
    """By layer, step and segment."""
    responses: list[int]
    """How many responses reached each step."""


def without_lone_surrogates(text: str) -> str:
    """Half an emoji, as a cut JSON reply can hold, is not text that can be saved or tokenised."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
