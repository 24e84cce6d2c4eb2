"""Notes and progress bars. Both go to stderr, so that stdout holds only results."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

_SECONDS_BETWEEN_LOG_LINES = 30
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_console = Console(stderr=True, highlight=False, soft_wrap=True, markup=False, emoji=False)


def printable(text: str) -> str:
    """Show control characters as escapes, so that no text can move the cursor or reorder a line."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    _console.print(printable(message))


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. A log file gets a line now and then instead."""
    if _console.is_terminal:
        columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
        with Progress(*columns, console=_console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(printable(description)), total=total)
            yield lambda count: bar.advance(task, count)
        return
    done, logged_at = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, logged_at
        done += count
        if time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            logged_at = time.monotonic()
            note(f"{description}: {done:,}" + (f" of {total:,}" if total else ""))

    yield advance
