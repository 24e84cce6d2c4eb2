"""Says what decides a plugin's results. Every key under which kbrr saves or resumes work is built here.

A key holds the code (for a built-in, its version), all settings, and all that the plugin can read.
What a plugin says of itself is added to that.
"""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.protocols import Generator, Plugin, adopted
from kbrr.records import Example
from kbrr.specs.code import is_built_in, source_hashes
from kbrr.specs.registry import asks_for
from kbrr.specs.schema import Scoring, SystemSpec, TaskSpec
from kbrr.specs.secrets import concealed
from kbrr.storage import file_sha256, fingerprint, fingerprint_all

PREPARATION_VERSION = 1
"""Of all that happens to a text before a metric reads it: normalising, cutting, cleaning and masking."""


def code_identity(*parts: Any) -> dict[str, Any]:
    """From a plugin's factory and what that made. It is empty for a built-in at its first version."""
    classes = [base for part in parts for base in _classes_of(part)]
    own_modules = [sys.modules.get(part.__module__) for part in parts if not is_built_in(part)]
    base_modules = [sys.modules.get(base.__module__) for base in classes if not is_built_in(base)]
    hashes = source_hashes(own_modules, base_modules)
    identity: dict[str, Any] = {}
    if hashes:
        identity["code"] = hashes[0][:16] if len(hashes) == 1 else fingerprint(hashes)
    version = adopted(parts[-1], Plugin).version
    if version != 1:
        identity["version"] = version
    return identity


def identity_text(identity: Mapping[str, Any]) -> str:
    """As it stands in a score's signature."""
    return "".join(f"|{name}:{value}" for name, value in identity.items())


def identity_in(signature: str) -> list[str]:
    """The code and version that a score's signature names."""
    return re.findall(r"\|(?:code|version):[^|]+", signature)


def generation_signature(factory: Any, plugin: object, system: SystemSpec, task: TaskSpec) -> dict[str, Any]:
    """Decides, with the example and the seed, whether a saved response may be reused. It holds no secret."""
    generator = adopted(plugin, Generator)
    declared = _plain(generator.signature(system.options))
    restated = generator.restated if is_built_in(plugin) else frozenset()
    settings = {name: value for name, value in system.settings.items() if name not in restated}
    signature = {"generator": system.generator, **code_identity(factory, plugin)}
    if settings:
        signature["settings"] = concealed(_plain(settings))
    if system.options and "options" not in restated:
        signature["options"] = concealed(_plain(system.options))
    if asks_for(factory, "task") and "task" not in restated:
        signature["task"] = _task_fingerprint(task)
    if is_built_in(plugin):
        return signature | declared
    return signature | ({"own": concealed(declared)} if declared else {})


def as_generators_see(task: TaskSpec) -> TaskSpec:
    """A copy that a plugin cannot spoil for others, and in which adding seeds changes nothing."""
    return task.model_copy(update={"seeds": 1}, deep=True)


def scores_key(
    signature: str, settings: Mapping[str, str], language: str, scoring: Scoring, examples: Sequence[Example] | None
) -> str:
    """Names a metric's saved statistics. `examples` are given if it reads them all, and not one at a time."""
    everything = None if examples is None else fingerprint_all(example.digest() for example in examples)
    return fingerprint([PREPARATION_VERSION, signature, settings, language, scoring.model_dump(), everything])


def _task_fingerprint(task: TaskSpec) -> str:
    content = as_generators_see(task).model_dump(mode="json")
    # By content, so that an edit counts and a move does not.
    files = {split: Path(name) for split, name in task.corpus.files.items()}
    content["corpus"]["files"] = {split: file_sha256(path) for split, path in files.items() if path.is_file()}
    return fingerprint(content)


def _classes_of(part: Any) -> tuple[type, ...]:
    return part.__mro__ if isinstance(part, type) else type(part).__mro__


def _plain(value: Any) -> Any:
    """As JSON gives it back. A set is put in order, since its own differs from one process to the next."""

    def other(item: object) -> object:
        if isinstance(item, set | frozenset):
            return sorted(map(str, item))
        return str(item)

    return json.loads(json.dumps(value, default=other))
