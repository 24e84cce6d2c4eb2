"""The SQLite file that holds an import. Each hotel's knowledge is stored once, and rows are read on demand."""

import json
import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, overload

from kbrr.errors import InputError
from kbrr.locations import data_home
from kbrr.records import Example

FORMAT = 1
SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE hotels (id TEXT PRIMARY KEY, name TEXT, amenities TEXT, description TEXT);
CREATE TABLE reviews (
    number INTEGER PRIMARY KEY, id TEXT, hotel TEXT, rating, language TEXT, review TEXT, response TEXT
);
CREATE TABLE splits (number INTEGER PRIMARY KEY, split TEXT, perplexity REAL);
"""
SPLITS = ("train", "valid", "test", "unanswered")
FILTERED_SPLITS = ("train", "valid")


def store_path(name: str) -> Path:
    return data_home() / "imported" / f"{name}.sqlite"


class Store:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(
                f"No hotel reviews have been imported ({path} is missing)",
                "Run `kbrr data import hotel REVIEWS --hotels HOTELS`, or try the task hotel-demo.",
            )
        self.database = sqlite3.connect(path, timeout=60)
        try:
            [(found,)] = self.database.execute("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged", "Import the reviews again.") from error
        if found != FORMAT:
            raise InputError(f"{path} has format {found}, and this kbrr reads format {FORMAT}", "Upgrade kbrr.")

    def __del__(self) -> None:
        if hasattr(self, "database"):
            self.database.close()

    def fact(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return None if row is None else json.loads(row[0])

    def set_fact(self, name: str, value: Any) -> None:
        self.database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def split(self, name: str, perplexities: Sequence[float] | None = None) -> "StoredSplit":
        """With `perplexities`, only the rows whose reply lies between those two."""
        between = " AND perplexity BETWEEN ? AND ?" if perplexities else ""
        rows = self.database.execute(
            f"SELECT number FROM splits WHERE split = ?{between} ORDER BY number", [name, *(perplexities or ())]
        )
        return StoredSplit(self, array("q", (number for (number,) in rows)))

    def commonest_training_replies(self) -> dict[str, str]:
        """By hotel, and under "" the commonest of all, for hotels that have none."""
        rarest_first = self.database.execute(
            "SELECT hotel, response FROM reviews JOIN splits USING (number) WHERE split = 'train'"
            " GROUP BY hotel, response ORDER BY count(*), min(number)"
        )
        replies = {"": ""}
        for hotel, response in rarest_first:
            replies[hotel] = replies[""] = response
        return replies


class StoredSplit(Sequence[Example]):
    def __init__(self, store: Store, numbers: Sequence[int]) -> None:
        self._store, self.numbers = store, numbers
        self._masking = store.fact("masking")
        self._hotels = {
            key: (name, {"amenities": amenities, "description": description})
            for key, name, amenities, description in store.database.execute("SELECT * FROM hotels")
        }

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Example]:
        return map(self._example, self.numbers)

    @overload
    def __getitem__(self, place: int) -> Example: ...
    @overload
    def __getitem__(self, place: slice) -> list[Example]: ...
    def __getitem__(self, place: int | slice) -> Example | list[Example]:
        if isinstance(place, slice):
            return list(map(self._example, self.numbers[place]))
        return self._example(self.numbers[place])

    def _example(self, number: int) -> Example:
        [(_, identifier, hotel, rating, language, review, response)] = self._store.database.execute(
            "SELECT * FROM reviews WHERE number = ?", [number]
        )
        name, knowledge = self._hotels[hotel]
        fields = {"hotel": name, "rating": rating, "language": language, "masking": self._masking}
        known = {field: value for field, value in fields.items() if value is not None}
        return Example(identifier, hotel, (review,), knowledge, (response,) if response else (), known)
