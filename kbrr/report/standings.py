"""Standings as a table and as JSON."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

from kbrr.analysis.standings import Standings
from kbrr.errors import quantity
from kbrr.metrics.names import is_neural
from kbrr.metrics.overall import LANGUAGES
from kbrr.report.table import Cell, Document, Line, Table, covers_less, number, percent, score_cell


def title_of(standings: Standings) -> str:
    setting = standings.setting
    return f"{setting.task} ({setting.split})" if setting.task else "Your replies"


def rank_text(ranks: tuple[int, int] | None) -> str:
    if ranks is None:
        return ""
    best, worst = ranks
    return str(best) if best == worst else f"{best}–{worst}"


def standings_notes(standings: Standings) -> list[str]:
    notes = [
        "A rank range holds every place that the paired tests leave open, at p < 0.05 after Holm's correction "
        "over all pairs.",
        "± is the 95% interval, over groups. Reference rows are not ranked.",
    ]
    contenders = standings.contenders
    if standings.ranks and standings.setting.language not in LANGUAGES:
        notes.append(f"Ranked by {next(iter(standings.ranks))}, as overall knows only English.")
    if standings.neural_sample:
        sampled = ", ".join(filter(is_neural, standings.metrics))
        notes.append(f"Scored on a fixed sample of {quantity(standings.neural_sample, 'example')}: {sampled}.")
    if cut := [
        f"{name} {contender.counts['cut']:,.0f} of {contender.counts['answered']:,.0f}"
        for name, contender in contenders.items()
        if contender.counts["cut"]
    ]:
        notes.append(f"Cut at the length limit: {', '.join(cut)}.")
    for is_skipped, fate in ((False, "count as empty"), (True, "are left out of the scores")):
        if lacking := [
            f"{name} {contender.counts['missing']:,.0f}"
            for name, contender in contenders.items()
            if contender.counts["missing"] and (contender.system.record.missing == "skip") == is_skipped
        ]:
            notes.append(f"Missing replies {fate}: {', '.join(lacking)}.")
    for metric in standings.ranks:
        counts = {
            name: contender.estimates[metric].silent for name, contender in contenders.items() if contender.is_ranked
        }
        if silent := [f"{name} {count:,}" for name, count in counts.items() if count]:
            notes.append(
                f"In the ranks by {metric}, replies that are missing, empty, evasive or without a value count as "
                f"the worst: {', '.join(silent)}."
            )
    for metric in standings.metrics:
        estimates = {name: contender.estimates[metric] for name, contender in contenders.items()}
        partial = [
            name for name, estimate in estimates.items() if estimate.n and covers_less(estimate, estimates.values())
        ]
        if shares := [f"{name} {percent(estimates[name].coverage or 0)}" for name in partial]:
            notes.append(f"‡ {metric} has a value for only some replies: {', '.join(shares)}.")
    if baselines := list(dict.fromkeys(mark.baseline for mark in standings.length_marks)):
        notes.append(f"† The difference from {' or '.join(baselines)} goes with a difference in the replies' length.")
    if outdated := [name for name, contender in contenders.items() if contender.is_outdated]:
        notes.append(f"Scored by an earlier definition, and not ranked: {', '.join(outdated)}.")
    return notes


class ScoreCell(NamedTuple):
    column: str
    metric: str | None
    """None for a median."""
    cell: Cell


def marked_cells(standings: Standings) -> dict[str, list[ScoreCell]]:
    """Each system's row."""
    with_length = {(mark.system, mark.metric) for mark in standings.length_marks}
    rows: dict[str, list[ScoreCell]] = {name: [] for name in standings.contenders}
    for metric in standings.metrics:
        estimates = {name: contender.estimates[metric] for name, contender in standings.contenders.items()}
        has_medians = any(estimate.median is not None for estimate in estimates.values())
        for name, estimate in estimates.items():
            cell = score_cell(estimate, estimates.values())
            if (name, metric) in with_length:
                cell = replace(cell, marks=f"†{cell.marks}")
            rows[name].append(ScoreCell(metric, metric, cell))
            if has_medians:
                rows[name].append(ScoreCell(f"{metric} median", None, Cell(number(estimate.median))))
    return rows


def standings_document(standings: Standings) -> Document:
    lines: list[Line] = []
    rows = marked_cells(standings)
    for name, contender in standings.contenders.items():
        cells = [Cell(rank_text(ranks.get(name))) for ranks in standings.ranks.values()]
        cells += [scored.cell for scored in rows[name]]
        starts = bool(lines) and lines[-1].is_unranked == contender.is_ranked
        lines.append(Line((name,), cells, not contender.is_ranked, starts))
    columns = [f"rank by {metric}" for metric in standings.ranks] + [
        scored.column for scored in next(iter(rows.values()))
    ]
    title = f"{title_of(standings)}: {quantity(standings.setting.examples, 'example')}"
    return Document([Table(title, ("system",), columns, lines)], standings_notes(standings))


def standings_dict(standings: Standings) -> dict[str, Any]:
    contenders = standings.contenders
    return {
        "systems": {
            name: {metric: asdict(estimate) for metric, estimate in contender.estimates.items()}
            for name, contender in contenders.items()
        },
        "comparisons": [asdict(difference) for difference in standings.differences],
        "ranks": standings.ranks,
        "reference_rows": [name for name, contender in contenders.items() if contender.system.record.reference],
        "outdated": [name for name, contender in contenders.items() if contender.is_outdated],
        "responses": {name: contender.counts for name, contender in contenders.items()},
        "setting": standings.setting.model_dump(mode="json"),
    }
