"""Shows checked responses in a terminal or as a page, the worst first."""

from typing import TYPE_CHECKING

from markupsafe import Markup
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from kbrr.progress import printable
from kbrr.report import markup, terminal
from kbrr.report.table import Cell, Document, Line, Table, number

if TYPE_CHECKING:
    from kbrr.report.check_report import Checked, CheckReport

_STYLES = {
    "supported": "green",
    "contradicted": "bold red",
    "unsupported": "bold dark_orange",
    "personal": "blue",
    "unchecked": "magenta",
    "abstention": "italic cyan",
}
_SCORES = ("fully_supported_k", "faithfulness_k")
_COUNTS = ("contradicted", "unsupported", "personal", "abstaining", "no claim", "missing", "unchecked")


def print_report(report: "CheckReport", most: int, console: Console) -> None:
    for checked in report.worst_first()[:most]:
        _print_response(checked, console)
    document = _summary(report)
    if len(report.responses) > most:
        document.notes.append(
            f"These were the {most:,} worst of {len(report.responses):,}. --show or --html gives more."
        )
    terminal.print_document(document, console)


def page(report: "CheckReport") -> str:
    summary = Markup(markup.to_html(_summary(report)))
    return markup.render("check.html", responses=report.worst_first(), summary=summary, marks=_STYLES, heading=heading)


def heading(checked: "Checked") -> str:
    seed = f", seed {checked.seed}" if checked.seed else ""
    return f"{checked.system}, {checked.id}{seed}: fully supported {number(checked.fully_supported, digits=0)}"


def _print_response(checked: "Checked", console: Console) -> None:
    def show(text: Text, indent: int) -> None:
        console.print(Padding(text, (0, 0, 0, indent), expand=False), highlight=False)

    show(Text(printable(heading(checked)), "bold"), 0)
    for question in checked.example.context[-1:]:
        show(Text(f"> {_one_line(question)}", "dim"), 0)
    show(Text.assemble(*((printable(text), _STYLES.get(mark, "")) for text, mark in checked.stretches())), 0)
    for claim in sorted(checked.claims, key=lambda claim: claim.support):
        verdict = (f"{claim.verdict} {claim.support:.2f}", _STYLES[claim.verdict])
        show(Text.assemble(verdict, f"  {_one_line(claim.text)}"), 2)
        if claim.verdict != "supported" and claim.explanation:
            show(Text(_one_line(claim.explanation)), 4)
        for evidence in claim.evidence:
            show(Text(_one_line(f"[{evidence.passage}] {evidence.text}"), "dim"), 4)
    console.print()


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _summary(report: "CheckReport") -> Document:
    counts = [
        name for name in _COUNTS if name in _COUNTS[:2] or any(figures[name] for figures in report.systems.values())
    ]
    lines = [
        Line(
            (name,),
            [
                *(Cell(number(figures[score])) for score in _SCORES),
                *(Cell(f"{figures[count]:,}") for count in ("responses", *counts)),
            ],
        )
        for name, figures in report.systems.items()
    ]
    notes = [
        "The counts are of responses. The scores are of those that claim something. For intervals, use `kbrr score`.",
        f"Checker: {report.signature}",
    ]
    return Document([Table("Claims by system", ("system",), [*_SCORES, "responses", *counts], lines)], notes)
