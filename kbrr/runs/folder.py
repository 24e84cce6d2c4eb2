"""The run folder: a manifest, the examples, and a log to which responses are only ever added."""

import io
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonlines

from kbrr.errors import InputError
from kbrr.progress import note
from kbrr.records import Example, Response
from kbrr.runs.run import Run, Setting, System, SystemRecord
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.storage import differences, exclusive, fingerprint, read_versioned, replacing, write_json

FORMAT = 1
_MANIFEST, _EXAMPLES, _RESPONSES = "run.json", "examples.jsonl", "responses.jsonl"

Signatures = Mapping[str, Mapping[str, Any]]


class Manifest(Spec):
    format: int = FORMAT
    setting: Setting
    systems: dict[str, SystemRecord] = {}
    metrics: list[str] = []


class RunFolder:
    """A folder that this process holds for writing."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.responses = _read_responses(path)

    def record(self, systems: Mapping[str, SystemRecord], metrics: Sequence[str] = ()) -> None:
        """Add systems and metrics. A seed that was finished stays so."""
        saved = self.manifest.systems
        records = {
            name: record.model_copy(update={"seeds": sorted({*record.seeds, *saved.get(name, record).seeds})})
            for name, record in systems.items()
        }
        metrics = list(dict.fromkeys([*self.manifest.metrics, *metrics]))
        self.manifest = self.manifest.model_copy(update={"systems": saved | records, "metrics": metrics})
        write_json(self.path / _MANIFEST, self.manifest.model_dump(mode="json"))

    def is_answered(self, system: str, example_id: str, seed: int) -> bool:
        response = self.responses.get((system, example_id, seed))
        return response is not None and response.status != "failed"

    @contextmanager
    def saving(self) -> Iterator[Callable[[Response], None]]:
        path = self.path / _RESPONSES
        with path.open("ab") as file, jsonlines.Writer(file, flush=True) as writer:
            file.truncate(len(_whole_lines(path)))

            def save(response: Response) -> None:
                key = response.system, response.id, response.seed
                if self.is_answered(*key) or self.responses.get(key) == response:
                    return
                row = {"system": key[0], "id": key[1], "seed": key[2], "response": response.text}
                details = {"details": dict(response.details)} if response.details else {}
                writer.write(row | {"status": response.status} | details)
                self.responses[key] = response

            yield save
            os.fsync(file.fileno())

    def run(self, examples: Sequence[Example], records: Mapping[str, SystemRecord], metrics: Sequence[str]) -> Run:
        return Run(self.manifest.setting, examples, _systems(records, self.responses), metrics, [self.path])


@contextmanager
def open_folder(path: Path, setting: Setting, examples: Sequence[Example], wanted: Signatures) -> Iterator[RunFolder]:
    is_new = not path.exists() or (path.is_dir() and all(map(_is_scaffolding, path.iterdir())))
    if not (is_new or (path / _MANIFEST).exists()):
        raise InputError(f"{path} exists and is not a run folder", "Choose a new or empty folder with --out.")
    with exclusive(path):
        manifest = _read_manifest(path) if (path / _MANIFEST).exists() else Manifest(setting=setting)
        if conflicts := _conflicts(manifest, setting, wanted):
            raise InputError(
                f"{path} holds a run with other settings: {'; '.join(conflicts[:3])}",
                "Choose another folder with --out, or leave --out out.",
            )
        folder = RunFolder(path, manifest)
        folder.record({})
        with replacing(path / _EXAMPLES) as draft, jsonlines.open(draft, "w") as writer:
            writer.write_all({name: getattr(each, name) for name in Example.__slots__} for each in examples)
        yield folder


def default_path(stem: str, setting: Setting, wanted: Signatures) -> Path:
    """The same command finds its folder again. One whose systems have changed gets the next number."""
    name = f"{stem}-{fingerprint(setting.model_dump())[:8]}"
    paths = (Path("runs", name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(
        path
        for path in paths
        if not (path / _MANIFEST).exists() or not _conflicts(_read_manifest(path), setting, wanted)
    )


def read_run(path: Path) -> Run:
    """The finished systems and seeds of a folder."""
    if not (path / _MANIFEST).is_file():
        raise InputError(
            f"{path} is not a run folder: it has no {_MANIFEST}",
            "Name a folder that `kbrr bench run` or `kbrr score` wrote.",
        )
    manifest = _read_manifest(path)
    finished = {name: record for name, record in manifest.systems.items() if record.seeds}
    if not finished or not manifest.metrics:
        raise InputError(f"The run in {path} is unfinished", "Repeat the command that started it.")
    if unfinished := [name for name in manifest.systems if name not in finished]:
        note(f"{path}: leaving out {', '.join(unfinished)}, which did not finish.")
    examples = _read_log(path / _EXAMPLES, _example)
    if Setting.of(examples, "").examples_fingerprint != manifest.setting.examples_fingerprint:
        raise InputError(f"{path / _EXAMPLES} has been changed", "Repeat the command that made the run.")
    return Run(manifest.setting, examples, _systems(finished, _read_responses(path)), manifest.metrics, [path])


def _is_scaffolding(path: Path) -> bool:
    return path.name.startswith((".lock", ".draft-"))


def _conflicts(manifest: Manifest, setting: Setting, wanted: Signatures) -> list[str]:
    found = differences(manifest.setting.model_dump(), setting.model_dump())
    for name in [name for name in wanted if name in manifest.systems]:
        found += differences(manifest.systems[name].signature, wanted[name], f"{name}: ")
    return found


def _read_manifest(path: Path) -> Manifest:
    return validated(Manifest, read_versioned(path / _MANIFEST, FORMAT), str(path / _MANIFEST))


def _systems(records: Mapping[str, SystemRecord], responses: Mapping[Any, Response]) -> dict[str, System]:
    own: dict[str, list[Response]] = {name: [] for name in records}
    for response in responses.values():
        if response.system in records and response.seed in records[response.system].seeds:
            own[response.system].append(response)
    return {name: System(record, own[name], name) for name, record in records.items()}


def _example(row: dict[str, Any]) -> Example:
    return Example(
        row["id"], row["group"], tuple(row["context"]), row["knowledge"], tuple(row["references"]), row["fields"]
    )


def _response(row: dict[str, Any]) -> Response:
    return Response(row["system"], row["id"], row["seed"], row["response"], row["status"], row.get("details", {}))


def _read_responses(path: Path) -> dict[tuple[str, str, int], Response]:
    """A later line replaces an earlier one, which only happens to a failure."""
    return {(each.system, each.id, each.seed): each for each in _read_log(path / _RESPONSES, _response)}


def _whole_lines(path: Path) -> bytes:
    """A last line with no ending is what a kill or a full disk left behind."""
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def _read_log(path: Path, build: Callable[[dict[str, Any]], Any]) -> list[Any]:
    records: list[Any] = []
    try:
        for row in jsonlines.Reader(io.BytesIO(_whole_lines(path))).iter(type=dict):
            records.append(build(row))
    except (jsonlines.InvalidLineError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, line {len(records) + 1}: this line is damaged",
            "Delete that line and repeat the command that made the run.",
        ) from error
    return records
