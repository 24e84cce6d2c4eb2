"""Resolves a model's name to exact weights, without loading them."""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbrr.errors import InputError, first_line
from kbrr.locations import BASELINES, checkpoint_home
from kbrr.storage import file_sha256, fingerprint, read_versioned

CARD_FILE = "card.json"
CARD_FORMAT = 1
_MODEL_FILES = (".safetensors", ".bin", ".json", ".model", ".jinja", ".txt")


@dataclass(frozen=True)
class ModelSource:
    """A hub model at one commit, or a folder. An adapter has the `base` that it changes."""

    location: str
    commit: str | None
    identity: str
    base: "ModelSource | None" = None

    @property
    def weights(self) -> "ModelSource":
        """The model that supplies the configuration, tokenizer and full weights."""
        return self.base or self

    def card(self) -> dict[str, Any] | None:
        path = Path(self.location) / CARD_FILE
        return read_versioned(path, CARD_FORMAT) if self.commit is None and path.exists() else None

    def file(self, name: str) -> Path:
        return Path(self.location) / name if self.commit is None else _hub_file(self.location, name, self.commit)

    def has_any(self, names: Iterable[str]) -> bool:
        """Whether one of these files is on this machine."""
        return any(map(self._cached, names))

    def has_weights(self) -> bool:
        index = self._cached("model.safetensors.index.json")
        if index is None:
            return self.has_any(["model.safetensors", "pytorch_model.bin"])
        return all(self.has_any([name]) for name in set(_read_json(index, "weight_map")["weight_map"].values()))

    def _cached(self, name: str) -> Path | None:
        if self.commit is None:
            return self.file(name) if self.file(name).exists() else None
        import huggingface_hub as hub

        found = hub.try_to_load_from_cache(self.location, name, revision=self.commit)
        return Path(found) if isinstance(found, str) else None

    def declared_languages(self) -> set[str]:
        """Those that its model card lists."""
        import huggingface_hub as hub

        try:
            listed = hub.ModelCard.load(self.file("README.md"), ignore_metadata_errors=True).data.get("language") or []
        except (InputError, ValueError, OSError):
            return set()
        return {listed} if isinstance(listed, str) else set(map(str, listed))

    def config(self) -> dict[str, Any]:
        return _read_json(self.weights.file("config.json"), "model_type")


def resolve(name: str) -> ModelSource:
    """`shipped:NAME`, `trained:TASK`, a folder, or a hub name with an optional `@revision`."""
    scheme, _, rest = name.partition(":")
    if scheme == "shipped":
        return _from_folder(BASELINES / rest, "Reinstall kbrr.")
    if scheme == "trained":
        return _from_folder(checkpoint_home(rest), f"Run `kbrr train {rest}` first, or name a model with --model.")
    folder = Path(name).expanduser()
    if folder.is_dir() or folder.is_absolute() or name.startswith("."):
        return _from_folder(folder, "Name a folder that `kbrr train` or transformers saved, or a hub model.")
    repository, _, revision = name.partition("@")
    commit = _hub_file(repository, "config.json", revision or None).parent.name
    return ModelSource(repository, commit, f"{repository}@{commit[:12]}")


def model_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.suffix in _MODEL_FILES and path.name != CARD_FILE]


def _from_folder(folder: Path, remedy: str) -> ModelSource:
    adapter_config = folder / "adapter_config.json"
    if not (adapter_config.exists() or (folder / "config.json").exists()):
        raise InputError(f"There is no finished model in {folder}", remedy)
    digest = fingerprint([_content_hash(path, path.stat().st_mtime_ns) for path in model_files(folder)])
    if not adapter_config.exists():
        return ModelSource(str(folder.resolve()), None, f"files@{digest}")
    adapter = _read_json(adapter_config, "base_model_name_or_path")
    revision = f"@{adapter['revision']}" if adapter.get("revision") else ""
    base = resolve(adapter["base_model_name_or_path"] + revision)
    return ModelSource(str(folder.resolve()), None, f"{base.identity}+adapter@{digest}", base)


def _read_json(path: Path, needed: str) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        content = {}
    if needed not in content:
        raise InputError(f"{path} is damaged: it gives no {needed}", "Save or download the model again.")
    return content


@functools.cache
def _content_hash(path: Path, modified: int) -> str:
    return file_sha256(path)


def _hub_file(repository: str, name: str, revision: str | None) -> Path:
    """Prefer the cached copy: a run then needs no network, and a model never changes under it."""
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(repository, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:
        raise InputError(
            f"Cannot get the model {repository!r} from the Hugging Face hub ({first_line(error)})",
            "Check the name and the network, or name a folder that holds the model.",
        ) from error
