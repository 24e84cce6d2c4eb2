"""An entry's folder: its manifest, its scores, and its outputs or their published address."""

import gzip
import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import regex
from pydantic import Field

from kbrr.analysis.results import Estimate
from kbrr.analysis.standings import Contender
from kbrr.data.downloads import PINNED_ADDRESS, fetch_published
from kbrr.data.outputs.formats import OutputReader
from kbrr.data.outputs.joining import join
from kbrr.errors import InputError, first_line
from kbrr.leaderboard.boards import FORMAT
from kbrr.records import Example, Response
from kbrr.runs.run import System, SystemRecord
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.storage import file_sha256, read_versioned, write_json

MANIFEST, SCORES, OUTPUTS, STATISTICS = "manifest.json", "scores.json", "outputs.jsonl.gz", "statistics.json.gz"


class Manifest(Spec):
    format: int = FORMAT
    system: str
    description: str = ""
    generation: dict[str, object]
    seeds: list[int] = Field(min_length=1, max_length=1000)
    curve: tuple[str, float] | None = None
    address: Annotated[str, Field(pattern=PINNED_ADDRESS)] | None = None
    """Where another group published the outputs. The entry then holds no text."""
    outputs_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")

    def system_with(self, responses: Sequence[Response]) -> System:
        known = {"description": self.description, "seeds": self.seeds, "curve": self.curve}
        return System(SystemRecord(signature=self.generation, missing="empty", **known), responses, self.system)


class _Scores(Spec):
    format: int
    responses: dict[str, float]
    metrics: dict[str, Estimate]


def folder_name(system: str) -> str:
    return regex.sub(r"[^\w.+]+", "-", system.lower()).strip("-.")[:80] or "system"


def write_entry(folder: Path, name: str, contender: Contender, address: str | None) -> None:
    """The folder appears whole or not at all."""
    record = contender.system.record
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as holder:
        draft = Path(holder, "entry")
        draft.mkdir()
        if address is None:
            _write_gzip(draft / OUTPUTS, outputs_text(contender.system.responses))
        manifest = Manifest(
            system=name,
            description=record.description,
            generation=record.signature,
            seeds=record.seeds,
            curve=record.curve,
            address=address,
            outputs_sha256=str(record.file_sha256) if address else file_sha256(draft / OUTPUTS),
        )
        write_json(draft / MANIFEST, manifest.model_dump(mode="json"))
        metrics = {metric: asdict(estimate) for metric, estimate in contender.estimates.items()}
        write_json(draft / SCORES, {"format": FORMAT, "responses": contender.counts, "metrics": metrics})
        totals = {metric: rows.round(8).tolist() for metric, rows in contender.totals.items()}
        _write_gzip(draft / STATISTICS, json.dumps(totals, separators=(",", ":")))
        if folder.exists():
            shutil.move(folder, Path(holder, "replaced"))
        draft.rename(folder)


def outputs_text(responses: Sequence[Response]) -> str:
    rows = [
        {"id": each.id, "seed": each.seed, "response": each.text, "status": each.status}
        for each in sorted(responses, key=lambda each: (each.id, each.seed))
    ]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def read_manifest(folder: Path) -> Manifest:
    for name in (MANIFEST, SCORES, STATISTICS):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing", "Add the entry again with `kbrr leaderboard add`.")
    manifest = validated(Manifest, read_versioned(folder / MANIFEST, FORMAT), str(folder / MANIFEST))
    if folder_name(manifest.system) != folder.name:
        raise InputError(f"{folder} holds the system {manifest.system!r}", f"Name it {folder_name(manifest.system)}.")
    return manifest


def read_entry(folder: Path, responses: Sequence[Response] = ()) -> Contender:
    """The entry as it claims to be. Only verification recomputes it."""
    system = read_manifest(folder).system_with(responses)
    scores = validated(_Scores, read_versioned(folder / SCORES, FORMAT), str(folder / SCORES))
    try:
        saved = json.loads(gzip.decompress((folder / STATISTICS).read_bytes()))
        totals = {metric: np.array(rows, float) for metric, rows in saved.items()}
    except (OSError, EOFError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / STATISTICS} is damaged ({first_line(error)})", "Add the entry again.") from error
    return Contender(system, scores.metrics, totals, scores.responses)


def read_outputs(folder: Path, examples: Sequence[Example], whole_split: Sequence[Example]) -> list[Response]:
    manifest = read_manifest(folder)
    path = folder / OUTPUTS if manifest.address is None else fetch_published(manifest.address, manifest.outputs_sha256)
    if not path.is_file() or file_sha256(path) != manifest.outputs_sha256:
        raise InputError(f"{path} is missing or does not have the manifest's SHA-256", "Add the entry again.")
    return responses_in(path, manifest.system, manifest.seeds, examples, whole_split)


def responses_in(
    path: Path, system: str, seeds: Sequence[int], examples: Sequence[Example], whole_split: Sequence[Example]
) -> list[Response]:
    source = OutputReader({}, with_examples=False).read(path)
    systems = list(join([(system, source)], examples, whole_split, tell=lambda message: None).values())
    if len(systems) > 1 or sorted({response.seed for response in systems[0]}) != list(seeds):
        raise InputError(f"{path} holds other systems or seeds than the entry names", "Give an entry one whole file.")
    return systems[0]


def _write_gzip(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
