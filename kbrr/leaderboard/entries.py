"""An entry's folder: its manifest, its scores, and its outputs or their published address."""

import gzip
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import regex
from pydantic import Field, TypeAdapter

from kbrr.analysis.judged_replies import JudgedReply
from kbrr.analysis.results import Estimate
from kbrr.analysis.silence import EXAMPLES
from kbrr.analysis.standings import Contender
from kbrr.data.downloads import PINNED_ADDRESS, fetch_published
from kbrr.errors import InputError, first_line
from kbrr.intake import pipeline
from kbrr.leaderboard.boards import BOARD_FILE, FORMAT
from kbrr.leaderboard.published_runs import published_responses
from kbrr.progress import printable
from kbrr.records import Example, Response
from kbrr.runs.exporting import outputs_text
from kbrr.runs.manifest import migrated_signature
from kbrr.runs.run import System, SystemRecord
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.specs.secrets import published
from kbrr.specs.systems import curve_of
from kbrr.storage import file_sha256, read_versioned, write_json
from kbrr.text_files import read_text

MANIFEST, SCORES, OUTPUTS, STATISTICS = "manifest.json", "scores.json", "outputs.jsonl.gz", "statistics.json.gz"
REPLIES = "replies.json.gz"
_JUDGED_REPLIES = TypeAdapter(list[JudgedReply])
_LONGEST_FOLDER_BYTES = 240
_WINDOWS_DEVICE = regex.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")


class EntryManifest(Spec):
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
        record = SystemRecord(
            signature=self.generation if self.format > 1 else published(migrated_signature(self.generation)),
            description=self.description,
            seeds=self.seeds,
            missing="empty",
            curve=self.curve,
            file_sha256=self.outputs_sha256,
        )
        return System(record, responses, self.system)


class _Scores(Spec):
    format: int
    responses: dict[str, float]
    metrics: dict[str, Estimate]


def folder_name(system: str) -> str:
    """A name that can be a folder on any system, and is no file of the board's."""
    if printable(system) != system or "\n" in system or not system.strip():
        raise InputError(f"{system!r} cannot be an entry's name", "Give a printable one with --name.")
    name = regex.sub(r"[^\w.+]+", "-", system.lower()).strip("-.")[:80] or "system"
    name = name.encode()[:_LONGEST_FOLDER_BYTES].decode(errors="ignore").rstrip(".")
    if name == BOARD_FILE or _WINDOWS_DEVICE.fullmatch(name) or system.endswith("(reference)"):
        raise InputError(f"The name {system!r} is reserved", "Choose another with --name.")
    return name


def write_entry(folder: Path, name: str, contender: Contender, address: str | None) -> None:
    """Into a new folder. Of the system's settings, only those that are known to be safe are published."""
    record = contender.system.record
    folder.mkdir()
    if address is None:
        _write_gzip(folder / OUTPUTS, outputs_text(contender.system.responses))
    manifest = EntryManifest(
        system=name,
        description=record.description,
        generation=published(record.signature),
        seeds=record.seeds,
        curve=curve_of(name, record.signature),
        address=address,
        outputs_sha256=str(record.file_sha256) if address else file_sha256(folder / OUTPUTS),
    )
    write_json(folder / MANIFEST, manifest.model_dump(mode="json"))
    write_scores(folder, contender)


def write_scores(folder: Path, contender: Contender) -> None:
    _write_gzip(folder / REPLIES, json.dumps(contender.replies, separators=(",", ":")))
    metrics = {metric: asdict(estimate) for metric, estimate in contender.estimates.items()}
    write_json(folder / SCORES, {"format": FORMAT, "responses": contender.counts, "metrics": metrics})
    totals = {metric: rows.round(8).tolist() for metric, rows in contender.totals.items()}
    _write_gzip(folder / STATISTICS, json.dumps(totals, separators=(",", ":")))


def read_manifest(folder: Path) -> EntryManifest:
    if links := [path for path in (folder, *folder.iterdir()) if path.is_symlink()]:
        raise InputError(f"{links[0]} is a link, which could lead anywhere", "Add the entry again.")
    for name in (MANIFEST, SCORES, STATISTICS):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing", "Add the entry again with `kbrr leaderboard add`.")
    manifest = validated(EntryManifest, read_versioned(folder / MANIFEST, FORMAT), str(folder / MANIFEST))
    if folder_name(manifest.system) != folder.name:
        raise InputError(f"{folder} holds the system {manifest.system!r}", f"Name it {folder_name(manifest.system)}.")
    return manifest


def read_entry(folder: Path, responses: Sequence[Response] = ()) -> Contender:
    """The entry as it claims to be. Only verification recomputes it."""
    manifest = read_manifest(folder)
    contender = read_scores(folder, manifest.system_with(responses))
    return replace(contender, outputs=manifest.address or folder / OUTPUTS)


def read_scores(folder: Path, system: System) -> Contender:
    scores = validated(_Scores, read_versioned(folder / SCORES, FORMAT), str(folder / SCORES))
    with _naming_damage(folder / STATISTICS):
        saved = json.loads(read_text(folder / STATISTICS))
        totals = {metric: np.array(rows, float) for metric, rows in saved.items()}
        if scores.format == 1:  # It counted neither silences nor examples.
            totals = {metric: np.pad(rows, [(0, 0), (0, 2)]) for metric, rows in totals.items()}
            for rows in totals.values():
                rows[:, EXAMPLES] = 1
    with _naming_damage(folder / REPLIES):
        replies = _JUDGED_REPLIES.validate_json(read_text(folder / REPLIES)) if scores.format > 1 else []
    return Contender(system, scores.metrics, totals, scores.responses, replies)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({first_line(error)})", "Add the entry again.") from error


def read_outputs(folder: Path, examples: Sequence[Example], whole_split: Sequence[Example]) -> list[Response]:
    manifest = read_manifest(folder)
    path = folder / OUTPUTS if manifest.address is None else fetch_published(manifest.address, manifest.outputs_sha256)
    if not path.is_file() or file_sha256(path) != manifest.outputs_sha256:
        raise InputError(f"{path} is missing or does not have the manifest's SHA-256", "Add the entry again.")
    return responses_in(path, manifest.system, manifest.seeds, examples, whole_split)


def responses_in(
    path: Path, system: str, seeds: Sequence[int], examples: Sequence[Example], whole_split: Sequence[Example]
) -> list[Response]:
    if known := published_responses(file_sha256(path), system, examples):
        return known
    systems = list(pipeline.responses_in(path, system, examples, whole_split).values())
    if len(systems) > 1 or sorted({response.seed for response in systems[0]}) != list(seeds):
        raise InputError(f"{path} holds other systems or seeds than the entry names", "Give an entry one whole file.")
    return systems[0]


def _write_gzip(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
