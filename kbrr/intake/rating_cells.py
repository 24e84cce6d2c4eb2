"""Reads the ratings in a row, as people and annotation tools write them."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from kbrr.data.reading.cells import structured
from kbrr.data.reading.columns import folded
from kbrr.data.reading.rows import Row
from kbrr.errors import first_few

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NO_RATING = ("", "none", "null", "nan", "na", "n/a")
_RATER_NAMES = ("rater", "raterid", "annotator", "annotatorid", "worker", "workerid", "userid", "completedby")
_VALUE_NAMES = ("value", "rating", "number", "choices")
_NOT_RATERS = re.compile(
    r"(?i)mean|avg|average|median|std|sd|sum|total|count|n|min|max|time|seconds|date|id|scale"
    r"|(?:comment|note|reason|explanation|suggestion|response)s?(?:\W.*)?"
)
_ANY_LIST = re.compile(r"\s*[\[{]")


class Score(NamedTuple):
    rater: str | None
    value: float


def rater_in(row: Row, columns: Mapping[str, Any]) -> str | None:
    for name, value in columns.items():
        if folded(str(name)) in _RATER_NAMES:
            named = value.get("email", value.get("id")) if isinstance(value, Mapping) else value
            return row.identifier(named, str(name)) or None
    return None


def scores_in(row: Row, columns: Mapping[str, Any], aspect: str) -> list[Score]:
    """From the aspect's own column, from numbered ones, and from one for each named rater, as in `rating_ann`."""
    scores: list[Score] = []
    for name, cell in columns.items():
        if folded(str(name)) in (folded(aspect), f"{folded(aspect)}s"):
            scores += _scores_in_cell(row, cell, aspect, rater_in(row, columns))
        elif name == f"{aspect}.responses":
            scores += _scores_in_cell(row, _argilla_responses(row, columns, name), aspect, None)
        elif rater := _rater_of_column(str(name), aspect):
            scores += _scores_in_cell(row, cell, aspect, rater)
    return scores


def unnested(row: Row) -> Row:
    """Label Studio's and Argilla's JSON keep the texts and the ratings in objects of their own."""
    content = row.content
    if not isinstance(content, dict):
        return row
    if isinstance(content.get("data"), dict) and isinstance(content.get("annotations"), list):
        return replace(row, content={"id": content.get("id"), **content["data"], **_label_studio_ratings(content)})
    if isinstance(content.get("fields"), dict) and isinstance(content.get("responses"), dict):
        described = {"id": content.get("id"), **(content.get("metadata") or {}), **content["fields"]}
        return replace(row, content=described | content["responses"])
    return row


def _label_studio_ratings(task: Mapping[str, Any]) -> dict[str, list[Any]]:
    ratings: dict[str, list[Any]] = {}
    for annotation in (annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")):
        for result in annotation.get("result", []):
            answer = {"completed_by": annotation.get("completed_by"), "value": result.get("value")}
            ratings.setdefault(result.get("from_name", ""), []).append(answer)
    return ratings


def _argilla_responses(row: Row, columns: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """Flattened, its values, users and statuses are three lists."""
    values, users, statuses = (
        structured(row, columns.get(name + suffix), _ANY_LIST) or [] for suffix in ("", ".users", ".status")
    )
    padding = [None] * len(values)
    triples = zip(values, [*users, *padding], [*statuses, *padding], strict=False)
    return [{"value": value, "user_id": user, "status": status} for value, user, status in triples]


def _rater_of_column(column: str, aspect: str) -> str | None:
    name = re.escape(aspect)
    patterns = (rf"{name}s?[\W_]*(\d+)", rf"{name}s?[\W_]+(\w.*?)\W*", rf"(.+?)[\W_]+{name}")
    found = next(filter(None, (re.fullmatch(pattern, column.strip(), re.IGNORECASE) for pattern in patterns)), None)
    return found[1] if found and not _NOT_RATERS.fullmatch(found[1]) else None


def _scores_in_cell(row: Row, cell: Any, aspect: str, rater: str | None) -> Iterator[Score]:
    content = structured(row, cell, _ANY_LIST)
    if isinstance(content, list | tuple):
        for item in content:
            yield from _scores_in_cell(row, item, aspect, rater)
    elif isinstance(content, Mapping):
        yield from _scores_in_object(row, content, aspect, rater)
    elif (text := re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", str(content).strip().lower())) not in _NO_RATING:
        value = _number(text)
        if not math.isfinite(value):
            raise row.fault(f"the {aspect} is {first_few([cell])}", "Give a number, or yes or no.")
        yield Score(rater, value)


def _scores_in_object(row: Row, content: Mapping[str, Any], aspect: str, rater: str | None) -> Iterator[Score]:
    if content.get("status") in ("draft", "discarded"):
        return
    if held := [content[name] for name in _VALUE_NAMES if name in content]:
        yield from _scores_in_cell(row, held[0], aspect, rater_in(row, content) or rater)
        return
    for name, value in content.items():
        yield from _scores_in_cell(row, value, aspect, str(name))


def _number(text: str) -> float:
    try:
        return _TRUTH[text] if text in _TRUTH else float(text)
    except ValueError:
        return math.nan
