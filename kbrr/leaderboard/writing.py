"""Changes a board so that two writers cannot mix, and a failure leaves nothing behind."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from kbrr.storage import fingerprint


@contextmanager
def holding(board: Path) -> Iterator[None]:
    """Waits for any other writer. The lock lies outside the board, which is kept under version control."""
    path = Path(tempfile.gettempdir(), f"kbrr-board-{fingerprint(str(board.resolve()))}.lock")
    with filelock.FileLock(path, mode=0o666):
        yield


@contextmanager
def drafting(board: Path) -> Iterator[Path]:
    """Yield an empty folder. What the block puts there replaces its namesakes on the board: all of it, or none."""
    created = [folder for folder in (board, *board.parents) if not folder.exists()]
    board.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=board) as holder:
            new, old = Path(holder, "new"), Path(holder, "old")
            new.mkdir()
            old.mkdir()
            yield new
            with ExitStack() as undoing:
                # The board's own file comes last, as it is what makes a folder a board.
                for path in sorted(new.iterdir(), key=Path.is_file):
                    if (board / path.name).exists():
                        _move(board / path.name, old / path.name, undoing)
                    _move(path, board / path.name, undoing)
                undoing.pop_all()
    except BaseException:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()
        raise


def _move(source: Path, target: Path, undoing: ExitStack) -> None:
    source.rename(target)
    undoing.callback(target.rename, source)
