"""Standings as a table and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from kbrr.analysis.standings import Contender, Standings
from kbrr.errors import quantity
from kbrr.report.table import Cell, Document, Line, Table, covers_less, number, percent, score_cell


def title_of(standings: Standings) -> str:
    setting = standings.setting
    return f"{setting.task} ({setting.split})" if setting.task else "External responses"


def rank_text(ranks: tuple[int, int] | None) -> str:
    return "" if ranks is None else str(ranks[0]) if ranks[0] == ranks[1] else f"{ranks[0]}–{ranks[1]}"


def standings_notes(standings: Standings) -> list[str]:
    notes = [
        "A rank range holds every place that the paired tests leave open, at p < 0.05 after Holm's correction "
        "over all pairs.",
        "± is the 95% interval, over groups. Reference rows are not ranked.",
    ]
    contenders = standings.contenders
    if lacking := [
        f"{name} {each.counts['missing']:,.0f}" for name, each in contenders.items() if each.counts["missing"]
    ]:
        notes.append(f"Missing replies count as empty: {', '.join(lacking)}.")
    for metric in standings.ranks:
        counts = {name: each.estimates[metric].silent for name, each in contenders.items() if each.is_ranked}
        if silent := [f"{name} {count:,}" for name, count in counts.items() if count]:
            notes.append(
                f"In the ranks by {metric}, replies that are missing, empty, evasive or without a value count as "
                f"the worst: {', '.join(silent)}."
            )
    for metric in standings.metrics:
        estimates = {name: each.estimates[metric] for name, each in contenders.items()}
        partial = [name for name, each in estimates.items() if each.n and covers_less(each, estimates.values())]
        if shares := [f"{name} {percent(estimates[name].coverage or 0)}" for name in partial]:
            notes.append(f"‡ {metric} has a value for only some replies: {', '.join(shares)}.")
    if outdated := [name for name, each in contenders.items() if each.is_outdated]:
        notes.append(f"Scored by an earlier definition, and not ranked: {', '.join(outdated)}.")
    return notes


def score_cells(standings: Standings, contender: Contender) -> Iterator[tuple[str, Cell, float | None]]:
    """Each column's name, cell and value."""
    for metric in standings.metrics:
        estimate = contender.estimates[metric]
        rivals = [each.estimates[metric] for each in standings.contenders.values()]
        yield metric, score_cell(estimate, rivals), estimate.value
        if any(each.median is not None for each in rivals):
            yield f"{metric} median", Cell(number(estimate.median)), estimate.median


def score_columns(standings: Standings) -> list[str]:
    return [name for name, *_ in score_cells(standings, next(iter(standings.contenders.values())))]


def standings_document(standings: Standings) -> Document:
    lines: list[Line] = []
    for name, contender in standings.contenders.items():
        cells = [Cell(rank_text(ranks.get(name))) for ranks in standings.ranks.values()]
        cells += [cell for _, cell, _ in score_cells(standings, contender)]
        starts = bool(lines) and lines[-1].is_unranked == contender.is_ranked
        lines.append(Line((name,), cells, not contender.is_ranked, starts))
    columns = [*(f"rank by {metric}" for metric in standings.ranks), *score_columns(standings)]
    title = f"{title_of(standings)}: {quantity(standings.setting.examples, 'example')}"
    return Document([Table(title, ("system",), columns, lines)], standings_notes(standings))


def standings_dict(standings: Standings) -> dict[str, Any]:
    contenders = standings.contenders
    return {
        "systems": {
            name: {metric: asdict(own) for metric, own in each.estimates.items()} for name, each in contenders.items()
        },
        "comparisons": [asdict(each) for each in standings.differences],
        "ranks": standings.ranks,
        "reference_rows": [name for name, each in contenders.items() if each.system.record.reference],
        "outdated": [name for name, each in contenders.items() if each.is_outdated],
        "responses": {name: each.counts for name, each in contenders.items()},
        "setting": standings.setting.model_dump(mode="json"),
    }
