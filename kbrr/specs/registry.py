"""Finds built-in and third-party parts through entry points, and imports each only when it is used."""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from kbrr.errors import InputError, KbrrError, first_line, unknown_name
from kbrr.progress import note

Kind = Literal["checker", "corpus", "generator", "metric", "system", "tagger", "task"]
_GROUPS: dict[Kind, str] = {
    "checker": "kbrr.checkers",
    "corpus": "kbrr.corpora",
    "generator": "kbrr.generators",
    "metric": "kbrr.metrics",
    "system": "kbrr.systems",
    "tagger": "kbrr.taggers",
    "task": "kbrr.tasks",
}


def provider(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@functools.cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    """Entry points by name. kbrr's own come first, so that no plugin can change a built-in's numbers."""
    found: dict[str, EntryPoint] = {}
    for point in sorted(entry_points(group=_GROUPS[kind]), key=lambda p: (provider(p) != "kbrr", p.name)):
        first = found.setdefault(point.name, point)
        if first.value != point.value:
            note(f"Ignoring the {kind} {point.name!r} of {provider(point)}: {provider(first)} has that name.")
    return found


def load(kind: Kind, name: str) -> Any:
    point = installed(kind).get(name)
    if point is None:
        raise unknown_name(kind, name, installed(kind))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return point.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The {kind} plugin {name!r} of {provider(point)} is broken: {first_line(error)}",
            f"Repair or uninstall {provider(point)}.",
        ) from error


@functools.cache
def spec_files(kind: Literal["system", "task"]) -> dict[str, Path]:
    """Specs by name. Each entry point gives a TOML file or a folder of them."""
    files: dict[str, Path] = {}
    for name in installed(kind):
        try:
            location = Path(load(kind, name))
        except (InputError, TypeError) as error:
            note(f"Skipping the {kind} plugin {name!r}. {error}")
            continue
        for path in sorted(location.glob("*.toml")) if location.is_dir() else [location]:
            files.setdefault(path.stem, path)
    return files


def split_settings(name: str) -> tuple[str, dict[str, str]]:
    """NAME:KEY=VALUE:KEY=VALUE, as the name and its settings."""
    head, *pairs = re.split(r":(?=[A-Za-z_]\w*=)", name)
    return head, dict(pair.split("=", 1) for pair in pairs)


def asks_for(factory: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(factory).parameters


@contextlib.contextmanager
def blaming(owner: str, advice: str = "") -> Iterator[None]:
    """Whatever a plugin raises, `sys.exit` included, becomes an error that names it."""
    try:
        yield
    except KbrrError:
        raise
    except (Exception, SystemExit) as error:
        what = "called sys.exit" if isinstance(error, SystemExit) else "failed"
        raise KbrrError(
            f"{owner} {what} ({type(error).__name__}: {first_line(error)})",
            f"{advice} Set KBRR_DEBUG=1 to see where.".strip(),
        ) from error


def summary(factory: object) -> str:
    return (factory.__doc__ or "").strip().partition("\n")[0]


def describe(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ").replace("Value error, ", "")
        for fault in error.errors()[:3]
    )


def construct(factory: Callable[..., Any], owner: str, settings: Mapping[str, Any], **offered: Any) -> Any:
    """Call a factory with the user's settings, checked against its annotations, and what it asks for.

    A factory whose parameter `settings` is a pydantic model gets them all in that one object.
    """
    with blaming(f"Starting {owner}"):
        parameters = inspect.signature(factory, eval_str=True).parameters
        wanted = {name: value for name, value in offered.items() if name in parameters}
        whole = parameters["settings"].annotation if "settings" in parameters else None
        if isinstance(whole, type) and issubclass(whole, BaseModel):
            checked = {"settings": _checked(whole, settings, owner)}
        else:
            settable = [parameter for name, parameter in parameters.items() if name not in offered]
            checked = dict(_checked(_model_of(settable), settings, owner))
        return factory(**checked, **wanted)


def _model_of(parameters: Sequence[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        parameter.name: (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, protected_namespaces=())
    return create_model("Settings", __config__=config, **fields)


def _checked(model: type[BaseModel], settings: Mapping[str, Any], owner: str) -> BaseModel:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        known = ", ".join(model.model_fields) or "none"
        raise InputError(f"Bad setting for {owner}: {describe(error)}", f"Its settings are: {known}.") from error
