"""A board: one task's pinned examples and metrics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import PositiveInt

from kbrr.data.corpora import load_split
from kbrr.errors import InputError, first_few, unknown_name
from kbrr.metrics.overall import with_overall
from kbrr.records import Example
from kbrr.runs.run import Setting
from kbrr.specs import registry
from kbrr.specs.loading import load_task, validated
from kbrr.specs.schema import Spec, TaskSpec
from kbrr.storage import differences, read_versioned

FORMAT = 2
BOARD_FILE = "board.json"
REFERENCE_ROWS = "@references"
"""A folder whose name no entry's can have."""


class Board(Spec):
    format: int = FORMAT
    setting: Setting
    metrics: list[str]
    has_contexts: bool
    """DSTC11 scores without its dialogue logs. A board made so is the same for a user who has them."""
    example_ids: list[str]
    neural_sample: PositiveInt | None = None
    """Metrics that need a model are scored on the sample of this size that `--limit` takes from the examples."""

    def with_overall(self, examples: Sequence[Example]) -> "Board":
        return self.model_copy(update={"metrics": with_overall(self.metrics, examples, self.setting.language)})

    def task(self) -> TaskSpec:
        return installed_task(self.setting.task)

    def examples(self) -> list[Example]:
        """The pinned examples, rebuilt from the data and checked to be the ones that were scored."""
        task = self.task()
        examples = self.pinned(load_split(task, self.setting.split), f"The data of {task.name}")
        here = Setting.of_task(task, self.setting.split, examples)
        if changed := differences(self.setting.model_dump(), here.model_dump()):
            raise InputError(
                f"The board of {task.name} was made on other examples than this data gives: {'; '.join(changed)}",
                "Use the data and the kbrr version that made it.",
            )
        return examples

    def pinned(self, examples: Sequence[Example], source: str) -> list[Example]:
        by_id, ids = {example.id: example for example in examples}, self.example_ids
        if lacking := [identifier for identifier in ids if identifier not in by_id]:
            raise InputError(
                f"{source} lacks {len(lacking):,} of the board's {len(ids):,} examples: {first_few(lacking)}",
                f"Run on the board's split, with --limit {len(ids)} or more.",
            )
        return [by_id[key] if self.has_contexts else replace(by_id[key], context=()) for key in ids]


def installed_task(name: str | None) -> TaskSpec:
    """By name only: a board's files never choose what is read or run."""
    if name not in registry.spec_files("task"):
        raise InputError(
            f"A board needs an installed task, and this is {f'on {name!r}' if name else 'a file with its examples'}",
            "Score with --task, or install the task as a plugin. `kbrr leaderboard build RUN_DIR` works on any run.",
        )
    return load_task(str(name))


def read_board(folder: Path) -> Board:
    board = validated(Board, read_versioned(folder / BOARD_FILE, FORMAT), str(folder / BOARD_FILE))
    if board.setting.task != folder.resolve().name:
        raise InputError(f"{folder / BOARD_FILE} is for the task {board.setting.task!r}", "Name its folder so.")
    return board


def board_folders(root: Path, task: str | None = None) -> list[Path]:
    folders = {path.parent.name: path.parent for path in sorted(root.glob(f"*/{BOARD_FILE}"))}
    if not folders:
        raise InputError(f"{root} has no boards", "Add a run with `kbrr leaderboard add RUN_DIR`, or give --root.")
    if task is not None and task not in folders:
        raise unknown_name("board", task, folders)
    return list(folders.values()) if task is None else [folders[task]]


def entry_folders(board: Path) -> list[Path]:
    return sorted(path for path in board.iterdir() if path.is_dir() and not path.name.startswith((".", "@")))
