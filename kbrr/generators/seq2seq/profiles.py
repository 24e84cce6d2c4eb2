"""Sets a profile against a layout and a model. What could not take effect is refused."""

from collections.abc import Mapping
from typing import Any, TypeVar

from kbrr.errors import InputError, unknown_name
from kbrr.generators.seq2seq.rows import Steering
from kbrr.specs.schema import Decoding, Profile, Segment, segments_named

T = TypeVar("T")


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


def check_profile(
    profile: Profile, layout: Mapping[str, Segment], decoding: Decoding, config: Mapping[str, Any]
) -> None:
    for name in sorted(profile.names):
        if not segments_named(name, layout):
            raise unknown_name("segment", name, layout)
    if decoding.beams > 1 and (profile.share or profile.is_limited or profile.contrast):
        raise InputError(
            "`share`, `layers`, `heads`, `steps` and `contrast` do not work with beam search", "Set decoding.beams = 1."
        )
    if both := by_segment(profile.bias, layout).keys() & by_segment(profile.share, layout).keys():
        raise InputError(f"The segment {min(both)!r} has both a `bias` and a `share`", "Give it one of them.")
    for name in by_segment(profile.select, layout):
        if layout[name].source != "knowledge" or layout[name].separated or layout[name].turns:
            raise InputError(f"`select` cannot fill the segment {name!r}", "Name plain knowledge, not `separated`.")
    if profile.contrast and not segments_named("knowledge", layout):
        raise InputError("`contrast` needs knowledge in the layout", "Add a segment whose source is `knowledge`.")
    depth = config.get("decoder_layers") or config.get("num_decoder_layers") or config["num_layers"]
    heads = config.get("decoder_attention_heads") or config["num_heads"]
    for what, last, count in [
        ("layers", max(profile.layers or [0]), depth),
        ("heads", max(profile.heads or [0]), heads),
        ("steps", min(profile.steps or [0]), decoding.max_tokens),
    ]:
        if last >= count:
            raise InputError(f"`{what}` names {last}, and there are {count}", f"Use numbers from 0 to {count - 1}.")
