"""The second step: each row becomes named fields, with one entry for each of its responses."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few
from kbrr.intake import tool_logs
from kbrr.intake.naming import EXAMPLE_FIELDS, RESPONSE_FIELDS, Naming, field_of
from kbrr.intake.options import IntakeOptions
from kbrr.intake.replies import replies_in
from kbrr.intake.sources import Source
from kbrr.models.chat.replies import Reply
from kbrr.records import Status

_STATUSES = get_args(Status)


@dataclass(frozen=True, slots=True)
class Described:
    """What a row says of its example, not yet read."""

    row: Row
    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By field and column."""
    others: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Entry:
    """A response as a row gives it. With no id, only its place says which example it answers."""

    described: Described
    id: str | None
    reply: Reply
    system: str
    seed: int = 0

    @property
    def where(self) -> str:
        return self.described.row.where


@dataclass(frozen=True)
class NamedSource:
    source: Source
    entries: list[Entry]
    summary: str = ""
    """Which column was taken for what."""
    has_ids: bool = True
    """If not, each entry's id is its place, from 1, among those of its system and seed."""
    is_only_replies: bool = False
    """One reply per example, in the examples' order."""
    label_rows: int | None = None
    """The length of a DSTC label file, non-targets included."""


def naming_for(options: IntakeOptions, with_examples: bool) -> Naming:
    fields = (*RESPONSE_FIELDS, *EXAMPLE_FIELDS) if with_examples else RESPONSE_FIELDS
    is_for_the_examples_file = EXAMPLE_FIELDS if options.examples else ()
    return Naming(
        fields, {name: columns for name, columns in options.fields.items() if name not in is_for_the_examples_file}
    )


def named(source: Source, options: IntakeOptions, with_examples: bool, among_others: bool = False) -> NamedSource:
    """`among_others` says that other sources may have columns of the same names."""
    rows = iter(source.rows)
    first = next(rows, None)
    if first is None:
        raise InputError(f"{source.label} has no responses", "Check that this is the right file.")
    rows = itertools.chain([first], rows)
    if not isinstance(first.content, dict) or first.content.keys() >= {"role", "content"}:
        entries = [
            Entry(Described(row), None, reply, source.system, seed)
            for row in rows
            for seed, reply in enumerate(replies_in(row, row.content))
        ]
        return NamedSource(source, _numbered(entries), has_ids=False, is_only_replies=True)
    label_rows = None
    if tool_logs.is_dstc_label(first):
        listed = list(rows)
        rows, label_rows = tool_logs.dstc_rows(listed), len(listed)
    elif tool_logs.is_lm_eval_sample(first):
        rows = iter(tool_logs.lm_eval_rows(source.label, list(rows), options.lm_eval_filter, field_of))
    naming = naming_for(options, with_examples)
    entries = [entry for row in rows for entry in _entries(row, naming, source.system, among_others)]
    naming.require_choices_met(first)
    has_ids = _has_ids(entries)
    is_only_replies = not has_ids and not any(entry.described.values or entry.described.others for entry in entries)
    summary = "" if label_rows else naming.summary()
    return NamedSource(
        source, entries if has_ids else _numbered(entries), summary, has_ids, is_only_replies, label_rows
    )


def _entries(row: Row, naming: Naming, default_system: str, among_others: bool) -> Iterator[Entry]:
    if (result := tool_logs.batch_reply(row)) is not None:
        yield Entry(Described(row), row.identifier(row.content["custom_id"], "id"), result, default_system)
        return
    values, others = naming.split(row)
    if "response" not in values:
        raise naming.missing("response", row)
    single = {
        name: next(iter(values.pop(name).values())) for name in ("id", "system", "seed", "status") if name in values
    }
    identifier = row.identifier(single["id"], "id") if "id" in single else None
    if identifier == "":
        raise row.fault("the id is empty", "Give it one, or remove the row.")
    status = single.get("status") if single.get("status") in _STATUSES else None
    if "status" in single and status is None:
        others["status"] = single["status"]
    columns = values.pop("response")
    described, own_system = Described(row, values, others), row.identifier(single.get("system"), "system")
    for column, value in columns.items():
        system = own_system or default_system
        if naming.is_wide:
            system = f"{system}/{column}" if own_system or among_others else column
        replies = replies_in(row, value)
        for seed, reply in zip(_seeds(row, single.get("seed"), len(replies)), replies, strict=True):
            yield Entry(described, identifier, _with_status(reply, status), system, seed)


def _seeds(row: Row, given: Any, samples: int) -> Collection[int]:
    seed = row.identifier(given, "seed")
    if not seed:
        return range(samples)
    if not (seed.removeprefix("-").isdecimal() and len(seed) < 19):
        raise row.fault(f"the seed is {first_few([seed])}", "Give a whole number.")
    if samples > 1:
        raise row.fault(f"one seed is given for a list of {samples} responses", "Leave it out, or give each a row.")
    return [int(seed)]


def _with_status(reply: Reply, status: Status | None) -> Reply:
    if status is None or reply.status == "failed":
        return reply
    return Reply("" if status in ("refused", "failed") else reply.text, status)


def _has_ids(entries: list[Entry]) -> bool:
    lacking = [entry for entry in entries if entry.id is None]
    if 0 < len(lacking) < len(entries):
        raise InputError(f"{lacking[0].where}: there is no id, though other rows have one", "Add it.")
    return not lacking


def _numbered(entries: list[Entry]) -> list[Entry]:
    """All the responses of one row get one number, however many each system has there."""
    seen: Counter[tuple[str, int]] = Counter()
    numbered = []
    for _, group in itertools.groupby(entries, key=lambda entry: id(entry.described.row)):
        members = list(group)
        seen[members[0].system, members[0].seed] += 1
        numbered += [replace(entry, id=str(seen[members[0].system, members[0].seed])) for entry in members]
    return numbered
