"""Tables for `kbrr audit --cheats`."""

from collections.abc import Mapping
from typing import Any

from kbrr.errors import quantity
from kbrr.report.table import Cell, Document, Line, Table, number


def cheats_document(result: Mapping[str, Any]) -> Document:
    metrics = result["metrics"]
    best = [Cell(number(found["systems"].get(found["best"]))) for found in metrics.values()]
    lines = [Line(("best real system",), best)]
    for name in result["cheats"]:
        cells = [_cell(found["cheats"][name], len(found["systems"])) for found in metrics.values()]
        lines.append(Line((name,), cells, starts_section=len(lines) == 1))
    title = f"Cheats on {result['source']}: {quantity(result['examples'], 'example')}"
    notes = [
        "!! The cheat ranks above every real system. ! It ranks above some. A silence ranks as the worst reply.",
        *(f"{name} is won by: {', '.join(found['won_by']) or 'no cheat'}." for name, found in metrics.items()),
        f"The real replies in the cheats are those of {result['made_from']}.",
    ]
    return Document([Table(title, ("system",), list(metrics), lines)], notes)


def cheat_rows(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "metric": metric,
            "cheat": name,
            **result["cheats"][name],
            "value": cheat["value"],
            "real_systems_beaten": len(cheat["beats"]),
            "wins": name in found["won_by"],
        }
        for metric, found in result["metrics"].items()
        for name, cheat in found["cheats"].items()
    ]


def _cell(cheat: Mapping[str, Any], real_systems: int) -> Cell:
    if not cheat["beats"]:
        return Cell(number(cheat["value"]))
    return Cell(number(cheat["value"]), marks=" !!" if len(cheat["beats"]) == real_systems else " !")
