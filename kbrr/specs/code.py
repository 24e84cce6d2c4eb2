"""Loads a plugin from a Python file, and finds the source files that a plugin consists of."""

import ast
import contextlib
import functools
import importlib.util
import site
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from kbrr.errors import InputError, first_line, unknown_name
from kbrr.storage import file_sha256

FILE_MODULE_PREFIX = "_plugin_"


def is_built_in(part: Any) -> bool:
    """Of a class, a function or an instance."""
    return part.__module__.partition(".")[0] == "kbrr" if hasattr(part, "__module__") else False


def load_from_file(path: Path, attribute: str) -> Callable[..., Any]:
    """Only a user's own command may name the file: never a spec, a run folder or a board."""
    module = load_module(path)
    factory = vars(module).get(attribute)
    if not callable(factory):
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise unknown_name(f"class in {path}", attribute, classes)
    return factory


def load_module(path: Path) -> ModuleType:
    found = importlib.util.spec_from_file_location(FILE_MODULE_PREFIX + path.stem, path)
    if not path.is_file() or found is None:
        raise InputError(f"There is no file {path}", "Check the path.")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    sys.path.append(str(path.resolve().parent))  # As a script would, it finds its neighbours.
    try:
        _forget_imports(_with_neighbours(path.resolve()) - {path.resolve()})
        with contextlib.redirect_stdout(sys.stderr):
            # Compiled afresh: cached bytecode can outlive an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} is broken ({type(error).__name__}: {first_line(error)})", "Repair it.") from error
    return module


def source_hashes(own_modules: Iterable[ModuleType | None], inherited: Iterable[ModuleType | None]) -> list[str]:
    """A plugin's own modules count with their package or their helpers, and those of its base classes alone."""
    hashes = {digest for module in own_modules if module for digest in _hashes(module, is_own=True)}
    hashes |= {digest for module in inherited if module for digest in _hashes(module, is_own=False)}
    return sorted(hashes)


@functools.cache
def _hashes(module: ModuleType, is_own: bool) -> list[str]:
    """Once for each loaded module: a later edit of its file does not change the code that runs."""
    package_name = module.__name__.partition(".")[0]
    file = vars(module).get("__file__")
    if package_name in sys.stdlib_module_names - {"__main__"} or not (file and Path(file).is_file()):
        return []
    files = {Path(file).resolve()}
    if is_own:
        package_folders = vars(sys.modules.get(package_name, module)).get("__path__", [])
        files = {path for folder in package_folders for path in Path(folder).rglob("*.py")}
        files = files or _with_neighbours(Path(file).resolve())
    return [file_sha256(path) for path in files]


def _with_neighbours(script: Path) -> set[Path]:
    """The script, and the files beside it that it imports, directly or not. Installed libraries are not its own."""
    folder = script.parent
    if script.suffix != ".py" or str(folder) in [*site.getsitepackages(), site.getusersitepackages()]:
        return {script}
    found, waiting = {script}, [script]
    while waiting:
        for name in _imported_names(waiting.pop()):
            neighbours = {*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")} - found
            found |= neighbours
            waiting += neighbours
    return found


def _imported_names(path: Path) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except SyntaxError:
        return  # Running the file reports it.
    for node in nodes:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module]
        else:
            continue
        yield from {name.partition(".")[0] for name in names} - {"kbrr"}


def _forget_imports(files: set[Path]) -> None:
    """In a process that lives on, such as a notebook's, an edited helper must be read again."""
    names = {str(path) for path in files}
    for name, module in list(sys.modules.items()):
        if isinstance(module, ModuleType) and vars(module).get("__file__") in names:
            del sys.modules[name]
