"""A row of a user's file, which knows where it came from."""

import math
from dataclasses import dataclass
from typing import Any

from kbrr.errors import InputError
from kbrr.records import without_lone_surrogates
from kbrr.text.words import normalised

MAX_NESTING = 50


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    content: Any
    from_table: bool = False

    def fault(self, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.where}: {cause}", remedy)

    def text(self, value: Any, name: str) -> str:
        """A cell or JSON value as text. Spreadsheets and data frames turn "42" into a number."""
        if isinstance(value, str):
            return normalised(without_lone_surrogates(value.rstrip("\0")))
        if is_absent(value):
            return ""
        if isinstance(value, int | float) and not isinstance(value, bool):
            return str(value)
        raise self.fault(
            f"{name} is a {type(value).__name__}, not text",
            f"Give text there, or point to it, as in --field {name}=result.text",
        )

    def identifier(self, value: Any, name: str) -> str:
        """7, 7.0 and "7" are one id."""
        if value is None:
            return ""
        text = self.text(value, name).strip()
        return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal() else text


def is_absent(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))
