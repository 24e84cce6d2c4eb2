"""The errors that kbrr explains to its users."""

import difflib
from collections.abc import Collection, Iterable

_NAMED_IN_MESSAGES = 5


class KbrrError(Exception):
    """A failure whose message gives the cause and the remedy."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"


class InputError(KbrrError, ValueError):
    """Something that the user gave, or has yet to give, is at fault."""

    exit_code = 2


def first_few(items: Iterable[object]) -> str:
    listed = [repr(item)[:80] for item in items]
    rest = len(listed) - _NAMED_IN_MESSAGES
    return ", ".join(listed[:_NAMED_IN_MESSAGES]) + (f" and {rest:,} more" if rest > 0 else "")


def quantity(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if count == 1 else "s")


def first_line(error: BaseException) -> str:
    """What a library's error says, short enough for a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]


def unknown_name(kind: str, name: str, known: Collection[str]) -> InputError:
    close = difflib.get_close_matches(name, list(known), n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"Unknown {kind} {name!r}", f"{guess}Choose from: {', '.join(known) or '(none)'}.")
