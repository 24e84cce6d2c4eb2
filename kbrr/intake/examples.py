"""The third step: the parts that rows give become examples, each once."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kbrr.data.knowledge import Knowledge
from kbrr.data.reading.files import read_rows
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few
from kbrr.intake.fields import Described, NamedSource
from kbrr.intake.naming import EXAMPLE_FIELDS, Naming
from kbrr.intake.parts import Parts, parts_of
from kbrr.records import Example
from kbrr.specs.schema import TaskSpec
from kbrr.stats.resampling import MIN_GROUPS
from kbrr.storage import fingerprint

SHARED_KNOWLEDGE = "same knowledge "
"""How the name of a group begins that kbrr formed itself."""


@dataclass(frozen=True)
class Gathered:
    examples: Sequence[Example]
    own: Mapping[int, Example] = field(default_factory=dict)
    """By the `id` of an entry's `described`, its example where that differs from the shared one."""
    exported: Mapping[str, Any] | None = None
    summary: str = ""


def load(task: TaskSpec, split: str) -> Sequence[Example]:
    """The corpus loader `file`."""
    if split not in task.corpus.files:
        raise InputError(f"The spec of {task.name} names no file for {split!r}", "Add it under [corpus.files].")
    return from_file(Path(task.corpus.files[split]), {}).examples


def from_file(path: Path, chosen: Mapping[str, str | Sequence[str]]) -> Gathered:
    naming = Naming(("id", *EXAMPLE_FIELDS), chosen)
    ids, rows = [], []
    for row in read_rows(path, naming.is_known):
        values, others = naming.split(row)
        ids.append(row.identifier(next(iter(values.pop("id", {}).values()), None), "id"))
        if not ids[-1]:
            raise naming.missing("id", row)
        rows.append(Described(row, values, others))
    if not rows:
        raise InputError(f"{path} has no examples", "Check that this is the right file.")
    naming.require_choices_met(rows[0].row)
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} repeats the ids {first_few(repeated)}", "Give each example its own id.")
    gathered = _gathered({identifier: [parts] for identifier, parts in zip(ids, parts_of(rows), strict=True)})
    return replace(gathered, summary=naming.summary())


