"""A run's contents, whether they came from a generator, a file or a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from kbrr.data.corpora import examples_fingerprint
from kbrr.metrics.binding import MetricRecord
from kbrr.metrics.names import OwnMetrics
from kbrr.records import Example, Response
from kbrr.specs.schema import Scoring, Spec, TaskSpec

Missing = Literal["error", "empty", "skip"]


class Setting(Spec):
    """What all systems of a run share."""

    task: str | None
    split: str | None
    examples: int
    examples_fingerprint: str
    language: str
    scoring: Scoring = Scoring()

    @classmethod
    def of(cls, examples: Sequence[Example], language: str) -> "Setting":
        ordered = sorted(examples, key=lambda example: example.id)
        return cls(
            task=None,
            split=None,
            examples=len(examples),
            examples_fingerprint=examples_fingerprint(ordered),
            language=language,
        )

    @classmethod
    def of_task(cls, task: TaskSpec, split: str | None, examples: Sequence[Example]) -> "Setting":
        scoring = task.scoring.model_copy(update={"masking": examples[0].fields.get("masking", task.scoring.masking)})
        named = {"task": task.name, "split": split or task.corpus.default_split, "scoring": scoring}
        return cls.of(examples, task.language).model_copy(update=named)

    def evaluation(self) -> dict[str, Any]:
        """The part that must be equal for two runs to be compared."""
        return self.model_dump(exclude={"task", "split"})


class SystemRecord(Spec):
    signature: dict[str, Any]
    """The generation signature: a saved response is reused only under an equal one."""
    description: str = ""
    reference: bool = False
    seeds: list[int] = []
    """The seeds that are finished."""
    missing: Missing = "error"
    curve: tuple[str, float] | None = None
    """The family of settings that the system belongs to, and its strength."""
    file_sha256: str | None = None
    """Of the file that the responses were read from, so that a published one is recognised."""


@dataclass(frozen=True)
class System:
    record: SystemRecord
    responses: Sequence[Response]
    own_name: str
    origin: str = ""
    """The task or folder that it came from, where runs are merged."""


@dataclass(frozen=True)
class Run:
    setting: Setting
    examples: Sequence[Example]
    systems: Mapping[str, System]
    metrics: Sequence[str]
    folders: Sequence[Path] = field(default_factory=tuple)
    """Where scores of these responses may already be saved."""
    metric_records: Mapping[str, MetricRecord] = field(default_factory=dict)
    """How those were made."""
    own_metrics: OwnMetrics = field(default_factory=dict)


def is_same_example(saved: Example, current: Example) -> bool:
    """Format 1 kept no passages, so an example that has none may have gained them."""
    return saved.digest() == (current if saved.passages else replace(current, passages=())).digest()


def moved(response: Response, source: Example, target: Example) -> Response:
    """The response as part of a run that has `target` for its example. It keeps the one that it came with."""
    own_example = response.example or source
    return replace(response, example=None if own_example.digest() == target.digest() else own_example)
