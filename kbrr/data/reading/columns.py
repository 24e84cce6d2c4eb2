"""Finds which column holds each field, by its usual names or by the one that the user gave."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import regex

from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few, unknown_name
from kbrr.progress import note


@functools.lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`Hotel ID`, `hotel_id` and `hotelId` are one name."""
    return regex.sub(r"[\W_]+", "", name.casefold())


def parse_choices(pairs: Iterable[str]) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for pair in pairs:
        field, _, column = pair.partition("=")
        if not column:
            raise InputError(f"Cannot read {pair!r}", "Write FIELD=COLUMN, as in response=model_output.")
        choices.setdefault(field.strip(), []).append(column)
    return choices


def one_column_each(choices: Mapping[str, Sequence[str]]) -> dict[str, str]:
    for field, columns in choices.items():
        if len(columns) > 1:
            raise InputError(f"Two columns are named as the {field}: {first_few(columns)}", "Name one.")
    return {field: columns[0] for field, columns in choices.items()}


class Columns:
    """`usual` gives each field's names, best first. Rival names for a field in `exact` are refused."""

    def __init__(
        self, usual: Mapping[str, Sequence[str]], chosen: Mapping[str, str], exact: Collection[str] = ()
    ) -> None:
        for field in chosen:
            if field not in usual:
                raise unknown_name("field", field, usual)
        self._chosen = dict(chosen)
        taken = {folded(column) for column in chosen.values()}
        self._names = {
            field: [folded(chosen[field])]
            if field in chosen
            else [folded(name) for name in (field, *names) if folded(name) not in taken]
            for field, names in usual.items()
        }
        self._known = {name for names in self._names.values() for name in names}
        self._exact = exact
        self._resolved: dict[tuple[str, ...], dict[str, str]] = {}
        self._noted: set[str] = set()

    def is_known(self, column: str) -> bool:
        return folded(column) in self._known

    def split(self, row: Row) -> tuple[dict[str, Any], dict[str, Any]]:
        """The fields that the row has, and its other columns. Nested objects are reached as `outer.inner`."""
        if not isinstance(row.content, dict):
            raise row.fault(f"expected an object, found {first_few([row.content])}", "Write one object per record.")
        values = flattened(row.content)
        if (columns := self._resolved.get(tuple(values))) is None:
            columns = self._resolved[tuple(values)] = self._resolve(values, row)
        others = {name: value for name, value in row.content.items() if name not in columns.values()}
        return {field: values[column] for field, column in columns.items()}, others

    def missing(self, field: str, row: Row, option: str = "--field ") -> InputError:
        wanted = f"column {self._chosen[field]!r}" if field in self._chosen else field
        found = ", ".join(repr(name)[:60] for name in list(row.content)[:40])
        return row.fault(f"there is no {wanted} among {found}", f"Add it, or name its column: {option}{field}=COLUMN")

    def unmet_choices(self) -> list[str]:
        """The fields whose chosen column no row has had so far."""
        met = {field for columns in self._resolved.values() for field in columns}
        return [field for field in self._chosen if field not in met]

    def _resolve(self, columns: Collection[str], row: Row) -> dict[str, str]:
        resolved = {}
        for field, names in self._names.items():
            found = [column for name in names for column in columns if folded(column) == name]
            # `reply.text` is no rival of the `reply` object that holds it.
            found = [
                column for column in dict.fromkeys(found) if not any(other.startswith(f"{column}.") for other in found)
            ]
            if len(found) > 1:
                if field in self._exact and field not in found:
                    raise row.fault(
                        f"any of {first_few(found)} could be the {field}", f"Name one: --field {field}={found[0]}"
                    )
                found.sort(key=lambda column: column != field)
                if field not in self._noted:
                    self._noted.add(field)
                    note(f"Reading {found[0]!r} as the {field}, not {first_few(found[1:])}. --field changes that.")
            if found:
                resolved[field] = found[0]
        return resolved


def flattened(content: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    values = {}
    for name, value in content.items():
        values[f"{prefix}{name}"] = value
        if isinstance(value, dict):
            values |= flattened(value, f"{prefix}{name}.")
    return values
