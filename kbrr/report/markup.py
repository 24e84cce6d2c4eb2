"""Writes a document as Markdown, LaTeX or HTML, in which users' text stays text."""

import functools
import re
import string
from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup, escape

from kbrr.errors import InputError
from kbrr.progress import printable
from kbrr.report.table import Document

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
}
_LATEX_BRACKETS = {
    **{"block_start_string": "<%", "block_end_string": "%>", "variable_start_string": "<<"},
    **{"variable_end_string": ">>", "comment_start_string": "<#", "comment_end_string": "#>"},
}
_MARKDOWN = {character: f"\\{character}" for character in "\\`*[]|~$#"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word is no emphasis, and metric names are easier to read without a backslash.
_LOOSE_UNDERSCORE = re.compile(
    f"(?<![^\\s{re.escape(string.punctuation)}])_|_(?![^\\s{re.escape(string.punctuation)}])"
)


class _Label(str):
    """A checked name for `\\ref`, in which an underscore must stay as it is."""


def latex_text(value: Any) -> str:
    if isinstance(value, _Label):
        return value
    return _one_line(value).translate(str.maketrans(_LATEX))


def markdown_text(value: Any) -> str:
    return _LOOSE_UNDERSCORE.sub(r"\\_", _one_line(value).translate(str.maketrans(_MARKDOWN)))


def html_text(value: Any) -> str:
    return value if isinstance(value, Markup) else escape(printable(str(value)))


def to_markdown(document: Document) -> str:
    return render("document.md", document=document)


def to_latex(document: Document, caption: str | None = None, label: str | None = None) -> str:
    require_label(label)
    return render(
        "document.tex", document=document, caption=caption and caption.rstrip("."), label=label and _Label(label)
    )


def require_label(label: str | None) -> None:
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
        raise InputError(f"{label!r} cannot be a LaTeX label", "Use letters, digits and : . _ - as in tab:results.")


def to_html(document: Document) -> str:
    return render("document.html", document=document)


def render(template: str, **context: Any) -> str:
    return _environment(template.rpartition(".")[2]).get_template(template).render(context)


def _one_line(value: Any) -> str:
    return " ".join(printable(str(value)).split())


@functools.cache
def _environment(suffix: str) -> jinja2.Environment:
    """Every value that a template prints is escaped, so none can be forgotten."""
    escapers: dict[str, Callable[[Any], str]] = {"md": markdown_text, "tex": latex_text, "html": html_text}
    # LaTeX is full of braces and percent signs.
    brackets: dict[str, Any] = _LATEX_BRACKETS if suffix == "tex" else {}
    return jinja2.Environment(
        **brackets,
        loader=jinja2.PackageLoader("kbrr.report"),
        finalize=escapers[suffix],
        autoescape=suffix == "html",
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
