"""The `kbrr` command. Commands import what they need when they run, so that `--help` is quick."""

import os
import sys
from typing import Annotated

import typer

from kbrr.cli import audit, bench, check, data, leaderboard, listing, power, rate, score, tag, train
from kbrr.cli.allocator import collect_garbage_rarely, keep_freed_memory
from kbrr.errors import InputError, KbrrError, first_line

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(bench.app, name="bench")
app.command()(score.score)
app.command()(score.compare)
app.command()(check.check)
app.add_typer(data.app, name="data")
app.add_typer(leaderboard.app, name="leaderboard")
app.command()(train.train)
app.command()(tag.tag)
app.command()(audit.audit)
app.command()(power.power)
app.add_typer(rate.app, name="rate")
app.command("list")(listing.list_installed)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kbrr {version('kbrr')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Does this system use its knowledge more than that one, at what cost, and is the difference real?"""


def main() -> None:
    keep_freed_memory()
    collect_garbage_rarely()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except Exception as error:
        if os.environ.get("KBRR_DEBUG"):
            raise
        from kbrr.progress import note

        explained = _explained(error)
        note(f"Error: {explained}")
        sys.exit(explained.exit_code)


def _explained(error: Exception) -> KbrrError:
    if isinstance(error, KbrrError):
        return error
    if isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError | PermissionError):
        return InputError(f"Cannot use {error.filename}: {error.strerror}", "Name another path.")
    if isinstance(error, OSError):
        return KbrrError(first_line(error), "Check the path and the free space, then repeat the command to go on.")
    return KbrrError(f"Unexpected {type(error).__name__}: {first_line(error)}", "Set KBRR_DEBUG=1 to see where.")
