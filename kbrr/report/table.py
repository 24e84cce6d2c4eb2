"""A table that any output format can show. Its texts are plain: each format escapes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Cell:
    text: str
    margin: str = ""
    """Half the width of the 95% interval."""
    stars: str = ""
    is_length_effect: bool = False


@dataclass(frozen=True)
class Line:
    labels: tuple[str, ...]
    cells: list[Cell]
    is_unranked: bool = False
    starts_section: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    label_names: tuple[str, ...]
    columns: list[str]
    lines: list[Line]
    is_prose: bool = False


@dataclass(frozen=True)
class Document:
    tables: list[Table]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Appendix:
    """A part of a report beside its scores. `key` names it in the JSON, and names its plot's file."""

    key: str
    data: Any
    document: Document
    figure: Callable[[], Any] | None = None


def number(value: float | None, sign: str = "", digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:{sign}z.{digits}f}"


def probability(p: float | None) -> str:
    return "n/a" if p is None else "<0.0001" if p < 0.00005 else f"{p:.4f}"


def stars(p: float | None) -> str:
    return "" if p is None else "*" * sum(p < level for level in (0.05, 0.01, 0.001))


def with_margin(value: float | None, high: float | None, sign: str = "", digits: int = 1) -> Cell:
    margin = "" if value is None or high is None else number(high - value, digits=digits)
    return Cell(number(value, sign, digits), margin)
