"""Gathers the examples that stand-alone files, or line-aligned ones, carry themselves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kbrr.data.example_files import example_of, example_parts
from kbrr.data.outputs.formats import Output, Source
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few
from kbrr.records import Example


def numbered(source: Source) -> Source:
    """Give rows that have no id their place, from 1, among those of their system and seed."""
    if all(output.id is not None for output in source.outputs):
        return source
    if any(output.id is not None for output in source.outputs):
        lacking = next(output for output in source.outputs if output.id is None)
        raise InputError(f"{lacking.where}: there is no id, though other rows have one", "Add it.")
    seen: Counter[tuple[str | None, int]] = Counter()
    outputs = []
    for output in source.outputs:
        seen[output.system, output.seed] += 1
        outputs.append(replace(output, id=str(seen[output.system, output.seed])))
    return replace(source, outputs=outputs)


def embedded_examples(sources: Sequence[Source]) -> list[Example]:
    """Rows with one id must agree on what they say of their example."""
    parts: dict[str, dict[str, tuple[Any, str]]] = {}
    others: dict[str, dict[str, Any]] = {}
    for source in sources:
        if source.label_rows is not None:
            raise InputError(f"{source.name} is a DSTC label file", "Score it with --task dstc11.")
        _require_throughout(source.outputs, "knowledge")
        for output in source.outputs:
            identifier = str(output.id)
            for name, value in output.parts.items():
                first, where = parts.setdefault(identifier, {}).setdefault(name, (value, output.where))
                if _ordered(first) != _ordered(value):
                    raise InputError(
                        f"{output.where}: the id {identifier!r} has another {name} than at {where}",
                        "Give different examples different ids, and one example the same texts everywhere.",
                    )
            known = others.setdefault(identifier, {})
            # A column that differs between responses, such as latency, says nothing of the example.
            known |= {name: value if known.get(name, value) == value else None for name, value in output.others.items()}
    if not any(own.keys() & {"knowledge", "reference"} for own in parts.values()):
        raise InputError(
            f"{sources[0].name} has no knowledge or reference to score against",
            "Add a `knowledge` column or name it with --field, or give --task, --examples or --knowledge.",
        )
    if unknown := [identifier for identifier in others if identifier not in parts]:
        raise InputError(f"No row gives the knowledge for the ids {first_few(unknown)}", "Add it, or remove them.")
    named_groups = {own["group"][0] for own in parts.values() if "group" in own}
    for identifier in named_groups & parts.keys():
        # An example with no group is its own, even where another group is named like its id.
        parts[identifier].setdefault("group", (f"{identifier} (no group)", ""))
    return [
        example_of(identifier, {name: value for name, (value, _) in parts[identifier].items()}, others[identifier])
        for identifier in others
    ]


def aligned_examples(columns: Mapping[str, Sequence[Row]]) -> list[Example]:
    """From lists of equal length, named as the columns of a stand-alone file are."""
    lengths = {name: len(rows) for name, rows in columns.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The aligned texts differ in number: {counts}", "Give each one entry per example.")
    examples = []
    for number, rows in enumerate(zip(*columns.values(), strict=True), start=1):
        values = {name: row.content for name, row in zip(columns, rows, strict=True)}
        others = {name: value for name, value in values.items() if name[-1].isdigit()}
        examples.append(example_of(str(number), example_parts(rows[0], values, others), {}))
    return examples


def _ordered(part: Any) -> Any:
    return list(part.values()) if isinstance(part, dict) else part


def _require_throughout(outputs: Sequence[Output], part: str) -> None:
    lacking = [output for output in outputs if part not in output.parts]
    if 0 < len(lacking) < len(outputs):
        raise InputError(
            f"{lacking[0].where}: there is no {part}, though other rows have it",
            'Add it. Write "" if this example has none.',
        )
