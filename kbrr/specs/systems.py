"""Turns the names that a user gives into systems."""

import importlib.util
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kbrr.errors import InputError, first_line, unknown_name
from kbrr.specs import registry
from kbrr.specs.loading import load_system_file, merged, validated
from kbrr.specs.schema import SystemSpec, TaskSpec


class CodeSystem(SystemSpec):
    """A generator from a Python file. No spec can be read as one: only the user's own command names it."""

    factory: Callable[..., Any]


def users_systems(name: str, task: TaskSpec) -> list[SystemSpec]:
    path, _, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"{name} names no class", f"Write {name}:ClassName")
    return [_from_code(Path(path), attribute)] if path.endswith(".py") else load_systems(name, task)


def load_systems(name: str, task: TaskSpec) -> list[SystemSpec]:
    """A profile of the task or a family of them, a spec or one point of its sweep, or a generator with no spec."""
    if profiles := [name] if name in task.profiles else profile_families(task).get(name):
        options = {each: task.profiles[each].model_dump(exclude_defaults=True) for each in profiles}
        return [SystemSpec(name=each, generator="seq2seq", options=own) for each, own in options.items()]
    if name.endswith(".toml") or name in registry.spec_files("system"):
        return expanded(load_system_file(name))
    if name in registry.installed("generator"):
        return [SystemSpec(name=name, generator=name)]
    families = [family for family in registry.spec_files("system") if name.startswith(f"{family}-")]
    points = {point.name: point for family in families for point in expanded(load_system_file(family))}
    if name in points:
        return [points[name]]
    known = {*task.profiles, *registry.spec_files("system"), *registry.installed("generator"), *points}
    raise unknown_name("system", name, sorted(known))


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


def _from_code(path: Path, attribute: str) -> CodeSystem:
    found = importlib.util.spec_from_file_location(f"_plugin_{path.stem}", path)
    if not path.is_file() or found is None:
        raise InputError(f"There is no file {path}", "Check the path.")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.append(str(path.resolve().parent))  # As a script would, it finds its neighbours.
    try:
        # Compiled afresh: cached bytecode can outlive an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} is broken ({type(error).__name__}: {first_line(error)})", "Repair it.") from error
    if not callable(factory := getattr(module, attribute, None)):
        raise unknown_name(
            f"class in {path}", attribute, [name for name, each in vars(module).items() if isinstance(each, type)]
        )
    return CodeSystem(name=attribute, generator=f"{path.name}:{attribute}", factory=factory)
