"""The table of `kbrr power`."""

from collections.abc import Mapping
from typing import Any

from kbrr.errors import quantity
from kbrr.report.table import Cell, Document, Line, Table

_STEADY_GROUPS = 20


def plan_document(plan: Mapping[str, Any]) -> Document:
    lines = [
        Line(
            (found["system"], found["baseline"]),
            [Cell(f"{found['examples']:,}"), Cell(f"{found['groups']:,}"), Cell(_size(found["smallest_difference"]))],
        )
        for found in plan["comparisons"]
    ]
    size = f"{quantity(plan['examples'], 'example')} in {quantity(plan['groups'], 'group')}"
    title = f"{size} find a difference of {_size(plan['delta'])} in {plan['metric']} {plan['power']:.0%} of the time"
    if plan["delta"] is None:
        title = f"{size} are too few to find any difference in {plan['metric']}"
    notes = [
        f"The test is kbrr's own, at p < {plan['alpha']:.3g} before Holm's correction. New groups are taken to be "
        "like the pilot's, and more examples of the same groups help less."
    ]
    if plan["pilot"]["groups"] < _STEADY_GROUPS:
        notes.append(f"With {plan['pilot']['groups']} groups in the pilot, the need could be half or twice this.")
    columns = ["examples", "groups", "smallest difference in the pilot"]
    return Document([Table(title, ("system", "baseline"), columns, lines)], notes)


def _size(difference: float | None) -> str:
    return "none" if difference is None else f"{difference:.3g}"
