"""Reads the lists and objects that Python, JSON, NumPy, pandas and `datasets` write into a cell."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from kbrr.data.reading.rows import MAX_NESTING, Row, is_absent

_START = re.compile(
    r"""\s*(?:[\[(]\s*(?:["'\[{(]|[A-Za-z_][\w.]*\(|(?:None|nan|null)\b)|\{\s*["'}]|\[\s*\]|array\(\[)"""
)
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|(?P<number>-?\d++\.?\d*+(?:e[-+]?\d+)?)"""
    r"""|(?P<name><NA>|[A-Za-z_][\w.]*+)|(?P<sign>\.\.\.|\S))""",
    re.DOTALL,
)
_CONSTANTS = {"True": True, "true": True, "False": False, "false": False, "np.True_": True, "np.False_": False}
_NOTHING = ("None", "null", "nan", "NaN", "<NA>", "object")
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "null", "NULL"})

Token = tuple[str, str]


class _ShortenedError(Exception):
    pass


def structured(row: Row, value: Any, start: re.Pattern[str] = _START) -> Any:
    """The list or object that a text spells, or else the value as it is."""
    if not (isinstance(value, str) and start.match(value) and value.rstrip().endswith((")", "]", "}"))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        tokens = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in _TOKEN.finditer(value)][::-1]
    try:
        parsed = _value(tokens, 0)
    except (ValueError, SyntaxError, IndexError, TypeError):
        return value
    except _ShortenedError:
        raise row.fault(
            "a list was shortened with `...` when the file was written", "Write it again from lists, or as Parquet."
        ) from None
    is_only_bracketed = value.lstrip().startswith("(") and "," not in value
    return value if tokens or is_only_bracketed else parsed


def is_not_available(value: Any) -> bool:
    """Missing, as pandas, R and spreadsheets write it."""
    return is_absent(value) or (isinstance(value, str) and value.strip() in _NOT_AVAILABLE)


def texts_in(row: Row, value: Any, name: str) -> tuple[str, ...]:
    """One text or several, as plain strings or chat messages. Blank ones are absent."""
    return tuple(text for item in _items(structured(row, value)) if (text := row.text(item, name).strip()))


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _items(item)
    elif isinstance(value, dict) and ("content" in value or "text" in value):
        yield from _items(value.get("content", value.get("text")))
    elif not is_not_available(value):
        yield value


def _value(tokens: list[Token], depth: int) -> Any:
    """Takes one value off the end of the reversed tokens."""
    kind, text = tokens.pop()
    if depth > MAX_NESTING:
        raise ValueError("nested too deep")
    if kind in ("text", "number"):
        with warnings.catch_warnings(action="ignore"):  # Of an unknown escape, which is kept as it is.
            return ast.literal_eval(text.replace("\n", "\\n").replace("\r", "\\r"))
    if text in _CLOSING:
        listed, named = _contents(tokens, _CLOSING[text], depth)
        return named if text == "{" else listed
    if kind == "name" and tokens and tokens[-1][1] == "(":
        # A wrapper such as array([...], dtype=object), or an object such as Document(page_content='...').
        tokens.pop()
        listed, named = _contents(tokens, ")", depth)
        return listed[0] if listed else named
    if text in _CONSTANTS or text in _NOTHING:
        return _CONSTANTS.get(text)
    raise _ShortenedError if text == "..." else ValueError(text)


def _contents(tokens: list[Token], closing: str, depth: int) -> tuple[list[Any], dict[str, Any]]:
    """NumPy writes no commas between items."""
    listed, named = [], {}
    while tokens[-1] != ("sign", closing):
        if tokens[-1] == ("sign", ","):
            tokens.pop()
        elif tokens[-2:-1] in ([("sign", ":")], [("sign", "=")]):
            name = tokens.pop()[1] if tokens[-1][0] == "name" else _value(tokens, depth + 1)
            tokens.pop()
            named[str(name)] = tokens.pop() if name == "dtype" else _value(tokens, depth + 1)
        else:
            listed.append(_value(tokens, depth + 1))
    tokens.pop()
    return listed, named
