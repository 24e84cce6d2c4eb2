"""Lays findings out as tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from kbrr.analysis.findings import Findings
from kbrr.analysis.results import Comparison, Difference
from kbrr.errors import quantity
from kbrr.report.notes import notes_on
from kbrr.report.table import Cell, Document, Line, Table, number, probability, score_cell, stars, with_margin

Depth = Literal["scores", "differences", "details"]


def document_of(findings: Findings, depth: Depth) -> Document:
    tables = [_scores(findings, _title(findings), {"": findings.overall})]
    if findings.overall.differences and depth == "differences":
        tables.append(_differences(findings))
    if depth == "details":
        tables += _details(findings)
    for field, slices in findings.breakdowns.items():
        tables.append(_scores(findings, f"By {field}", slices, field))
    tables += _extremes(findings)
    return Document(tables, notes_on(findings, with_signatures=depth == "details"))


def _title(findings: Findings) -> str:
    setting, systems = findings.scored.run.setting, findings.scored.systems.values()
    groups = len({example.group for example in findings.scored.examples})
    seeds = max(len(system.system.record.seeds) for system in systems)
    size = f"{quantity(setting.examples, 'example')} in {quantity(groups, 'group')}"
    size += f", {seeds} seeds" if seeds > 1 else ""
    return f"{setting.task} ({setting.split}): {size}" if setting.task else size


def _marked(cell: Cell, difference: Difference | None) -> Cell:
    if difference is None:
        return cell
    return replace(
        cell, stars=stars(difference.p_adjusted), marks=("†" if difference.at_equal_length else "") + cell.marks
    )


def _scores(findings: Findings, title: str, slices: Mapping[str, Comparison], field: str = "") -> Table:
    scored = findings.scored
    metrics = list(next(iter(next(iter(slices.values())).estimates.values())))
    with_median = [name for name in metrics if scored.metrics[name].record.shows_median]
    lines: list[Line] = []
    for label, comparison in slices.items():
        for place, (system, estimates) in enumerate(comparison.estimates.items()):
            cells = [Cell(f"{max(counted.n for counted in estimates.values()):,}")] if field else []
            for name, estimate in estimates.items():
                cell = score_cell(estimate, [rival[name] for rival in comparison.estimates.values()])
                cell = replace(cell, is_best=not field and system in findings.leaders.get(name, ()))
                cells.append(_marked(cell, comparison.difference(system, name)))
                if name in with_median:
                    cells.append(Cell(number(estimate.median)))
            is_unranked = scored.systems[system].system.record.reference
            starts = bool(lines) and (place == 0 if field else is_unranked != lines[-1].is_unranked)
            lines.append(Line((label, system) if field else (system,), cells, is_unranked, starts))
    columns = ["n"] if field else []
    for name in metrics:
        columns += [name, f"{name} median"] if name in with_median else [name]
    return Table(title, (field, "system") if field else ("system",), columns, lines)


def _differences(findings: Findings) -> Table:
    cells: dict[tuple[str, str], list[Cell]] = {}
    for difference in findings.overall.differences:
        cells.setdefault((difference.system, difference.baseline), []).append(
            _marked(with_margin(difference.delta, difference.high, "+"), difference)
        )
    baselines = {baseline for _, baseline in cells}
    metrics = list(findings.scored.run.metrics)
    if len(baselines) == 1:
        lines = [Line((system,), row) for (system, _), row in cells.items()]
        return Table(f"Difference from {baselines.pop()}", ("system",), metrics, lines)
    return Table("Differences", ("system", "baseline"), metrics, [Line(pair, row) for pair, row in cells.items()])


def _details(findings: Findings) -> Iterator[Table]:
    columns = ["score", "seed sd", "difference", "p", "adjusted p", "Wilcoxon p", "t-test p", "Cohen's d"]
    for metric in findings.scored.run.metrics:
        lines = []
        for system, estimates in findings.overall.estimates.items():
            estimate, found = estimates[metric], findings.overall.difference(system, metric)
            cells = [with_margin(estimate.value, estimate.high, digits=2), Cell(number(estimate.seed_sd, digits=2))]
            if found is not None:
                cells.append(_marked(with_margin(found.delta, found.high, "+", 2), found))
                cells += [Cell(probability(p)) for p in (found.p, found.p_adjusted, found.wilcoxon_p, found.ttest_p)]
                cells.append(Cell(number(found.cohens_d, "+", 2)))
            is_unranked = findings.scored.systems[system].system.record.reference
            lines.append(Line((system,), cells + [Cell("")] * (len(columns) - len(cells)), is_unranked))
        yield Table(metric, ("system",), columns, lines)


def _extremes(findings: Findings) -> Iterator[Table]:
    for system, baseline, metric in dict.fromkeys((e.system, e.baseline, e.metric) for e in findings.extremes):
        lines: list[Line] = []
        for extreme in findings.extremes:
            if extreme.system == system:
                lines += [
                    Line(
                        ("example",),
                        [Cell(f"{extreme.id} ({metric} {extreme.delta:+.1f})")],
                        starts_section=bool(lines),
                    ),
                    Line(("knowledge",), [Cell(extreme.knowledge)]),
                    Line((system,), [Cell(extreme.response)]),
                    Line((baseline,), [Cell(extreme.baseline_response)]),
                ]
        yield Table(f"Where {system} and {baseline} differ most", ("",), ["text"], lines, is_prose=True)