def from_aligned(columns: Mapping[str, Sequence[Row]]) -> Gathered:
    """From lists of equal length. A list is named after its field, and numbered if there are several."""
    lengths = {name: len(rows) for name, rows in columns.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The aligned texts differ in number: {counts}", "Give each one entry per example.")
    described = []
    for rows in zip(*columns.values(), strict=True):
        values: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, row in zip(columns, rows, strict=True):
            values[name.rstrip("0123456789")][name] = row.content
        described.append(Described(rows[0], dict(values)))
    if not described:
        raise InputError("The aligned texts are empty", "Give one entry per example.")
    return _gathered({str(number): [parts] for number, parts in enumerate(parts_of(described), start=1)})


def from_entries(sources: Sequence[NamedSource]) -> Gathered:
    """From rows that carry their own examples. Those with one id must agree on all but the knowledge."""
    described = {id(entry.described): entry for source in sources for entry in source.entries}
    parts = dict(zip(described, parts_of([entry.described for entry in described.values()]), strict=True))
    by_id: dict[str, list[Parts]] = defaultdict(list)
    for key, entry in described.items():
        by_id[str(entry.id)].append(parts[key])
    for source in sources:
        if source.label_rows is not None:
            raise InputError(f"{source.source.label} is a DSTC label file", "Score it with --task dstc11.")
        _require_knowledge_throughout([parts[id(entry.described)] for entry in source.entries])
    _require_something_to_score(by_id, sources[0])
    if not all(source.has_ids for source in sources):
        _require_rows_in_step(by_id)
    gathered = _gathered(by_id)
    shared = {example.id: example for example in gathered.examples}
    as_given = {key: _as_the_row_has_it(shared[str(entry.id)], parts[key]) for key, entry in described.items()}
    return replace(gathered, own={key: example for key, example in as_given.items() if example})


def _gathered(by_id: Mapping[str, Sequence[Parts]]) -> Gathered:
    groups = _groups(by_id)
    examples = []
    for identifier, rows in by_id.items():
        knowledge = next((parts.knowledge for parts in rows if parts.knowledge), Knowledge({}))
        context, references = (_agreed(identifier, rows, name) or () for name in ("context", "reference"))
        example = Example(
            identifier, groups[identifier], context, knowledge.sections, references, _shared(rows), knowledge.passages
        )
        examples.append(example)
    marks = [parts.exported for rows in by_id.values() for parts in rows if parts.exported]
    if any(mark != marks[0] for mark in marks):
        raise InputError("These rows were exported from tasks that score differently", "Score each task by itself.")
    return Gathered(examples, exported=marks[0] if marks else None)


def _agreed(identifier: str, rows: Sequence[Parts], name: str) -> Any:
    given = [(getattr(parts, name), parts.where) for parts in rows if getattr(parts, name) is not None]
    for value, where in given[1:]:
        if value != given[0][0]:
            raise InputError(
                f"{where}: the id {identifier!r} has another {name} than at {given[0][1]}",
                "Give different examples different ids, and one example the same texts everywhere.",
            )
    return given[0][0] if given else None


def _shared(rows: Sequence[Parts]) -> dict[str, Any]:
    """A column that differs between responses, such as a rating, says nothing of the example."""
    fields: dict[str, Any] = {}
    differing = set()
    for parts in rows:
        differing |= {name for name, value in parts.fields.items() if fields.setdefault(name, value) != value}
    return {name: value for name, value in fields.items() if name not in differing}


def _as_the_row_has_it(example: Example, parts: Parts) -> Example | None:
    """None where that is the shared example."""
    adapted = example
    if parts.knowledge and list(parts.knowledge.sections.values()) != list(example.knowledge.values()):
        adapted = replace(adapted, knowledge=parts.knowledge.sections, passages=parts.knowledge.passages)
    if parts.fields.keys() != example.fields.keys() and (parts.knowledge or parts.fields):
        adapted = replace(adapted, fields=parts.fields)
    return None if adapted is example else adapted


def _groups(by_id: Mapping[str, Sequence[Parts]]) -> dict[str, str]:
    """With no group given, examples that share their knowledge form one, if that leaves enough for a test."""
    named = {identifier: _agreed(identifier, rows, "group") for identifier, rows in by_id.items()}
    if names := set(filter(None, named.values())):
        # An example with no group is its own, even where another group is named like its id.
        return {key: group or (f"{key} (no group)" if key in names else key) for key, group in named.items()}
    sharing = defaultdict(list)
    for identifier, rows in by_id.items():
        texts = {" ".join(parts.knowledge.sections.values()).strip() for parts in rows if parts.knowledge}
        sharing[tuple(sorted(texts - {""})) or identifier].append(identifier)
    groups = {identifier: identifier for identifier in by_id}
    for knowledge, members in sharing.items():
        if len(sharing) >= MIN_GROUPS and len(members) > 1:
            groups |= dict.fromkeys(members, SHARED_KNOWLEDGE + fingerprint(knowledge)[:8])
    return groups


def _require_knowledge_throughout(rows: Sequence[Parts]) -> None:
    lacking = [parts for parts in rows if parts.knowledge is None]
    if 0 < len(lacking) < len(rows):
        raise InputError(
            f"{lacking[0].where}: there is no knowledge, though other rows have it",
            'Add it. Write "" if this example has none.',
        )


def _require_something_to_score(by_id: Mapping[str, Sequence[Parts]], first: NamedSource) -> None:
    def has_texts(parts: Parts) -> bool:
        return any(part is not None for part in (parts.knowledge, parts.reference, parts.context))

    lacking = [identifier for identifier, rows in by_id.items() if not any(map(has_texts, rows))]
    if len(lacking) == len(by_id):
        raise InputError(
            f"{first.source.label} has no knowledge or reference to score against, and no context",
            "Add a `knowledge` column or name it with --field, or give --task, --examples or --knowledge.",
        )
    if lacking:
        raise InputError(f"No row gives the knowledge for the ids {first_few(lacking)}", "Add it, or remove them.")


def _require_rows_in_step(by_id: Mapping[str, Sequence[Parts]]) -> None:
    """With no ids and no question, other knowledge in the same place may just be another order of rows."""
    for identifier, rows in by_id.items():
        given = [parts for parts in rows if parts.knowledge]
        if all(parts.context for parts in given):
            continue
        for parts in given[1:]:
            if parts.knowledge and given[0].knowledge and parts.knowledge.sections != given[0].knowledge.sections:
                raise InputError(
                    f"{parts.where}: example {identifier} has another knowledge than at {given[0].where}",
                    "Put the rows in one order. If each system retrieved its own knowledge, add an `id` column.",
                )
