"""What a task spec and a system spec may say."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=100)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Corpus(Spec):
    loader: str
    splits: list[str] = Field(min_length=1)
    default_split: str
    train_split: str | None = None
    valid_split: str | None = None
    files: dict[str, str] = {}
    settings: dict[str, Any] = {}

    @model_validator(mode="after")
    def _named_splits_exist(self) -> Self:
        for split in (self.default_split, self.train_split, self.valid_split):
            if split is not None and split not in self.splits:
                raise ValueError(f"split {split!r} is not one of {self.splits}")
        return self


class Segment(Spec):
    """A stretch of the model's input: a marker, then text that is cut and padded to `bucket` tokens."""

    source: Literal["knowledge", "context"]
    marker: str = ""
    bucket: PositiveInt
    sections: list[str] | None = None
    turns: PositiveInt | None = None
    speakers: list[str] = []
    separated: bool = False
    """Close each turn with the model's separator, or give each section as [CLS] type [SEP] text [SEP]."""


CHAT_SEGMENTS = {"knowledge": Segment(source="knowledge", bucket=1), "context": Segment(source="context", bucket=1)}
"""What a chat prompt is steered by, where its task has no layout. It has no buckets."""
Groundedness = Literal["unstated", "low", "moderate", "high", "strict"]


class Sampling(Spec):
    max_tokens: PositiveInt
    sample: bool = True
    top_p: float = Field(default=1.0, gt=0, le=1)
    temperature: Positive = 1.0


class Decoding(Sampling):
    beams: PositiveInt = 1
    no_repeat_ngram: NonNegativeInt = 0


def _listed(numbers: Any) -> Any:
    """A sweep's values are not lists, so 3 and "3-5" stand for lists too."""
    if isinstance(numbers, str) and (ends := re.fullmatch(r"(\d{1,4})-(\d{1,4})", numbers)):
        return list(range(int(ends[1]), int(ends[2]) + 1))
    return [numbers] if isinstance(numbers, int | str) else numbers


Numbers = Annotated[list[NonNegativeInt], Field(min_length=1), BeforeValidator(_listed)]


def segments_named(name: str, layout: Mapping[str, Segment]) -> list[str]:
    """A segment, or else every segment of that source, so that one spec serves several tasks."""
    return (
        [name]
        if name in layout
        else [segment_name for segment_name, segment in layout.items() if segment.source == name]
    )


class Profile(Spec):
    """How one system steers the task's model. A segment that is not named keeps bias 1."""

    bias: dict[str, Positive] = {}
    share: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(default={}, max_length=1)
    layers: Numbers | None = None
    heads: Numbers | None = None
    steps: Numbers | None = None
    contrast: Annotated[float, Field(ge=0, allow_inf_nan=False)] | Literal["adaptive"] = 0.0
    select: dict[str, PositiveInt] = {}
    buckets: dict[str, PositiveInt] = {}

    @property
    def is_limited(self) -> bool:
        return bool(self.layers or self.heads or self.steps)

    @property
    def changes_decoding(self) -> bool:
        """And not only the input."""
        return bool(self.bias or self.share or self.contrast)

    @property
    def names(self) -> set[str]:
        return {*self.bias, *self.share, *self.select, *self.buckets}

    @model_validator(mode="after")
    def _has_something_to_limit(self) -> Self:
        if self.is_limited and not (self.bias or self.share):
            raise ValueError("layers, heads and steps limit a `bias` or a `share`, and there is neither")
        return self


class Lora(Spec):
    rank: PositiveInt
    alpha: Positive
    dropout: float = Field(default=0.0, ge=0, lt=1)


class Recipe(Spec):
    base: str
    learning_rate: Positive
    epochs: Positive
    batch_size: PositiveInt
    accumulation: PositiveInt = 1
    warmup_steps: NonNegativeInt = 0
    schedule: Literal["linear", "inverse_sqrt", "constant_with_warmup"] = "linear"
    max_grad_norm: Positive = 1.0
    patience: PositiveInt | None = None
    """Stop after this many epochs with no better validation result, and keep the best."""
    dropout: bool = True
    precision: Literal["float32", "auto"] = "float32"
    lora: Lora | None = None
    at_least: dict[str, float] = {}
    limit: PositiveInt | None = None
    seed: int = 0


class Scoring(Spec):
    """How texts are prepared for scoring. It is the same for every system of the task."""

    knowledge_tokens: dict[str, PositiveInt] = {}
    tokenizer: str = "facebook/bart-base"
    masking: str | None = None
    """The entity model with which responses are masked to meet the gold reply. An import that was masked sets it."""
    mask_knowledge: bool = Field(default=False, exclude_if=lambda value: not value)
    """Mask the knowledge too, and every response for every metric, as the thesis does. All numbers are then equal."""
    keep_markup: bool = Field(default=False, exclude_if=lambda value: not value)
    """Score reasoning, control tokens and citation markers as if they were the reply's words."""
    ascii_rouge: bool = Field(default=False, exclude_if=lambda value: not value)
    """Split words at every other letter, as rouge-score does, where a task's published scores did."""


class TaskSpec(Spec):
    name: Name
    description: str = ""
    language: str = "en"
    corpus: Corpus
    metrics: list[str] = Field(min_length=1)
    scoring: Scoring = Scoring()
    seeds: PositiveInt = 5
    reference_rows: list[str] = ["human", "copy", "generic"]
    generic_reply: str = "That is interesting. I did not know that."
    instruction: str = "Write the next turn of the conversation, in one or two sentences."
    groundedness: Groundedness = "moderate"
    """What a chat model is asked for, unless its system says otherwise."""
    turns_as_messages: bool = False
    """Whether a chat model gets the earlier turns as messages, and not as a transcript in one."""
    ranked_by: list[str] = []
    by: list[str] = []
    """The fields by which `bench run` breaks its report down."""
    generator: Literal["seq2seq", "chat"] = "seq2seq"
    """The one that runs the model and the profiles."""
    model: str | None = None
    layout: dict[str, Segment] = {}
    decoding: Decoding | None = None
    profiles: dict[Name, Profile] = {}
    recipes: dict[str, Recipe] = {}
    filter: Recipe | None = None

    @model_validator(mode="after")
    def _profiles_can_run(self) -> Self:
        segments = self.layout or (CHAT_SEGMENTS if self.generator == "chat" else {})
        if (self.profiles or self.recipes) and not (segments and self.decoding):
            raise ValueError("profiles and recipes need [layout] and [decoding]")
        for name, profile in self.profiles.items():
            if unknown := sorted(name for name in profile.names if not segments_named(name, segments)):
                raise ValueError(f"profile {name!r} names {unknown}, but the segments are {list(segments)}")
        return self


class SystemSpec(Spec):
    """Systems with equal `generator` and `settings` run as one job, and differ by `options`."""

    name: Name
    description: str = ""
    generator: str = ""
    """By default, the task's own."""
    reference: bool = False
    settings: dict[str, Any] = {}
    options: dict[str, Any] = {}
    sweep: dict[str, Annotated[list[str | int | float], Field(min_length=1)]] = {}
