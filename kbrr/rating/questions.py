"""What raters are asked."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from kbrr.errors import unknown_name
from kbrr.locations import BENCHMARKS
from kbrr.records import LABELS
from kbrr.specs.loading import read_toml, validated
from kbrr.specs.schema import Name, Spec

SIDES = ("A", "B", "tie")
_MOST_CHOICES = 9


class Question(Spec):
    name: Name
    kind: Literal["scale", "preference", "spans"] = "scale"
    text: str = Field(min_length=1)
    choices: list[str] = Field(default=[], max_length=_MOST_CHOICES)
    """A scale's points from worst to best, which count from 1. Or the labels of spans."""

    @property
    def replies_shown(self) -> int:
        return 2 if self.kind == "preference" else 1

    @property
    def marks_sources(self) -> bool:
        return self.kind == "spans" and set(self.choices) <= set(LABELS)

    @model_validator(mode="after")
    def _has_its_choices(self) -> Self:
        fewest = {"scale": 2, "spans": 1, "preference": 0}[self.kind]
        if len(self.choices) < fewest or (self.choices and not fewest):
            raise ValueError(f"a {self.kind} question takes {f'at least {fewest}' if fewest else 'no'} choices")
        return self


class Questionnaire(Spec):
    instructions: str = "Read the conversation and the knowledge, then judge each reply on its own merits."
    questions: list[Question] = Field(min_length=1)

    def asked_of(self, reply_count: int) -> list[Question]:
        return [question for question in self.questions if question.replies_shown == reply_count]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        return self


def load_questionnaire(name: str) -> Questionnaire:
    """A built-in one, or a TOML file."""
    built_in = {path.stem: path for path in sorted((BENCHMARKS / "questions").glob("*.toml"))}
    if name not in built_in and not name.endswith(".toml"):
        raise unknown_name("set of questions", name, [*built_in, "FILE.toml"])
    path = built_in.get(name, Path(name))
    return validated(Questionnaire, read_toml(path), str(path))
