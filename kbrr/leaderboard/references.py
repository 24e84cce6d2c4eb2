"""A board's reference rows: their scores are saved with it, and their texts are rebuilt from the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis.standings import Contender
from kbrr.leaderboard import entries
from kbrr.leaderboard.boards import REFERENCE_ROWS, Board
from kbrr.leaderboard.scoring import reference_systems, scored_on
from kbrr.records import Example


def write_reference_rows(
    folder: Path, board: Board, examples: Sequence[Example], saved_in: Sequence[Path] = ()
) -> None:
    (folder / REFERENCE_ROWS).mkdir()
    for name, contender in scored_on(board, examples, reference_systems(board, examples, {}), saved_in).items():
        row = folder / REFERENCE_ROWS / entries.folder_name(name)
        row.mkdir()
        entries.write_scores(row, contender)


def saved_reference_rows(folder: Path, board: Board, examples: Sequence[Example]) -> dict[Path, Contender]:
    """Nothing, unless all are saved."""
    systems = reference_systems(board, examples, {})
    rows = {folder / REFERENCE_ROWS / entries.folder_name(name): system for name, system in systems.items()}
    if not all(map(Path.is_dir, rows)):
        return {}
    return {row: entries.read_scores(row, system) for row, system in rows.items()}


def reference_rows(
    folder: Path, board: Board, examples: Sequence[Example], taken: Mapping[str, Contender]
) -> dict[str, Contender]:
    """Scored afresh only if they are not saved, or not as the entries were."""
    rows = {row.system.own_name: row for row in saved_reference_rows(folder, board, examples).values()}
    entry = next(iter(taken.values()))
    if not rows or any(_signatures(row) != _signatures(entry) for row in rows.values()):
        rows = scored_on(board, examples, reference_systems(board, examples, {}))
    named = {f"{name} (reference)" if name in taken else name: row for name, row in rows.items()}
    return {name: replace(row, system=replace(row.system, own_name=name)) for name, row in named.items()}


def _signatures(contender: Contender) -> list[str]:
    return [estimate.signature for estimate in contender.estimates.values()]
