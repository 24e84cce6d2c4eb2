"""Standings, from a board or from a user's own run folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis.standings import Contender, Standings, contenders_of, default_ranking, standings_of
from kbrr.data.corpora import load_split
from kbrr.errors import InputError
from kbrr.leaderboard.boards import Board, entry_folders, read_board
from kbrr.leaderboard.entries import read_entry, read_outputs
from kbrr.metrics.names import bind
from kbrr.progress import note
from kbrr.records import Example
from kbrr.runs.attention import read_attention
from kbrr.runs.external import task_run
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Run
from kbrr.runs.scoring import Scorer
from kbrr.specs import registry
from kbrr.specs.loading import load_task


def board_standings(folder: Path, ranked_by: Sequence[str] = (), with_responses: bool = False) -> Standings:
    board, examples = read_board(folder), []
    try:
        examples = board.examples()
    except InputError as error:
        note(f"{folder.name}: showing no reference rows or replies. {error}")
    whole_split = load_split(board.task(), board.setting.split) if examples and with_responses else ()
    entries = [
        read_entry(entry, read_outputs(entry, examples, whole_split) if whole_split else ())
        for entry in entry_folders(folder)
    ]
    if not entries:
        raise InputError(f"{folder} has no entries", "Add one with `kbrr leaderboard add RUN_DIR`.")
    contenders = {entry.system.own_name: entry for entry in entries}
    if stray := [name for name, entry in contenders.items() if list(entry.estimates) != board.metrics]:
        raise InputError(f"The entry {stray[0]!r} has other metrics than its board", "Run `kbrr leaderboard verify`.")
    contenders |= _reference_rows(board, examples, contenders) if examples else {}
    names = ranked_by or default_ranking(_preferred(board.setting.task), contenders)
    metrics = [bind(name, examples, board.setting.language) for name in names]
    return standings_of(board.setting, contenders, metrics, examples)


def run_standings(folders: Sequence[Path]) -> list[Standings]:
    """One table for each set of runs that can be compared. As on a board, missing replies count as empty."""
    comparable: dict[str, list[Run]] = {}
    for run in map(read_run, folders):
        comparable.setdefault(str(run.setting.evaluation()), []).append(run)
    standings = []
    for run in map(merge, comparable.values()):
        if not run.metrics:
            raise InputError("These runs have no metric in common", "Score them with the same metrics.")
        systems = {
            name: replace(system, record=system.record.model_copy(update={"missing": "empty"}))
            for name, system in run.systems.items()
        }
        scored = Scorer(run.setting, run.examples, run.metrics).score(replace(run, systems=systems))
        contenders = contenders_of(scored)
        metrics = [scored.metrics[name] for name in default_ranking(_preferred(run.setting.task), contenders)]
        attention = read_attention(run.folders[0]) if len(run.folders) == 1 else {}
        standings.append(replace(standings_of(run.setting, contenders, metrics, run.examples), attention=attention))
    return standings


def _preferred(task: str | None) -> Sequence[str]:
    return load_task(task).ranked_by if task and task in registry.spec_files("task") else ()


def _reference_rows(board: Board, examples: Sequence[Example], taken: Mapping[str, Contender]) -> dict[str, Contender]:
    run = task_run(
        board.task(), board.setting.split, examples, {name: each.system for name, each in taken.items()}, board.metrics
    )
    rows = {name: system for name, system in run.systems.items() if name not in taken}
    return contenders_of(
        Scorer(board.setting, examples, board.metrics).score_with_shared_cache(replace(run, systems=rows))
    )
