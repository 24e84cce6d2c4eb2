"""Reads reviews and hotels from the tables that people export, and cleans their text."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

from kbrr.data.reading.cells import texts_in
from kbrr.data.reading.columns import Columns
from kbrr.data.reading.files import read_rows
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, unknown_name
from kbrr.progress import note

_HOTEL_ID = ["placeInfo/id", "property_id", "location_id", "place_id", "listing_id", "offering_id", "business_id"]
_HOTEL_NAME = ["placeInfo/name", "hotel", "property_name", "property"]
_KNOWLEDGE = {
    "amenities": ["hotel_amenities", "facilities", "hotel_facilities", "features"],
    "description": ["hotel_description", "about", "overview"],
}
_REVIEW_FIELDS = {
    "review": ["text", "review_text", "review_body", "body", "content", "comment", "comments"],
    "title": ["review_title", "headline", "summary"],
    "response": [
        *("ownerResponse/text", "reply", "owner_response", "management_response", "manager_response"),
        *("hotel_response", "response_text", "reply_text", "owner_reply", "manager_reply", "responseFromOwnerText"),
    ],
    "rating": ["review_rating", "stars", "score", "overall_rating"],
    "review_id": ["id"],
    "hotel_id": _HOTEL_ID,
    "hotel_name": _HOTEL_NAME,
}
_HOTEL_FIELDS = {"hotel_id": [*_HOTEL_ID, "id"], "hotel_name": [*_HOTEL_NAME, "name"], **_KNOWLEDGE}
_HOTELS_PREFIX = "hotels."
TITLE_SEPARATOR = " ---SEP--- "
_LINE_BREAK_TAG = regex.compile(r"(?i)<br ?/?>|</?p>")
_INVISIBLE = regex.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_NO_REPLY = frozenset({"", "-", "n/a", "na", "nan", "none", "null", "#n/a"})
_RATING = regex.compile(r"(\d{1,3}(?:[.,]\d{1,2})?)(?: *(?:/|of|out of) *\d+)?(?: *\p{L}+)?")


@dataclass(frozen=True)
class Hotel:
    id: str
    name: str
    amenities: str
    description: str


@dataclass(frozen=True)
class Review:
    where: str
    id: str
    hotel: Hotel
    """As far as the review's own row tells."""
    text: str
    response: str
    rating: float | None
    has_unreadable_rating: bool


def read_reviews(path: Path, chosen: Mapping[str, str], with_knowledge: bool) -> Iterator[Review]:
    fields = _REVIEW_FIELDS | (_KNOWLEDGE if with_knowledge else {})
    columns = Columns(fields, _own_choices(chosen, fields, of_hotels=False), exact=["response"])
    seen: set[str] = set()
    first = None
    for row in read_rows(path, columns.is_known):
        values, _ = columns.split(row)
        first = first or row
        seen |= values.keys()
        if row is first and row.from_table:
            _require_review_columns(seen, columns, row, with_knowledge)
        title, body, response = (_cleaned(row, values, name) for name in ("title", "review", "response"))
        rating = row.text(values.get("rating"), "rating").strip()
        readable = _RATING.fullmatch(rating)
        yield Review(
            where=row.where,
            id=row.identifier(values.get("review_id"), "review_id"),
            hotel=_hotel(row, values),
            text=TITLE_SEPARATOR.join(part for part in (title, body) if part),
            response="" if response.lower() in _NO_REPLY else response,
            rating=float(readable[1].replace(",", ".")) if readable else None,
            has_unreadable_rating=bool(rating) and not readable,
        )
    if first is None:
        raise InputError(f"{path} has no reviews", "Check that this is the right file.")
    # A JSON record may leave out what it lacks, so only the whole file shows a missing column.
    _require_review_columns(seen, columns, first, with_knowledge)
    if with_knowledge:
        _lacking_knowledge(seen, path)


def read_hotels(path: Path, chosen: Mapping[str, str]) -> list[Hotel]:
    columns = Columns(_HOTEL_FIELDS, _own_choices(chosen, _HOTEL_FIELDS, of_hotels=True))
    rows = [(row, columns.split(row)[0]) for row in read_rows(path, columns.is_known)]
    if not rows:
        raise InputError(f"{path} has no hotels", "Check that this is the right file.")
    seen = {field for _, values in rows for field in values}
    lacking = _lacking_knowledge(seen, path) + ([] if seen & {"hotel_id", "hotel_name"} else ["hotel_id"])
    for field in [*columns.unmet_choices(), *lacking]:
        raise columns.missing(field, rows[0][0], option=f"--field {_HOTELS_PREFIX}")
    hotels: dict[str, Hotel] = {}
    for row, values in rows:
        hotel = _hotel(row, values)
        if hotel.id and hotels.setdefault(hotel.id, hotel) != hotel:
            raise row.fault(f"the hotel {hotel.id!r} is listed again, with other details", "Keep one of its rows.")
    return list(hotels.values())


def _lacking_knowledge(seen: set[str], path: Path) -> list[str]:
    """Either part is enough. The other is named, in case its column has an unusual name."""
    lacking = [field for field in _KNOWLEDGE if field not in seen]
    if len(lacking) == len(_KNOWLEDGE):
        return lacking
    for field in lacking:
        note(f"{path} has no column for the {field}. If it has, name it: --field {field}=COLUMN")
    return []


def _own_choices(chosen: Mapping[str, str], fields: Mapping[str, Any], of_hotels: bool) -> dict[str, str]:
    """`hotels.FIELD` names a column of the hotels file. So does a field that only that file has."""
    known = [*_REVIEW_FIELDS, *_KNOWLEDGE, *(_HOTELS_PREFIX + name for name in _HOTEL_FIELDS)]
    for name in chosen:
        if name not in known:
            raise unknown_name("field", name, known)
    if not of_hotels:
        return {name: column for name, column in chosen.items() if name in fields}
    theirs = {name: column for name, column in chosen.items() if name not in _REVIEW_FIELDS}
    return {name.removeprefix(_HOTELS_PREFIX): column for name, column in theirs.items()}


def _require_review_columns(seen: set[str], columns: Columns, row: Row, with_knowledge: bool) -> None:
    needed = ["review", "response", "hotel_name" if "hotel_name" in seen else "hotel_id"]
    if with_knowledge and not seen & _KNOWLEDGE.keys():
        needed += _KNOWLEDGE
    for field in [*columns.unmet_choices(), *needed]:
        if field not in seen:
            error = columns.missing(field, row)
            other_way = " Or give the hotels' table with --hotels." if field in _KNOWLEDGE else ""
            raise InputError(error.cause, error.remedy + other_way)


def _hotel(row: Row, values: Mapping[str, Any]) -> Hotel:
    name = " ".join(_cleaned(row, values, "hotel_name").split())
    amenities = ", ".join(texts_in(row, values.get("amenities"), "amenities"))
    return Hotel(
        id=row.identifier(values.get("hotel_id"), "hotel_id") or name,
        name=name,
        amenities=" ".join(_clean(amenities).split()),
        description=" ".join(_cleaned(row, values, "description").split()),
    )


def _cleaned(row: Row, values: Mapping[str, Any], field: str) -> str:
    value = values.get(field)
    return _clean(row.text(value.get("text", value) if isinstance(value, dict) else value, field))


def _clean(text: str) -> str:
    """Line breaks stay, since they show where a greeting ends and a sign-off begins."""
    # Only whole entities: html.unescape alone would read the "&not" of "clean&notable" as one.
    text = regex.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), _LINE_BREAK_TAG.sub("\n", text))
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", text).split("\n"))
    return "\n".join(line for line in lines if line)
