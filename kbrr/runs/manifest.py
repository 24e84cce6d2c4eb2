"""A run folder's `run.json`, and the migration of its earlier format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kbrr.metrics.binding import MetricRecord
from kbrr.runs.run import Setting, SystemRecord
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.specs.secrets import concealed, withheld
from kbrr.storage import read_versioned

FORMAT = 2
MANIFEST = "run.json"
_REQUEST_FIELDS = ("model", "temperature", "top_p", "max_tokens", "max_completion_tokens")
_OPENAI_KEYS = ("generator", "endpoint", *_REQUEST_FIELDS, "prompt", "system_prompt")


class RunManifest(Spec):
    format: int = FORMAT
    setting: Setting
    systems: dict[str, SystemRecord] = {}
    answered: dict[str, int] = {}
    """How many responses each system's finished seeds have, so that a deleted line is noticed."""
    metrics: list[str] = []
    metric_records: dict[str, MetricRecord] = {}

    @property
    def has_checks(self) -> bool:
        """Whether each line of the folder's logs carries a checksum."""
        return self.format > 1


def read_manifest(folder: Path) -> RunManifest:
    manifest = validated(RunManifest, read_versioned(folder / MANIFEST, FORMAT), str(folder / MANIFEST))
    if manifest.format > 1:
        return manifest
    systems = {
        name: record.model_copy(update={"signature": migrated_signature(record.signature)})
        for name, record in manifest.systems.items()
    }
    return manifest.model_copy(update={"systems": systems})


def migrated_signature(signature: Mapping[str, Any]) -> dict[str, Any]:
    """A generation signature of format 1, which held every setting as it was given, secrets included."""
    kept = {name: value for name, value in signature.items() if value or name not in ("settings", "options")}
    if "code" in kept:
        return {
            name: value if name in ("generator", "code") else concealed(value, name) for name, value in kept.items()
        }
    if kept.get("generator") != "openai":
        return kept
    extra = {name: withheld(value) for name, value in kept.items() if name not in _OPENAI_KEYS}
    return {name: value for name, value in kept.items() if name in _OPENAI_KEYS} | ({"extra": extra} if extra else {})
