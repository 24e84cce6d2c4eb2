"""Reads task and system specs. A spec is data: it can name installed plugins, and never code."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ValidationError

from kbrr.errors import InputError, unknown_name
from kbrr.specs import registry
from kbrr.specs.schema import Recipe, Spec, SystemSpec, TaskSpec
from kbrr.text_files import read_text

S = TypeVar("S", bound=Spec)
_PATH_PREFIXES = ("./", "../")


def load_task(name: str | Path) -> TaskSpec:
    return _load("task", str(name), TaskSpec)


def load_system_file(name: str) -> SystemSpec:
    return _load("system", name, SystemSpec)


def changed_recipe(recipe: Recipe, **changes: Any) -> Recipe:
    given = {name: value for name, value in changes.items() if value is not None}
    return validated(Recipe, recipe.model_dump() | given, "The recipe")


def validated(model: type[S], content: Mapping[str, Any], where: str) -> S:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{where}: {registry.describe(error)}", "Correct that setting.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}", "Correct that line.") from error


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; any other value replaces the base's."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both_tables else value
    return result


def _load(kind: Literal["system", "task"], name: str, model: type[S]) -> S:
    path = _locate(kind, name, Path())
    return validated(model, _read(kind, path, ()), str(path))


def _locate(kind: Literal["system", "task"], name: str, folder: Path) -> Path:
    if name.endswith(".toml"):
        return folder / Path(name).expanduser()
    files = registry.spec_files(kind)
    if name not in files:
        raise unknown_name(kind, name, files)
    return files[name]


def _read(kind: Literal["system", "task"], path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself", "Remove the circular `extends`.")
    content = {"name": path.stem} | _anchored(read_toml(path), path.resolve().parent)
    if "extends" not in content:
        return content
    parent = _locate(kind, str(content.pop("extends")), path.parent)
    inherited = _read(kind, parent, (*children, path.resolve()))
    without = content.pop("without", [])
    for key in without if isinstance(without, list) else [without]:
        _remove(inherited, str(key), path)
    return merged(inherited, content)


def _remove(content: dict[str, Any], dotted_key: str, path: Path) -> None:
    *tables, key = dotted_key.split(".")
    try:
        for table in tables:
            content = content[table]
        del content[key]
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path}: `without` names {dotted_key!r}, which the extended spec lacks", "Correct or remove it."
        ) from error


def _anchored(content: dict[str, Any], folder: Path, are_paths: bool = False) -> dict[str, Any]:
    """Make paths relative to the spec that gives them, so that it works from any folder."""
    result = dict(content)
    for key, value in content.items():
        if isinstance(value, dict):
            result[key] = _anchored(value, folder, are_paths=key == "files")
        elif isinstance(value, str) and (are_paths or (key in ("model", "base") and value.startswith(_PATH_PREFIXES))):
            result[key] = str(folder / Path(value).expanduser())
    return result
