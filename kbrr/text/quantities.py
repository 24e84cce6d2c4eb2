"""Finds the numbers, measures, sums of money, times and dates of an English text, and compares them by value."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import regex

_UNITS = {
    "kilometer": "km|kms|kilomet(?:er|re)s?", "meter": "m|met(?:er|re)s?", "centimeter": "cm|centimet(?:er|re)s?",
    "millimeter": "mm|millimet(?:er|re)s?", "mile": "mi|miles?", "yard": "yds?|yards?", "foot": "ft|foot|feet",
    "inch": "inch|inches", "kilogram": "kgs?|kilos?|kilograms?", "gram": "g|grams?", "milligram": "mg|milligrams?",
    "pound": "lbs?", "ounce": "oz|ounces?", "ton": "tons?", "tonne": "tonnes?", "liter": "l|lit(?:er|re)s?",
    "milliliter": "ml|millilit(?:er|re)s?", "gallon": "gal|gallons?", "cup": "cups?",
    "tablespoon": "tbsps?|tablespoons?", "teaspoon": "tsps?|teaspoons?", "second": "secs?|seconds?",
    "minute": "mins?|minutes?", "hour": "h|hrs?|hours?", "day": "days?", "week": "weeks?", "month": "months?",
    "year": "yrs?|years?", "mph": "mph|miles (?:per|an) hour", "kph": "km/h|kph|kilomet(?:er|re)s (?:per|an) hour",
    "meter**2": r"m2|m²|sq\.? ?m|square met(?:er|re)s?", "foot**2": r"sq\.? ?ft|square f(?:oo|ee)t",
    "degC": "(?:°|º|degrees?) ?c(?:elsius|entigrade)?|celsius|℃",
    "degF": "(?:°|º|degrees?) ?f(?:ahrenheit)?|fahrenheit|℉",
    "kilobyte": "kb|kilobytes?", "megabyte": "mb|megabytes?", "gigabyte": "gb|gigabytes?", "terabyte": "tb|terabytes?",
    "percent": "%|per ?cent", "USD": r"(?:us)?\$|usd|dollars?", "EUR": "€|eur|euros?", "GBP": "£|gbp",
    "JPY": "¥|jpy|yen", "CHF": "chf|francs?", "INR": "₹|inr|rupees?",
}  # fmt: skip
# Those of several words first, so that "miles per hour" is not read as miles.
_ANY_UNIT = "|".join(sorted(_UNITS.values(), key=lambda spellings: " " not in spellings))
_SCALES = {"k": 1e3, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "m": 1e6, "billion": 1e9, "bn": 1e9}
_SCALES |= {"trillion": 1e12, "dozen": 12}
_NUMBER_WORD = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion)"
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _MERIDIEM, _TO = r"\d{1,2}(?:st|nd|rd|th)?\b", r" ?(?:[ap]\.m\b\.?|[ap]m\b)", r"(?: ?[-–] ?| to | and | or )"
_QUANTITY = regex.compile(
    rf"""(?i)(?<![\w.,/]|\d:)(?:(?P<date>\d{{4}}-\d\d-\d\d\b|\d{{1,2}}[./]\d{{1,2}}[./]\d{{4}}\b"""
    rf"""|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})(?: ?,? \d{{4}}\b)?|{_MONTH},? (?:of )?\d{{4}}\b)"""
    rf"""|(?P<noon>(?:12(?::00)? )?(?:noon|midday|midnight)\b)"""
    rf"""|(?P<hour>\d{{1,2}}|{_NUMBER_WORD})(?:(?:[:.](?P<minute>\d\d))?(?:(?P<meridiem>{_MERIDIEM})| o'clock)"""
    rf"""|:(?P<minute>\d\d?)(?::\d\d)?\b|(?={_TO}\d{{1,2}}(?::\d\d)?{_MERIDIEM}))"""
    rf"""|(?P<sign>(?<![\w%°-] ?)[-−]|(?<=\p{{L}} )[-−]|minus |negative )?(?P<money>(?:(?:us)?\$|[€£¥₹]|usd|eur"""
    rf"""|gbp|chf) ?)?"""
    rf"""(?:(?P<fraction>(?:\d+ )?[1-7]/[2-8]\b|\d* ?[½¼¾])"""
    rf"""|(?P<digits>\d{{1,3}}(?:[, \u202f\xa0]\d{{3}}\b)+(?:\.\d+)?|\d*\.\d+|\d+)"""
    rf"""(?:st|nd|rd|th)?|(?P<words>{_NUMBER_WORD}(?:(?:[ -]|(?<=hundred|thousand) and ){_NUMBER_WORD})*\b))"""
    rf"""(?P<scale> ?(?:hundred|thousand|[mb]illion|trillion|dozen|bn)\b|k\b|(?(money)m\b|(?!)))?"""
    rf"""(?:[ -]?(?P<unit>{_ANY_UNIT})(?!\w)|(?={_TO}[\d.,]+[ -]?(?P<shared_unit>{_ANY_UNIT})(?!\w)))?)"""
)
_ROUGHLY = regex.compile(
    r"(?i)(?:about|around|approximately|approx\.|roughly|nearly|almost|over|under|than|up to|least|some|close to|~) ?$"
)
_OF_A_SCALE = regex.compile(r"(?i)\b(?:out of|step|method|option|passage|document) $")
_OF_A_WEEK = regex.compile(r"(?i)\w+ days (?:a|per|of the) week|24/7")
_ROUGH_SHARE, _ROUNDED_CONVERSION, _HALF_A_DAY, _LARGEST_COUNT = 0.15, 0.02, 720, 10


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: float = math.nan
    unit: str | None = None
    margin: float = 0.0
    """How far the true value may lie from one that is written so."""
    is_rough: bool = False
    minutes: frozenset[int] = frozenset()
    """Of a time: every time of day that it could mean."""
    dates: tuple[tuple[int | None, ...], ...] = ()
    """Of a date: every year, month and day that it could mean."""
    need_not_be_stated: bool = False
    """A reader can count "two reviews" and "seven days a week", and knows the end of a scale."""

    @property
    def kind(self) -> str:
        if self.dates:
            return "date"
        if self.minutes:
            return "time"
        return "measure" if self.unit else "number"

    def is_stated_by(self, known: "Quantity") -> bool:
        if self.dates:
            return any(_is_part_of(date, other) for date in self.dates for other in known.dates)
        if known.dates:
            return self.unit is None and any(self.value in (year, day) for year, _, day in known.dates)
        if self.minutes and known.minutes:
            return bool(self.minutes & known.minutes)
        if self.minutes or known.minutes:
            time, number = (self, known) if self.minutes else (known, self)
            return number.unit is None and any(
                (minutes - 60 * number.value) % _HALF_A_DAY == 0 for minutes in time.minutes
            )
        is_converted = bool(self.unit and known.unit and self.unit != known.unit)
        value = _converted(known.value, known.unit, self.unit) if is_converted else known.value
        # 4.5 is not "4", but 2,040,000 is "2 million", and 5 km is "3 miles".
        margin = self.margin if is_converted or self.margin > 1 or self.margin < 0.5 else 0
        share = _ROUGH_SHARE if self.is_rough else _ROUNDED_CONVERSION * is_converted
        margin = max(margin, share * abs(self.value))
        return abs(value - self.value) <= margin + 1e-9 * abs(self.value)


def quantities_in(text: str) -> list[Quantity]:
    return list(_quantities(text))


def _quantities(text: str) -> Iterator[Quantity]:
    for found in _QUANTITY.finditer(text):
        try:
            if found["date"]:
                yield Quantity(*found.span(), dates=_dates(found["date"]))
            elif found["noon"]:
                yield Quantity(*found.span(), minutes=frozenset({0 if "night" in found["noon"].lower() else 720}))
            elif found["hour"]:
                yield Quantity(*found.span(), minutes=_minutes(found))
            else:
                yield _amount(found)
        except (ValueError, OverflowError):
            continue  # It only looked like one, as "two three" and 31 June do.


def _dates(text: str) -> tuple[tuple[int | None, ...], ...]:
    from dateutil.parser import parse

    found = []
    for day_first in (False, True) if regex.match(r"\d\d?[./]", text) else (False,):
        # A part that follows the default was not written.
        first, second = (
            parse(text, default=datetime(*day), dayfirst=day_first) for day in [(2000, 1, 1), (2004, 3, 2)]
        )
        parts = zip(first.timetuple()[:3], second.timetuple()[:3], strict=True)
        found.append(tuple(one if one == other else None for one, other in parts))
    return tuple(found)


def _is_part_of(claimed: tuple[int | None, ...], known: tuple[int | None, ...]) -> bool:
    return all(part in (None, other) for part, other in zip(claimed, known, strict=True))


def _minutes(found: regex.Match[str]) -> frozenset[int]:
    hour, minute = int(_spelt(found["hour"])), int(found["minute"] or 0)
    if found["meridiem"]:
        return frozenset({hour % 12 * 60 + minute + _HALF_A_DAY * ("p" in found["meridiem"].lower())})
    could_be_later = 1 <= hour <= 12 and not found["hour"].startswith("0")
    return frozenset((60 * hour + minute + later) % 1440 for later in (0, _HALF_A_DAY * could_be_later))


def _amount(found: regex.Match[str]) -> Quantity:
    before = found.string[max(0, found.start() - 15) : found.start()]
    digits = regex.sub(r"[^\d.]", "", found["digits"] or "")
    value = _fraction(found["fraction"]) if found["fraction"] else _spelt(digits or found["words"])
    scale = _SCALES.get((found["scale"] or "").strip().lower(), 1)
    unit = _unit_named((found["money"] or found["unit"] or found["shared_unit"] or "").strip().lower())
    is_counted = bool(found["words"]) and (value == 1 or (value <= _LARGEST_COUNT and unit is None))
    return Quantity(
        *found.span(),
        value=value * scale * (-1 if found["sign"] else 1),
        unit=unit,
        margin=scale / 2 / 10 ** len(digits.partition(".")[2]),
        is_rough=bool(_ROUGHLY.search(before)),
        need_not_be_stated=is_counted
        or bool(_OF_A_SCALE.search(before) or _OF_A_WEEK.match(found.string, found.start())),
    )


def _spelt(text: str) -> float:
    from text_to_num import text2num

    return float(text) if text[-1].isdigit() else text2num(text.lower(), "en")


def _fraction(text: str) -> float:
    from fractions import Fraction

    parts = text.translate({ord("½"): " 1/2", ord("¼"): " 1/4", ord("¾"): " 3/4"}).split()
    return float(sum(map(Fraction, parts)))


@functools.cache
def _unit_named(text: str) -> str | None:
    return next((unit for unit, spellings in _UNITS.items() if regex.fullmatch(spellings, text)), None)


@functools.lru_cache(maxsize=4096)
def _converted(value: float, unit: str, wanted: str) -> float:
    """NaN where one cannot be had from the other, as with two currencies."""
    import pint

    if unit.isupper() or wanted.isupper():
        return math.nan
    try:
        return float(_unit_registry().Quantity(value, unit).to(wanted).magnitude)
    except pint.PintError:
        return math.nan


@functools.cache
def _unit_registry() -> Any:
    import pint

    return pint.UnitRegistry()
