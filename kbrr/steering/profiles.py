"""Sets a profile against a layout and a model. What could not take effect is refused."""

from collections.abc import Mapping
from typing import TypeVar

from kbrr.errors import InputError, unknown_name
from kbrr.specs.schema import Profile, Segment, segments_named
from kbrr.steering.rows import Shape, Steering

T = TypeVar("T")
RELEVANCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def by_segment(values: Mapping[str, T], layout: Mapping[str, Segment]) -> dict[str, T]:
    """A value for one segment overrides that for its whole source."""
    general_first = sorted(values, key=lambda name: name in layout)
    return {segment: values[name] for name in general_first for segment in segments_named(name, layout)}


def steering_of(profile: Profile, layout: Mapping[str, Segment]) -> Steering | None:
    if not (profile.share or profile.is_limited):
        return None
    shares = by_segment(profile.share, layout)
    segments = [number for number, name in enumerate(layout) if name in shares]
    return Steering(segments, max(shares.values(), default=0.0), profile.layers, profile.heads, profile.steps)


def biases_of(profile: Profile, layout: Mapping[str, Segment]) -> list[float]:
    biases = by_segment(profile.bias, layout)
    return [biases.get(name, 1.0) for name in layout]


def check_relevance_model(profile: Profile, language: str, model: str) -> None:
    if profile.select and language != "en" and model == RELEVANCE_MODEL:
        raise InputError(
            f"`select` judges relevance with an English model, and the task is in {language!r}",
            "Set settings.relevance_model to a sentence encoder for that language.",
        )


def check_profile(profile: Profile, layout: Mapping[str, Segment]) -> None:
    for name in sorted(profile.names):
        if not segments_named(name, layout):
            raise unknown_name("segment", name, layout)
    if both := by_segment(profile.bias, layout).keys() & by_segment(profile.share, layout).keys():
        raise InputError(f"The segment {min(both)!r} has both a `bias` and a `share`", "Give it one of them.")
    for name in by_segment(profile.select, layout):
        if layout[name].source != "knowledge" or layout[name].separated or layout[name].turns:
            raise InputError(f"`select` cannot fill the segment {name!r}", "Name plain knowledge, not `separated`.")
    if profile.contrast and not segments_named("knowledge", layout):
        raise InputError("`contrast` needs knowledge in the layout", "Add a segment whose source is `knowledge`.")


def check_limits(profile: Profile, shape: Shape, max_tokens: int) -> None:
    for what, last, count in [
        ("layers", max(profile.layers or [0]), shape.layers),
        ("heads", max(profile.heads or [0]), shape.heads),
        ("steps", min(profile.steps or [0]), max_tokens),
    ]:
        if last >= count:
            raise InputError(f"`{what}` names {last}, and there are {count}", f"Use numbers from 0 to {count - 1}.")
