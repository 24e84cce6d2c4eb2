"""A table that any output format can show. Its texts are plain: each format escapes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kbrr.analysis.results import Estimate, star_count


@dataclass(frozen=True)
class Cell:
    text: str
    margin: str = ""
    """Half the width of the 95% interval."""
    stars: str = ""
    marks: str = ""
    """Footnote signs: † for a gain that goes with length, ‡ for a score on only some of the responses."""
    is_best: bool = False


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
    if p is None:
        return "n/a"
    return "<0.0001" if p < 0.00005 else f"{p:.4f}"


def stars(p: float | None) -> str:
    return "*" * star_count(p)


def with_margin(value: float | None, high: float | None, sign: str = "", digits: int = 1) -> Cell:
    margin = "" if value is None or high is None else number(high - value, digits=digits)
    return Cell(number(value, sign, digits), margin)


def score_cell(estimate: Estimate, rivals: Iterable[Estimate]) -> Cell:
    """Marked where it rests on fewer of the responses than another system's score does."""
    cell = with_margin(estimate.value, estimate.high)
    return replace(cell, marks="‡") if covers_less(estimate, rivals) and estimate.value is not None else cell


def covers_less(estimate: Estimate, rivals: Iterable[Estimate]) -> bool:
    return estimate.coverage is not None and any(estimate.coverage < (rival.coverage or 0) for rival in rivals)


def percent(share: float) -> str:
    """Only the whole is 100%."""
    return "100%" if share == 1 else f"{min(100 * share, 99.9):.1f}%"
