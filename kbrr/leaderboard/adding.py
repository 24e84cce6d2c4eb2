"""Adds a run's systems to their task's board."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.data.corpora import load_split
from kbrr.data.downloads import fetch_published, published_address
from kbrr.errors import InputError, unknown_name
from kbrr.leaderboard import entries
from kbrr.leaderboard.boards import BOARD_FILE, Board, installed_task, read_board
from kbrr.leaderboard.published_runs import RAGTRUTH_QA, ragtruth_run
from kbrr.leaderboard.references import write_reference_rows
from kbrr.leaderboard.scoring import scored_on
from kbrr.leaderboard.writing import drafting, holding
from kbrr.metrics.overall import with_overall
from kbrr.records import Example
from kbrr.runs.exporting import outputs_text
from kbrr.runs.folder import read_run
from kbrr.runs.run import Run, Setting, System
from kbrr.storage import write_json


def add_run(
    root: Path,
    run_folder: Path,
    only: Sequence[str] = (),
    name: str | None = None,
    description: str | None = None,
    address: str | None = None,
    replace_existing: bool = False,
    neural_sample: int | None = None,
) -> list[Path]:
    """The first run of a task makes its board, and pins its examples and metrics."""
    run = ragtruth_run() if str(run_folder) == RAGTRUTH_QA and not run_folder.exists() else read_run(run_folder)
    task = installed_task(run.setting.task)
    folder = root / task.name
    with holding(folder):
        is_new = not (folder / BOARD_FILE).exists()
        if neural_sample and not is_new:
            raise InputError(f"The board of {task.name} is made already", "Change its sample with `rescore`.")
        board = _board_of(run, neural_sample) if is_new else read_board(folder)
        examples = board.examples()
        pinned = board.pinned(run.examples, str(run_folder))
        if Setting.of(pinned, "").examples_fingerprint != board.setting.examples_fingerprint:
            raise InputError(f"{run_folder} has other texts than the board of {task.name}", "Use the board's split.")
        systems = _chosen(run, set(board.example_ids), only, name, description, is_single=bool(address))
        addresses = {name: address or published_address(system.record.file_sha256) for name, system in systems.items()}
        whole_split = load_split(task, board.setting.split)
        for name, system in systems.items():
            if published := addresses[name]:
                _require_published(name, system, published, examples, whole_split)
            _require_free(folder / entries.folder_name(name), name, replace_existing)
            if not replace_existing:
                _require_same_outputs(folder / entries.folder_name(name), system, examples, whole_split)
        contenders = scored_on(board, examples, systems, run.folders)
        with drafting(folder) as draft:
            for name, contender in contenders.items():
                entries.write_entry(draft / entries.folder_name(name), name, contender, addresses[name])
            if is_new:
                write_reference_rows(draft, board, examples, run.folders)
                write_json(draft / BOARD_FILE, board.model_dump(mode="json"))
    return [folder / entries.folder_name(name) for name in systems]


def _board_of(run: Run, neural_sample: int | None) -> Board:
    has_contexts, ids = any(example.context for example in run.examples), [example.id for example in run.examples]
    if own_file := [name for name in run.metrics if ".py:" in name]:
        raise InputError(f"Others could not recompute {own_file[0]}", "Install it as a plugin, or score without it.")
    metrics = with_overall(run.metrics, run.examples, run.setting.language)
    return Board(
        setting=run.setting, metrics=metrics, has_contexts=has_contexts, example_ids=ids, neural_sample=neural_sample
    )


def _chosen(
    run: Run, ids: set[str], only: Sequence[str], new_name: str | None, description: str | None, is_single: bool
) -> dict[str, System]:
    ranked = {name: system for name, system in run.systems.items() if not system.record.reference}
    for name in only:
        if name not in ranked:
            raise unknown_name("system", name, ranked)
    names = list(only or ranked)
    if not names:
        raise InputError("This run has only reference rows, which a board rebuilds itself", "Run a system first.")
    if len(names) > 1 and (new_name or is_single):
        raise InputError("--name and --address are for one system", "Choose it with --system.")
    if len({entries.folder_name(name) for name in names}) < len(names):
        raise InputError("Two of these systems would share a folder", "Add them one by one, with --system and --name.")
    changes = {"missing": "empty"} | ({"description": description} if description else {})
    return {
        new_name or name: replace(
            ranked[name],
            record=ranked[name].record.model_copy(update=changes),
            responses=[response for response in ranked[name].responses if response.id in ids],
        )
        for name in names
    }


def _require_published(
    name: str, system: System, address: str, examples: Sequence[Example], whole_split: Sequence[Example]
) -> None:
    if system.record.file_sha256 is None:
        raise InputError(f"{name} was not scored from one file", "Score the published file itself with `kbrr score`.")
    path = fetch_published(address, system.record.file_sha256)
    found = entries.responses_in(path, name, system.record.seeds, examples, whole_split)
    if outputs_text(found) != outputs_text(system.responses):
        raise InputError(f"Read with default settings, {address} gives other responses than {name} has", "Add a copy.")


def _require_free(folder: Path, name: str, may_replace: bool) -> None:
    """Two names can share a folder, and `--replace` is only for the entry of the same name."""
    if not folder.exists():
        return
    try:
        holder = entries.read_manifest(folder).system
    except (InputError, OSError):
        if may_replace and folder.is_dir():
            return  # A damaged entry is mended by adding it again.
        raise InputError(f"{folder} is in the way", "Choose another --name, or pass --replace.") from None
    if holder != name:
        raise InputError(f"{folder} holds the entry {holder!r}", "Choose another --name.")


def _require_same_outputs(
    folder: Path, system: System, examples: Sequence[Example], whole_split: Sequence[Example]
) -> None:
    if folder.exists():
        saved = entries.read_outputs(folder, examples, whole_split)
        if outputs_text(saved) != outputs_text(system.responses):
            raise InputError(f"{folder} holds other outputs", "Choose another --name, or pass --replace.")
