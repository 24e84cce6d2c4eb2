"""Finds, in other run folders, the replies that are already paid for."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from kbrr.errors import InputError
from kbrr.records import Response
from kbrr.runs.folder import RunFolder
from kbrr.runs.life_cycle import RUNS
from kbrr.runs.manifest import MANIFEST, RunManifest, read_manifest
from kbrr.runs.run import Setting, SystemRecord, is_same_example


def paid_for(folder: RunFolder, records: Mapping[str, SystemRecord], is_named: bool) -> Iterator[Response]:
    """Replies under an equal signature to an equal example, from `./runs` and from beside the folder.

    A folder that the user named takes none from a run of the same sample, as that is how a run is replicated.
    """
    setting = folder.manifest.setting
    for path in _neighbours(folder.path):
        try:
            manifest = read_manifest(path)
            names = _equal_systems(manifest, setting, records)
            if not names or (is_named and manifest.setting.examples == setting.examples):
                continue
            other = RunFolder(path)
        except (InputError, OSError):
            continue  # Not ours to mend here.
        shared = other.examples.keys() & folder.examples.keys()
        equal = {key for key in shared if is_same_example(other.examples[key], folder.examples[key])}
        for (name, identifier, seed), response in other.responses.items():
            is_wanted = name in names and identifier in equal and seed in records[name].seeds
            if is_wanted and response.status != "failed" and not folder.is_answered(name, identifier, seed):
                yield response


def _neighbours(path: Path) -> list[Path]:
    found = {manifest.parent.resolve() for parent in (RUNS, path.parent) for manifest in parent.glob(f"*/{MANIFEST}")}
    return sorted(found - {path.resolve()})


def _equal_systems(manifest: RunManifest, setting: Setting, records: Mapping[str, SystemRecord]) -> set[str]:
    """A prompt holds the knowledge as it is cut for scoring, so that cut must be equal too."""
    shaping = {"knowledge_tokens", "tokenizer", "keep_markup"}
    if manifest.setting.scoring.model_dump(include=shaping) != setting.scoring.model_dump(include=shaping):
        return set()
    saved = manifest.systems
    return {name for name, record in records.items() if name in saved and saved[name].signature == record.signature}
