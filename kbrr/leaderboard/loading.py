"""Standings, from a board or from a user's own run folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis.length_marks import length_marks
from kbrr.analysis.rules import Rule, rule_of
from kbrr.analysis.standings import Contender, Standings, contenders_of, default_ranking, standings_of
from kbrr.data.corpora import load_split
from kbrr.errors import InputError, quantity, unknown_name
from kbrr.leaderboard.boards import Board, board_folders, entry_folders, read_board
from kbrr.leaderboard.entries import read_entry, read_outputs
from kbrr.leaderboard.references import reference_rows
from kbrr.leaderboard.rescoring import is_outdated, rescored
from kbrr.metrics.names import parse
from kbrr.metrics.overall import OVERALL, with_overall
from kbrr.progress import note
from kbrr.records import Example
from kbrr.runs.attention import read_attention
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import Scorer
from kbrr.specs import registry
from kbrr.specs.loading import load_task


def board_standings(folder: Path, ranked_by: Sequence[str] = (), with_responses: bool = False) -> Standings:
    board, examples = read_board(folder), []
    try:
        examples = board.examples()
    except InputError as error:
        note(f"{folder.name}: showing no reference rows or replies. {error}")
    entries = _entries(folder, board, examples if with_responses else ())
    if not ranked_by or not set(ranked_by) <= set(board.metrics):
        board = board.with_overall(examples)
    contenders = {entry.system.own_name: entry for entry in _up_to_date(entries, board, examples)}
    contenders |= reference_rows(folder, board, examples, contenders) if examples else {}
    for name in ranked_by:
        if name not in board.metrics:
            raise unknown_name("metric of this board", name, board.metrics)
    rules = {name: rule_of(name, board.setting.language) for name in board.metrics}
    standings = _standings(board.setting, contenders, rules, ranked_by, examples)
    return replace(standings, neural_sample=board.neural_sample, is_board=True)


def all_board_standings(root: Path, ranked_by: Sequence[str]) -> list[Standings]:
    """With their responses. A board that lacks a metric of `ranked_by` keeps its own ranking."""
    offered = {folder: [*read_board(folder).metrics, OVERALL] for folder in board_folders(root)}
    known = list(dict.fromkeys(name for names in offered.values() for name in names))
    for name in set(ranked_by) - set(known):
        raise unknown_name("metric of these boards", name, known)
    return [
        board_standings(folder, [name for name in ranked_by if name in names], with_responses=True)
        for folder, names in offered.items()
    ]


def board_run(folder: Path) -> Run:
    board = read_board(folder)
    examples = board.examples()
    systems = {entry.system.own_name: entry.system for entry in _entries(folder, board, examples).values()}
    return Run(board.setting, examples, systems, board.metrics)


def _entries(folder: Path, board: Board, examples: Sequence[Example]) -> dict[Path, Contender]:
    """With their responses to these examples."""
    whole_split = load_split(board.task(), board.setting.split) if examples else ()
    entries = {
        entry: read_entry(entry, read_outputs(entry, examples, whole_split) if examples else ())
        for entry in entry_folders(folder)
    }
    if not entries:
        raise InputError(f"{folder} has no entries", "Add one with `kbrr leaderboard add RUN_DIR`.")
    if stray := [entry for entry, contender in entries.items() if list(contender.estimates) != board.metrics]:
        raise InputError(f"The entry {stray[0]} has other metrics than its board", "Run `kbrr leaderboard verify`.")
    return entries


def _up_to_date(entries: Mapping[Path, Contender], board: Board, examples: Sequence[Example]) -> list[Contender]:
    """Scores of an earlier definition are computed again. Without the data, they are never ranked among newer ones."""
    outdated = [
        folder
        for folder, entry in entries.items()
        if is_outdated(folder, entry) or list(entry.estimates) != board.metrics
    ]
    if not outdated:
        return list(entries.values())
    news = f"{board.setting.task}: the saved scores of {quantity(len(outdated), 'system')} have an earlier definition"
    if examples:
        note(f"{news}, so they are computed again. `kbrr leaderboard rescore` saves the result.")
        fresh = rescored(board, examples, outdated)
        return [replace(fresh.get(folder, entry), outputs=entry.outputs) for folder, entry in entries.items()]
    note(f"{news}. With the data, `kbrr leaderboard rescore` brings them up to date.")
    definitions = {
        (folder in outdated, *(estimate.signature for estimate in entry.estimates.values()))
        for folder, entry in entries.items()
    }
    is_mixed = len(definitions) > 1
    return [replace(entry, is_outdated=is_mixed and folder in outdated) for folder, entry in entries.items()]


def run_standings(folders: Sequence[Path], ranked_by: Sequence[str] = ()) -> list[Standings]:
    """One table for each set of runs that can be compared."""
    comparable: dict[str, list[Run]] = {}
    for run in map(read_run, folders):
        comparable.setdefault(str(run.setting.evaluation()), []).append(run)
    return [_standings_of_run(merge(runs), ranked_by) for runs in comparable.values()]


def _standings_of_run(run: Run, ranked_by: Sequence[str]) -> Standings:
    """A metric that the folders lack is computed, and saved in the shared cache."""
    for name in set(ranked_by) - set(run.metrics):
        parse(name)
    metrics = list(dict.fromkeys([*ranked_by, *run.metrics]))
    if not ranked_by or OVERALL in ranked_by:
        metrics = with_overall(metrics, run.examples, run.setting.language)
    if not metrics:
        raise InputError("These runs have no metric in common", "Score them with the same metrics.")
    attention = read_attention(run.folders[0]) if len(run.folders) == 1 else {}
    run = replace(run, metrics=metrics)
    scored = Scorer(run).score_with_shared_cache(run)
    contenders = contenders_of(scored)
    rules = {name: Rule.of(scored.metrics[name]) for name in scored.run.metrics}
    return replace(_standings(run.setting, contenders, rules, ranked_by, run.examples), attention=attention)


def _standings(
    setting: Setting,
    contenders: Mapping[str, Contender],
    rules: Mapping[str, Rule],
    ranked_by: Sequence[str],
    examples: Sequence[Example],
) -> Standings:
    standings = standings_of(setting, contenders, rules, ranked_by or _default_ranking(setting, contenders))
    return replace(standings, examples=examples, length_marks=list(length_marks(standings.contenders, rules, examples)))


def _default_ranking(setting: Setting, contenders: Mapping[str, Contender]) -> list[str]:
    is_installed = setting.task in registry.spec_files("task")
    return default_ranking([OVERALL, *(load_task(str(setting.task)).ranked_by if is_installed else ())], contenders)
