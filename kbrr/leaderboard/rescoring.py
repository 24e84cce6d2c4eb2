"""Finds entries whose scores have an earlier definition, and computes them again from their outputs."""

from collections.abc import Sequence
from pathlib import Path

from kbrr.analysis.standings import Contender
from kbrr.data.corpora import load_split
from kbrr.leaderboard import entries
from kbrr.leaderboard.boards import BOARD_FILE, FORMAT, Board, entry_folders, read_board
from kbrr.leaderboard.references import write_reference_rows
from kbrr.leaderboard.scoring import scored_on
from kbrr.leaderboard.writing import drafting, holding
from kbrr.metrics.names import factory_of, parse
from kbrr.records import Example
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


def rescore(folder: Path, neural_sample: int | None = None) -> list[Path]:
    """Bring every entry of a board to today's format and definitions, with `overall` if it lacks that."""
    with holding(folder):
        board = read_board(folder)
        examples = board.examples()
        changes = {"format": FORMAT, "neural_sample": neural_sample or board.neural_sample}
        board = board.with_overall(examples).model_copy(update=changes)
        contenders = rescored(board, examples, entry_folders(folder))
        with drafting(folder) as draft:
            for entry, contender in contenders.items():
                address = entries.read_manifest(entry).address
                entries.write_entry(draft / entry.name, contender.system.own_name, contender, address)
            write_reference_rows(draft, board, examples)
            write_json(draft / BOARD_FILE, board.model_dump(mode="json"))
    return list(contenders)


def _current_code(name: str) -> str:
    return identity_text(code_identity(factory_of(parse(name).family)))
