"""Finds entries whose scores have an earlier definition, and computes them again from their outputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kbrr.analysis.standings import Contender, contenders_of
from kbrr.data.corpora import load_split
from kbrr.leaderboard import entries
from kbrr.leaderboard.boards import BOARD_FILE, FORMAT, Board, entry_folders, read_board
from kbrr.leaderboard.writing import drafting, holding
from kbrr.metrics.names import factory_of, parse
from kbrr.records import Example
from kbrr.runs.run import Run, System
from kbrr.runs.scoring import Scorer
from kbrr.specs.identity import code_identity, identity_in, identity_text
from kbrr.storage import write_json


def is_outdated(folder: Path, entry: Contender) -> bool:
    """Told from the versions in its signatures, so that no model is needed."""
    if entries.read_manifest(folder).format < FORMAT:
        return True
    return any(
        identity_in(estimate.signature) != identity_in(_current_code(name))
        for name, estimate in entry.estimates.items()
    )


def rescored(board: Board, examples: Sequence[Example], folders: Sequence[Path]) -> dict[Path, Contender]:
    whole_split = load_split(board.task(), board.setting.split)
    systems = {
        str(folder): entries.read_manifest(folder).system_with(entries.read_outputs(folder, examples, whole_split))
        for folder in folders
    }
    return {Path(name): contender for name, contender in scored_on(board, examples, systems).items()}


def scored_on(board: Board, examples: Sequence[Example], systems: Mapping[str, System]) -> dict[str, Contender]:
    run = Run(board.setting, examples, systems, board.metrics)
    return contenders_of(Scorer(run).score_with_shared_cache(run)) if systems else {}


def rescore(folder: Path) -> list[Path]:
    """Bring every entry of a board to today's format and definitions."""
    with holding(folder):
        board = read_board(folder)
        contenders = rescored(board, board.examples(), entry_folders(folder))
        with drafting(folder) as draft:
            for entry, contender in contenders.items():
                address = entries.read_manifest(entry).address
                entries.write_entry(draft / entry.name, contender.system.own_name, contender, address)
            write_json(draft / BOARD_FILE, board.model_dump(mode="json") | {"format": FORMAT})
    return list(contenders)


def _current_code(name: str) -> str:
    return identity_text(code_identity(factory_of(parse(name).family)))
