"""The life of a run folder, for generated and external responses alike: choose, fill, score."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kbrr.errors import InputError
from kbrr.progress import note
from kbrr.runs.folder import RunFolder
from kbrr.runs.manifest import MANIFEST, RunManifest, read_manifest
from kbrr.runs.run import Run, SystemRecord, is_same_example
from kbrr.runs.scoring import ScoredRun, Scorer
from kbrr.runs.workers import Workers
from kbrr.storage import differences, exclusive, fingerprint

RUNS = Path("runs")


@dataclass(frozen=True)
class Plan:
    run: Run
    """Its systems need not have their responses yet."""
    fill: Callable[[RunFolder], None]
    """Saves what the folder lacks, and marks each system as finished."""
    out: Path | None
    implied: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Signatures that other systems must have, if the folder holds them."""

    @property
    def records(self) -> dict[str, SystemRecord]:
        return {name: system.record for name, system in self.run.systems.items()}


@contextmanager
def carried_out(plan: Plan, workers: Workers | None) -> Iterator[ScoredRun]:
    """Yield the scored run, while its folder is still held."""
    run = plan.run
    scorer = Scorer(run, workers)
    path = plan.out or _default_path(plan)
    _require_run_folder(path)
    with exclusive(path):
        folder = RunFolder(path, run.setting)
        if conflicts := _conflicts(folder, plan):
            raise InputError(
                f"{path} holds a run with other settings: {'; '.join(conflicts[:3])}",
                "Choose another folder with --out, or leave --out out.",
            )
        note(f"Run folder: {path}")
        folder.begin(run.setting, run.examples, plan.records)
        plan.fill(folder)
        scored = scorer.score(replace(run, systems=folder.systems(plan.records), folders=[path]), save_to=path)
        folder.record_metrics({name: scored.metrics[name].record for name in scored.run.metrics})
        yield scored


def _require_run_folder(path: Path) -> None:
    is_new = not path.exists() or (path.is_dir() and all(map(_is_scaffolding, path.iterdir())))
    if not (is_new or (path / MANIFEST).exists()):
        raise InputError(f"{path} exists and is not a run folder", "Choose a new or empty folder with --out.")


def _is_scaffolding(path: Path) -> bool:
    return path.name.startswith((".lock", ".draft-"))


def _default_path(plan: Plan) -> Path:
    """The same command finds its folder again. One whose systems have changed gets the next number."""
    setting = plan.run.setting
    stem = f"{setting.task}-{setting.split}" if setting.task else "scored"
    name = f"{stem}-{fingerprint(setting.model_dump())[:8]}"
    paths = (RUNS / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(path for path in paths if not (path / MANIFEST).exists() or _fits(path, plan))


def _fits(path: Path, plan: Plan) -> bool:
    if _other_systems(read_manifest(path), plan):
        return False
    return plan.run.setting.task is None or not _conflicts(RunFolder(path), plan)


def _conflicts(folder: RunFolder, plan: Plan) -> list[str]:
    return _other_examples(folder, plan) + _other_systems(folder.manifest, plan)


def _other_systems(manifest: RunManifest, plan: Plan) -> list[str]:
    wanted = {**plan.implied, **{name: record.signature for name, record in plan.records.items()}}
    shared = [name for name in wanted if name in manifest.systems]
    return [
        change for name in shared for change in differences(manifest.systems[name].signature, wanted[name], f"{name}: ")
    ]


def _other_examples(folder: RunFolder, plan: Plan) -> list[str]:
    """A task's folder may grow to a larger sample. A file's other columns may change, as nothing was made from them."""
    saved, wanted = folder.manifest.setting, plan.run.setting
    found = differences(saved.model_dump(), wanted.model_dump())
    if wanted.task is None:
        return found
    examples = {example.id: example for example in plan.run.examples}
    changed = [
        key
        for key, saved in folder.examples.items()
        if key not in examples or not is_same_example(saved, examples[key])
    ]
    if not found:
        return [f"the example {changed[0]!r} has other fields there"] if changed else []
    sample = {"examples", "examples_fingerprint"}
    if changed or not folder.examples or saved.model_dump(exclude=sample) != wanted.model_dump(exclude=sample):
        return found
    return [
        f"{name} has finished seeds there that this command would not bring to {wanted.examples:,} examples"
        for name, record in folder.manifest.systems.items()
        if not set(record.seeds) <= set(plan.records[name].seeds if name in plan.records else ())
    ]
