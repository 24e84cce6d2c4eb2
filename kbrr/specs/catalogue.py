"""Describes everything that is installed. A broken plugin is listed with its fault, and stops nothing."""

from collections.abc import Callable, Iterable

from kbrr.errors import InputError
from kbrr.protocols import AnyMetric, adopted
from kbrr.specs import registry
from kbrr.specs.loading import load_system_file, load_task
from kbrr.specs.systems import expanded


def catalogue() -> dict[str, dict[str, str]]:
    return {
        "tasks": _described(registry.spec_files("task"), _task),
        "systems": _described(registry.spec_files("system"), _system),
        "generators": _described(registry.installed("generator"), lambda name: _code("generator", name)),
        "metrics": _described(registry.installed("metric"), lambda name: _code("metric", name)),
        "checkers": _described(registry.installed("checker"), lambda name: _code("checker", name)),
        "taggers": _described(registry.installed("tagger"), lambda name: _code("tagger", name)),
    }


def _described(names: Iterable[str], describe: Callable[[str], str]) -> dict[str, str]:
    described = {}
    for name in names:
        try:
            described[name] = describe(name)
        except InputError as error:
            described[name] = f"BROKEN. {error}"
    return described


def _task(name: str) -> str:
    task = load_task(name)
    return task.description + (f". Profiles: {', '.join(task.profiles)}" if task.profiles else "")


def _system(name: str) -> str:
    spec = load_system_file(name)
    return spec.description + (
        f". Runs as: {', '.join(system.name for system in expanded(spec))}" if spec.sweep else ""
    )


def _code(kind: registry.Kind, name: str) -> str:
    factory, package = registry.load(kind, name), registry.provider(registry.installed(kind)[name])
    parts = [registry.summary(factory)]
    if sides := adopted(factory, AnyMetric).sides:
        parts.append(f"As {', '.join(f'{name}_{side}' for side in sides)}.")
    if package != "kbrr":
        parts.append(f"(from {package})")
    return " ".join(parts).strip()
