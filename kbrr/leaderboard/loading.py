"""Standings, from a board or from a user's own run folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis.standings import Contender, Standings, contenders_of, default_ranking, standings_of
from kbrr.data.corpora import load_split
from kbrr.errors import InputError, quantity
from kbrr.leaderboard.boards import Board, entry_folders, read_board
from kbrr.leaderboard.entries import read_entry, read_outputs
from kbrr.leaderboard.rescoring import is_outdated, rescored, scored_on
from kbrr.metrics.binding import bind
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
    entries = {
        entry: read_entry(entry, read_outputs(entry, examples, whole_split) if whole_split else ())
        for entry in entry_folders(folder)
    }
    if not entries:
        raise InputError(f"{folder} has no entries", "Add one with `kbrr leaderboard add RUN_DIR`.")
    if stray := [entry for entry, own in entries.items() if list(own.estimates) != board.metrics]:
        raise InputError(f"The entry {stray[0]} has other metrics than its board", "Run `kbrr leaderboard verify`.")
    contenders = {entry.system.own_name: entry for entry in _up_to_date(entries, board, examples)}
    contenders |= _reference_rows(board, examples, contenders) if examples else {}
    names = ranked_by or default_ranking(_preferred(board.setting.task), contenders)
    metrics = [bind(name, examples, board.setting.language, board.setting.scoring) for name in names]
    return standings_of(board.setting, contenders, metrics, examples)


def _up_to_date(entries: Mapping[Path, Contender], board: Board, examples: Sequence[Example]) -> list[Contender]:
    """Scores of an earlier definition are computed again. Without the data, they are never ranked among newer ones."""
    outdated = [folder for folder, entry in entries.items() if is_outdated(folder, entry)]
    if not outdated:
        return list(entries.values())
    news = f"{board.setting.task}: the saved scores of {quantity(len(outdated), 'system')} have an earlier definition"
    if examples:
        note(f"{news}, so they are computed again. `kbrr leaderboard rescore` saves the result.")
        return list({**entries, **rescored(board, examples, outdated)}.values())
    note(f"{news}. With the data, `kbrr leaderboard rescore` brings them up to date.")
    definitions = {
        (folder in outdated, *(estimate.signature for estimate in entry.estimates.values()))
        for folder, entry in entries.items()
    }
    is_mixed = len(definitions) > 1
    return [replace(entry, is_outdated=is_mixed and folder in outdated) for folder, entry in entries.items()]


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
        scored = Scorer(run).score(replace(run, systems=systems))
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
    return scored_on(board, examples, rows)
