"""Gathers what the template of a board shows."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import regex

from kbrr.analysis.standings import Contender, Standings
from kbrr.report.attention import attention_figure
from kbrr.report.site import downloads, explaining
from kbrr.report.site.board_data import figures_of
from kbrr.report.site.embedding import embedded_json
from kbrr.report.standings import marked_cells, rank_text, standings_notes

Publish = Callable[[str, bytes], str]
"""Makes a file available under a name, and gives its address."""


@dataclass(frozen=True)
class BoardPage:
    folder: str
    title: str
    standings: Standings

    @property
    def short_title(self) -> str:
        return self.standings.setting.task or self.title

    @property
    def description(self) -> str:
        return explaining.task_description(self.standings)

    @property
    def lead(self) -> str:
        for metric, ranking in self.standings.rankings.items():
            return explaining.lead_sentence(self.standings, metric, ranking)
        return "None of these metrics can rank the systems."


def view_of(board: BoardPage, publish: Publish) -> dict[str, Any]:
    standings = board.standings
    ranks = next(iter(standings.ranks.values()), {})
    rows = [
        {
            "name": name,
            "contender": contender,
            "rank": rank_text(ranks.get(name)),
            "cells": cells,
            "description": explaining.system_description(contender),
            "settings": explaining.system_settings(contender),
            "outputs": _outputs(f"{number}-{name}", contender, publish),
        }
        for number, ((name, contender), cells) in enumerate(
            zip(standings.contenders.items(), marked_cells(standings).values(), strict=True), start=1
        )
    ]
    tables = {"table.csv": downloads.csv_of(standings), "table.md": downloads.markdown_of(board.title, [standings])}
    return {
        "board": board,
        "standings": standings,
        "rows": rows,
        "metrics": {metric: explaining.metric_text(standings, metric) for metric in standings.metrics},
        "notes": standings_notes(standings),
        "figures": embedded_json(figures_of(standings)),
        "tables": {name: downloads.data_address(name, content) for name, content in tables.items()},
        "texts": {},
        "attention": _attention_image(standings),
    }


def _outputs(name: str, contender: Contender, publish: Publish) -> dict[str, str] | None:
    if isinstance(contender.outputs, str):
        return {"address": contender.outputs, "file": ""}
    content, file = downloads.outputs_of(contender), f"{safe_name(name)}.jsonl.gz"
    return None if content is None else {"address": publish(f"outputs/{file}", content), "file": file}


def safe_name(text: str) -> str:
    return regex.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:80]


def _attention_image(standings: Standings) -> str | None:
    if not standings.attention:
        return None
    attention_figure(standings.attention).savefig(image := io.BytesIO(), format="png")
    return downloads.data_address("attention.png", image.getvalue())
