"""A run's replies beside what they answer, for a person to read and use."""

from typing import Any

from kbrr.data.hotel.exports import TITLE_SEPARATOR
from kbrr.errors import InputError
from kbrr.runs.run import Run
from kbrr.text.cleaning import reply_in

_ABOUT_SCORING = ("masking", "similarity")


def draft_rows(run: Run, with_reference_rows: bool) -> list[dict[str, Any]]:
    """A row per example, and a column per system and seed."""
    systems = {
        name: system for name, system in run.systems.items() if with_reference_rows or not system.record.reference
    }
    if not systems:
        raise InputError("This run has only reference rows", "Name one with --system, or run a system first.")
    rows = {}
    for example in run.examples:
        fields = {name: value for name, value in example.fields.items() if name not in _ABOUT_SCORING}
        asked = {
            "review" if "hotel" in fields else "context": "\n".join(example.context).replace(TITLE_SEPARATOR, "\n")
        }
        rows[example.id] = {"id": example.id, "group": example.group, **fields, **asked}
    taken = {name for row in rows.values() for name in row}
    for name, system in systems.items():
        for seed in system.record.seeds:
            column = f"{name} (seed {seed})" if len(system.record.seeds) > 1 or name in taken else name
            texts = {response.id: reply_in(response.text) for response in system.responses if response.seed == seed}
            for identifier, row in rows.items():
                row[column] = texts.get(identifier, "")
    return list(rows.values())
