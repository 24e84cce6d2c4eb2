"""Turns the names that a user gives into systems."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kbrr.errors import InputError, unknown_name
from kbrr.specs import registry
from kbrr.specs.code import load_from_file
from kbrr.specs.loading import load_system_file, merged, validated
from kbrr.specs.schema import Profile, SystemSpec, TaskSpec


class CodeSystem(SystemSpec):
    """A generator from a Python file. No spec can be read as one: only the user's own command names it."""

    factory: Callable[..., Any]


def users_systems(name: str, task: TaskSpec) -> list[SystemSpec]:
    path, _, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"{name} names no class", f"Write {name}:ClassName")
    if not path.endswith(".py"):
        return load_systems(name, task)
    factory = load_from_file(Path(path), attribute)
    return [CodeSystem(name=attribute, generator=f"{Path(path).name}:{attribute}", factory=factory)]


def load_systems(name: str, task: TaskSpec) -> list[SystemSpec]:
    """A profile of the task or a family of them, a spec or one point of its sweep, or a generator with no spec."""
    if profiles := [name] if name in task.profiles else profile_families(task).get(name):
        options = {profile: task.profiles[profile].model_dump(exclude_defaults=True) for profile in profiles}
        return [
            SystemSpec(name=profile, generator=task.generator, options=profile_options)
            for profile, profile_options in options.items()
        ]
    if name.endswith(".toml") or name in registry.spec_files("system"):
        return _systems_in(name, task)
    if name in registry.installed("generator"):
        return [SystemSpec(name=name, generator=name)]
    families = [family for family in registry.spec_files("system") if name.startswith(f"{family}-")]
    points = {point.name: point for family in families for point in _systems_in(family, task)}
    if name in points:
        return [points[name]]
    known = {*task.profiles, *registry.spec_files("system"), *registry.installed("generator"), *points}
    raise unknown_name("system", name, sorted(known))


def _systems_in(name: str, task: TaskSpec) -> list[SystemSpec]:
    spec = load_system_file(name)
    return expanded(spec.model_copy(update={"generator": spec.generator or task.generator}))


def profile_families(task: TaskSpec) -> dict[str, list[str]]:
    """knowledge-2 and knowledge-5 are the family `knowledge`."""
    families = defaultdict(list)
    for name in task.profiles:
        if numbered := re.fullmatch(r"(.+)-[\d.]+", name):
            families[numbered[1]].append(name)
    return families


def expanded(spec: SystemSpec) -> list[SystemSpec]:
    """One system for each combination of the swept options, named NAME-VALUE-VALUE."""
    systems = []
    for values in itertools.product(*spec.sweep.values()):
        options = spec.options
        for key, value in zip(spec.sweep, values, strict=True):
            nested: Any = value
            for part in reversed(key.split(".")):
                nested = {part: nested}
            options = merged(options, nested)
        name = "-".join([spec.name, *(f"{value:g}" if isinstance(value, float) else str(value) for value in values)])
        point = spec.model_dump() | {"name": name, "options": options, "sweep": {}}
        systems.append(validated(SystemSpec, point, f"The sweep of {spec.name}"))
    return systems


def curve_of(name: str, signature: Mapping[str, Any]) -> tuple[str, float] | None:
    """The family and strength of a profile that gives one bias to all its segments, and is `unbiased` at 1."""
    profile = validated(Profile, signature.get("profile", {}), f"The profile of {name}")
    strengths = set(profile.bias.values())
    if len(strengths) != 1 or profile.share or profile.contrast or profile.select or profile.buckets:
        return None
    family, _, suffix = name.rpartition("-")
    strength = strengths.pop()
    if suffix == f"{strength:g}":
        return family, strength
    return None if profile.is_limited else ("+".join(profile.bias), strength)
