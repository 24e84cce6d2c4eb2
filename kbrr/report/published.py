"""The thesis's own figures, to be shown beside a run. They come from other data, and are never ranked."""

import csv
from collections import defaultdict

from kbrr.analysis.findings import Findings
from kbrr.locations import BENCHMARKS
from kbrr.progress import note
from kbrr.report.table import Cell, Line, Table

SOURCE = "Cho (2023)"
Figures = dict[str, dict[str, dict[str, float]]]
"""By the thesis's task, system and metric."""

_STANDS_FOR = {"topical-chat-open": "topical-chat", "demo": "topical-chat", "hotel-demo": "hotel-od"}
_CHAT = "hotel-chatgpt-10-reviews"


def published_beside(findings: Findings) -> Figures:
    """The figures for the run's tasks and systems."""
    run = findings.scored.run
    wanted = set()
    for system in run.systems.values():
        task = system.origin if system.origin in (run.setting.task or "").split(", ") else run.setting.task or ""
        wanted.add((_STANDS_FOR.get(task, task), system.own_name))
        if task.startswith("hotel"):
            wanted.add((_CHAT, "-".join(system.own_name.split("-")[-2:])))
    figures: Figures = defaultdict(lambda: defaultdict(dict))
    with (BENCHMARKS / "published.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if (row["task"], row["system"]) in wanted:
                figures[row["task"]][row["system"]][row["metric"]] = float(row["value"])
    if not figures:
        note(f"{SOURCE} has no figures for these tasks and systems.")
    return figures


def published_tables(figures: Figures) -> list[Table]:
    tables = []
    for task, systems in figures.items():
        metrics = list(dict.fromkeys(metric for figures in systems.values() for metric in figures))
        lines = [
            Line(
                (system,),
                [Cell(f"{figures[metric]:.1f}" if metric in figures else "") for metric in metrics],
                is_unranked=True,
            )
            for system, figures in systems.items()
        ]
        tables.append(Table(f"Published in {SOURCE} for {task}: other data, not ranked", ("system",), metrics, lines))
    return tables
