"""What flows through kbrr: an example, a request for a response to it, and that response."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from frozendict import frozendict

Status = Literal["ok", "cut", "empty", "refused", "failed"]
"""`cut`: stopped at the length limit. `refused`: the model declined. `failed`: no answer came."""

MAX_RESPONSE_CHARACTERS = 100_000
INPUT_SEEN = "input_seen"
"""The detail in which a generator says what share of the knowledge and context its model got, if not all."""

Label = Literal["database", "speaker", "other"]
LABELS: tuple[Label, ...] = ("database", "speaker", "other")


class Entity(NamedTuple):
    """The characters `start` to `end` (exclusive) of a response, and where their information came from."""

    start: int
    end: int
    label: Label


class Passage(NamedTuple):
    """A part of the knowledge that evidence can cite: a retrieved text, a section, or a record's field."""

    id: str
    title: str
    text: str


@dataclass(frozen=True, slots=True)
class Example:
    """One review or dialogue to respond to. Examples of one `group` are not independent.

    Nothing in it can be changed, since every system and metric of a run reads the same one.
    """

    id: str
    group: str
    context: tuple[str, ...] = ()
    knowledge: Mapping[str, str] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    passages: tuple[Passage, ...] = ()
    """The knowledge as it was divided, where its sections do not show that."""

    def __post_init__(self) -> None:
        for name in ("context", "knowledge", "references", "fields"):
            object.__setattr__(self, name, frozen(getattr(self, name)))
        object.__setattr__(self, "passages", tuple(Passage(*passage) for passage in self.passages))

    @property
    def knowledge_text(self) -> str:
        return " ".join(section for section in self.knowledge.values() if section)

    @property
    def context_text(self) -> str:
        return " ".join(self.context)

    @property
    def cited_passages(self) -> tuple[Passage, ...]:
        """The parts of the knowledge that evidence can name: its passages, or else its sections."""
        return self.passages or tuple(Passage(name, "", text) for name, text in self.knowledge.items() if text.strip())

    def as_row(self) -> dict[str, Any]:
        """The example as a line of a file to score, less the response."""
        row: dict[str, Any] = {
            "id": self.id,
            "group": self.group,
            "context": list(self.context),
            "knowledge": dict(self.knowledge),
        }
        if self.references:
            row["reference"] = self.references[0] if len(self.references) == 1 else list(self.references)
        return row | {name: value for name, value in self.fields.items() if name not in row}

    def digest(self) -> str:
        """Changes with anything that a generator or metric could read here."""
        texts = [self.id, self.group, self.context, list(self.knowledge.items()), self.references, self.passages]
        content = json.dumps([texts, self.fields], sort_keys=True, default=str)
        return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Response:
    system: str
    id: str
    seed: int
    text: str
    status: Status = "ok"
    details: Mapping[str, Any] = field(default_factory=dict)
    example: Example | None = None
    """The example as this response had it, where its knowledge or fields are not those of the run's."""
    ratings: Mapping[str, tuple[float, ...]] = frozendict()
    """By question, what each person gave it."""


@dataclass(frozen=True, slots=True)
class Request:
    """One response that a run still needs. `options` are those of the system's spec."""

    example: Example
    system: str
    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)

    def answer(self, text: str, status: Status = "ok", **details: Any) -> Response:
        """The response to this request. `details`, such as token counts, are saved beside it."""
        if not isinstance(text, str):
            raise TypeError(f"a reply must be text, not {type(text).__name__}")
        text = without_lone_surrogates(text)
        if status == "ok" and not text.strip():
            status = "empty"
        return Response(self.system, self.example.id, self.seed, text, status, details)


Verdict = Literal["supported", "contradicted", "unsupported", "personal", "unchecked"]
DECISION_LINE = 0.5
"""The least support of a claim that is supported."""


class Evidence(NamedTuple):
    passage: str
    """Its id."""
    text: str


@dataclass(frozen=True, slots=True)
class Statement:
    """A claim as a checker gets it: without markup, and worded so that it can be understood alone."""

    text: str
    passages: tuple[Passage, ...]
    question: str = ""
    """The turn or review that was answered. It explains the claim, and supports nothing."""

    def ruled(
        self, verdict: Verdict, support: float, evidence: Iterable[Evidence] = (), explanation: str = ""
    ) -> "Ruling":
        """`support` is the probability that the passages support it, and is 0.5 or more only if they do."""
        return Ruling(self, verdict, float(support), tuple(Evidence(*quoted) for quoted in evidence), explanation)


@dataclass(frozen=True, slots=True)
class Ruling:
    statement: Statement
    verdict: Verdict
    support: float
    evidence: tuple[Evidence, ...]
    explanation: str


@dataclass(frozen=True, slots=True)
class Claim:
    """The characters `start` to `end` (exclusive) of a response, and what the knowledge says of them."""

    start: int
    end: int
    text: str
    verdict: Verdict
    support: float
    evidence: tuple[Evidence, ...]
    explanation: str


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


def frozen(value: Any) -> Any:
    """The same value, with tuples for its lists and read-only mappings for its dictionaries."""
    if isinstance(value, str | frozendict):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    if isinstance(value, Mapping):
        return frozendict({name: frozen(inner) for name, inner in value.items()})
    return value


def without_lone_surrogates(text: str) -> str:
    """Half an emoji, as a cut JSON reply can hold, is not text that can be saved or tokenised."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
