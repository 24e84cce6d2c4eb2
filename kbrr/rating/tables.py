"""The tables of `kbrr rate report`."""

from collections.abc import Mapping
from typing import Any

from kbrr.report.audit_tables import agreement_cells, figure_cell
from kbrr.report.table import Cell, Document, Line, Table, number
from kbrr.stats.resampling import MIN_GROUPS


def summary_document(summary: Mapping[str, Any]) -> Document:
    questions, raters, win_rates = summary["questions"], summary["raters"], summary["win_rates"]
    lines = [
        Line((name,), [Cell(f"{found['ratings']:,}"), *agreement_cells(found), Cell(f"{found['units']:,}")])
        for name, found in questions.items()
    ]
    columns = ["ratings", "Krippendorff's alpha", "raw agreement", "rated twice"]
    tables = [Table("Agreement", ("question",), columns, lines)] if lines else []
    lines = [Line((name,), _rater_cells(rater), rater["is_excluded"]) for name, rater in raters.items()]
    tables.append(Table("Raters", ("rater",), ["items", "checks passed", "median seconds"], lines))
    notes = [f"{name} has no alpha: {found['reason']}." for name, found in questions.items() if found["reason"]]
    notes += [f"Agreement on {name} is by word." for name, found in questions.items() if found["unit"] == "word"]
    if win_rates:
        lines = [
            Line((rate["question"], rate["system"], rate["against"]), [figure_cell(rate, 1), Cell(f"{rate['n']:,}")])
            for rate in win_rates
        ]
        tables.append(Table("Win rates", ("question", "system", "against"), ["wins, %", "examples"], lines))
        notes.append(f"A tie is half a win. The 95% interval is over groups, and takes {MIN_GROUPS} of them.")
    if excluded := [name for name, rater in raters.items() if rater["is_excluded"]]:
        notes.append(f"Not counted: {', '.join(excluded)}.")
    failed = [
        name for name, rater in raters.items() if rater["checks_passed"] < rater["checks"] and name not in excluded
    ]
    if failed:
        notes.append(f"Failed a check, and still counted: {', '.join(failed)}. `kbrr rate exclude` leaves a rater out.")
    return Document(tables, notes)


def _rater_cells(rater: Mapping[str, Any]) -> list[Cell]:
    return [
        Cell(f"{rater['items']:,}" + (f" of {rater['assigned']:,}" if rater["assigned"] else "")),
        Cell(f"{rater['checks_passed']} of {rater['checks']}" if rater["checks"] else "n/a"),
        Cell(number(rater["median_seconds"])),
    ]
