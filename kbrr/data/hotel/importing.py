"""Imports an export: reads, cleans, masks and splits it, then puts it in place in one step."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from kbrr.data.hotel.exports import Hotel, Review, read_hotels, read_reviews
from kbrr.data.hotel.families import reply_families
from kbrr.data.hotel.splitting import LARGEST_FAMILY, LARGEST_HOTEL, deal, leakage
from kbrr.data.hotel.store import SCHEMA, SPLITS, Store, store_path
from kbrr.data.masking.masker import ENTITY_MODEL, Masker, Text
from kbrr.errors import InputError, first_few
from kbrr.progress import note, progress
from kbrr.storage import exclusive, fingerprint, fingerprint_all, replacing
from kbrr.text.language import language_of_one

_ROWS_AT_ONCE = 500
_TEST_REPLIES_CHECKED = 500
_UNKNOWN_HOTEL = "unknown hotel"
# Unmasked text goes only into a temporary table, which SQLite keeps outside the store and deletes.
_RAW = """
CREATE TEMP TABLE raw (content TEXT UNIQUE, asked TEXT, id TEXT UNIQUE, hotel TEXT, rating, review TEXT, response TEXT)
"""


@dataclass(frozen=True)
class Choices:
    fields: Mapping[str, str] = field(default_factory=dict)
    mask: bool = True
    entity_model: str = ENTITY_MODEL
    split_by: Literal["reply", "hotel"] = "reply"
    held_out: float = 0.1
    seed: int = 0


def import_reviews(name: str, reviews: Path, hotels: Path | None, choices: Choices) -> dict[str, Any]:
    """Return a summary. An earlier import is touched only once this one is whole."""
    masker = Masker(choices.entity_model) if choices.mask else None
    masking = masker and masker.pinned
    path = store_path(name)
    with exclusive(path.parent), replacing(path) as draft:
        for abandoned in path.parent.glob(".draft-*"):
            abandoned.unlink()
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(SCHEMA)
        store = Store(draft)
        with closing(store.database) as database, database:
            intake = _ReviewLoader(database, None if hotels is None else read_hotels(hotels, choices.fields))
            intake.read(read_reviews(reviews, choices.fields, with_knowledge=hotels is None), reviews)
            if masker and choices.entity_model == ENTITY_MODEL:
                _require_english(database)
            languages = _mask(database, masker, intake.hotels)
            _split(database, choices)
            summary = intake.summary() | {"other_languages": languages, "masking": masking} | _outcome(store)
            store.set_fact("masking", masking)
            store.set_fact("summary", summary)
            rows = database.execute("SELECT * FROM reviews JOIN splits USING (number) ORDER BY number")
            store.set_fact("fingerprint", fingerprint_all(rows))
        if path.exists():
            _keep_earlier(path)
    return summary


class _ReviewLoader:
    """Takes rows in, and accounts for every one that it does not keep."""

    def __init__(self, database: sqlite3.Connection, listed: Sequence[Hotel] | None) -> None:
        self._database, self._is_one_table = database, listed is None
        self.hotels = {hotel.id: hotel for hotel in listed or ()}
        names = Counter(hotel.name.casefold() for hotel in listed or ())
        self._by_name = {hotel.name.casefold(): hotel.id for hotel in listed or () if names[hotel.name.casefold()] == 1}
        self._dropped: Counter[str] = Counter()
        self._doubts: Counter[str] = Counter()
        self._unknown: dict[str, None] = {}
        self._rows = 0
        database.execute(_RAW)

    def read(self, reviews: Iterable[Review], path: Path) -> None:
        with progress("Reading reviews", None) as advance:
            for review in reviews:
                self._rows += 1
                if reason := self._add(review):
                    self._dropped[reason] += 1
                advance(1)
        self._database.executemany("INSERT INTO hotels VALUES (?, ?, ?, ?)", map(astuple, self.hotels.values()))
        for reason, condition in {
            "duplicate": "response = '' AND asked IN (SELECT asked FROM raw WHERE response != '')",
            "hotel has neither amenities nor a description": (
                "response != '' AND hotel IN (SELECT id FROM hotels WHERE amenities = '' AND description = '')"
            ),
        }.items():
            self._dropped[reason] += self._database.execute(f"DELETE FROM raw WHERE {condition}").rowcount
        if self._dropped.total() == self._rows:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in (+self._dropped).items())
            unknown = f" The unknown hotels are {first_few(self._unknown)}." if self._unknown else ""
            raise InputError(f"No row of {path} can be used ({reasons})", f"Check its columns.{unknown}")

    def summary(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "dropped": dict(+self._dropped),
            "unknown_hotels": list(self._unknown),
            "kept_with_doubts": dict(+self._doubts),
        }

    def _add(self, review: Review) -> str | None:
        if (hotel := self._hotel_of(review)) is None:
            self._unknown[review.hotel.id] = None
            return _UNKNOWN_HOTEL
        if not review.text:
            return "empty review"
        asked = fingerprint([hotel, review.text.split()])
        content = fingerprint([asked, review.response.split()])
        rating = int(review.rating) if review.rating is not None and review.rating.is_integer() else review.rating
        if review.id and review.response:  # The same review, exported again after it was answered.
            self._dropped["duplicate"] += self._database.execute(
                "DELETE FROM raw WHERE id = ? AND asked = ? AND response = ''", [review.id, asked]
            ).rowcount
        row = content, asked, review.id or content[:12], hotel, rating, review.text, review.response
        if self._database.execute("INSERT OR IGNORE INTO raw VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount:
            self._doubts["unreadable rating"] += review.has_unreadable_rating
            return None
        if self._database.execute("SELECT 1 FROM raw WHERE id = ? AND asked != ?", [row[2], asked]).fetchone():
            raise InputError(
                f"{review.where}: the id {review.id!r} belongs to another review too",
                "Give each review its own id, remove the id column, or say what it is: --field hotel_id=COLUMN",
            )
        return "duplicate"

    def _hotel_of(self, review: Review) -> str | None:
        told = review.hotel
        if not self._is_one_table:
            if told.id in self.hotels:
                return told.id
            is_name = told.id and told.id == told.name
            return self._by_name.get(told.name.casefold()) if is_name else None
        if not told.id:
            return None
        known = self.hotels.setdefault(told.id, told)
        if known != told:
            # A table may give a hotel's details on only one of its rows.
            details = {
                name: getattr(known, name) or getattr(told, name) for name in ("name", "amenities", "description")
            }
            self.hotels[told.id] = replace(known, **details)
            differs = any(getattr(told, name) not in ("", value) for name, value in details.items())
            self._doubts["hotel details differ from the first, which are used"] += differs
        return told.id


def _require_english(database: sqlite3.Connection) -> None:
    """In another language the default model misses names, which would then be learnt and published."""
    sample = database.execute("SELECT review FROM raw ORDER BY content LIMIT ?", [_ROWS_AT_ONCE])
    [(language, _)] = Counter(language_of_one(review) for (review,) in sample).most_common(1)
    if language != "en":
        raise InputError(
            f"The default entity model knows only English, and most of these reviews are in {language!r}",
            "Name a model for that language with --entity-model, or pass --entity-model none for the rules alone.",
        )


def _mask(database: sqlite3.Connection, masker: Masker | None, hotels: Mapping[str, Hotel]) -> dict[str, int]:
    """Fill the store's reviews, in an order that the file's order does not affect. Count other languages."""
    languages: Counter[str] = Counter()
    [(count,)] = database.execute("SELECT count(*) FROM raw")
    raw = database.execute("SELECT id, hotel, rating, review, response FROM raw ORDER BY content")
    with progress("Masking" if masker else "Storing", count) as advance:
        while rows := raw.fetchmany(_ROWS_AT_ONCE):
            texts = []
            for _, hotel, _, review, response in rows:
                texts += [Text(review, hotels[hotel].name, False), Text(response, hotels[hotel].name, True)]
            masked = masker.mask(texts) if masker else [" ".join(entry.text.split()) for entry in texts]
            for row, review, response in zip(rows, masked[::2], masked[1::2], strict=True):
                identifier, hotel, rating, unmasked_review, _ = row
                language = language_of_one(unmasked_review)
                languages[language] += 1
                database.execute(
                    "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [identifier, hotel, rating, language, review, response],
                )
            advance(len(rows))
    return {language: count for language, count in languages.most_common() if language != "en"}


def _split(database: sqlite3.Connection, choices: Choices) -> None:
    numbers = list(_answered(database, "number"))
    if choices.split_by == "hotel":
        units, largest = list(_answered(database, "hotel")), LARGEST_HOTEL
    else:
        units, largest = reply_families(_answered(database, "response"), len(numbers)).tolist(), LARGEST_FAMILY
    splits = deal(units, choices.held_out, choices.seed, largest)
    database.executemany("INSERT INTO splits VALUES (?, ?, NULL)", zip(numbers, splits, strict=True))
    database.execute("INSERT INTO splits SELECT number, 'unanswered', NULL FROM reviews WHERE response = ''")


def _answered(database: sqlite3.Connection, column: str) -> Iterator[Any]:
    return (
        value for (value,) in database.execute(f"SELECT {column} FROM reviews WHERE response != '' ORDER BY number")
    )


def _outcome(store: Store) -> dict[str, Any]:
    joined = "FROM reviews JOIN splits USING (number)"
    counted = store.database.execute(f"SELECT split, count(*), count(DISTINCT hotel) {joined} GROUP BY split")
    sizes = {split: {"examples": examples, "hotels": hotels} for split, examples, hotels in counted}

    def replies(split: str, limit: int = -1) -> Iterator[str]:
        query = f"SELECT response {joined} WHERE split = ? ORDER BY number LIMIT ?"
        return (reply for (reply,) in store.database.execute(query, [split, limit]))

    checked = list(replies("test", _TEST_REPLIES_CHECKED))
    verbatim, near = leakage(checked, replies("train"))
    return {
        "splits": {split: sizes.get(split, {"examples": 0, "hotels": 0}) for split in SPLITS},
        "leakage": {"test_replies_checked": len(checked), "verbatim": verbatim, "near_copy": near},
    }


def _keep_earlier(path: Path) -> None:
    earlier = path.with_suffix(".previous.sqlite")
    path.replace(earlier)
    note(f"The import that this one replaces is kept as {earlier}.")
