"""Reads a study's results, from the files that its pages save or from its sheet, and checks that they belong."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kbrr.data.reading.columns import folded
from kbrr.data.reading.rows import Row
from kbrr.errors import first_few
from kbrr.intake.rating_cells import rater_in
from kbrr.rating.handouts import NOTHING_MARKED, PHRASE_BORDER, answer_columns
from kbrr.rating.questions import SIDES, Question
from kbrr.rating.study import CHECK_WORD, Item, Study
from kbrr.runs.ratings import FORMAT, Rating
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec

Span = tuple[int, int, str]
_WORTH_OF_THE_FIRST = (100.0, 0.0, 50.0)
_PLATFORM_PREFIXES = ("input.", "answer.")


class _PageAnswer(Spec):
    values: dict[str, int | str | list[Span]]
    seconds: float
    at: float


class _PageResults(Spec):
    format: int
    study: str
    rater: str
    answers: dict[str, _PageAnswer]


class _ItemAnswers(NamedTuple):
    item: str
    rater: str
    values: Mapping[str, Any]
    seconds: float | None = None
    at: float | None = None


def is_of_a_study(row: Row) -> bool:
    columns = _columns(row)
    return "study" in columns and ("item" in columns or "answers" in columns)


def study_ratings(row: Row, studies: Mapping[str, Study], rater: str | None) -> Iterator[Rating]:
    """A page's whole file is one row. `rater` replaces the name in it."""
    columns = _columns(row)
    study = studies.get(str(columns.get("study")).strip())
    if study is None:
        raise row.fault(
            f"these results are of {first_few([columns.get('study')])}, which was not made from this run folder",
            "Import them into the folder that `kbrr rate` was given.",
        )
    answers = _page_answers(row, study) if "answers" in columns else [_sheet_answer(row, columns, study)]
    for answer in answers:
        item = study.items[answer.item]
        asked = {question.name: question for question in study.questionnaire.asked_of(len(item.replies))}
        for name, value in answer.values.items():
            if name not in asked:
                raise row.fault(f"{answer.item} has an answer to {name!r}, which was not asked of it", "Remove it.")
            known = {"study": study.id, "item": answer.item, "rater": rater or answer.rater, "question": name}
            for figures in _figures(row, item, asked[name], value):
                yield Rating(**known, id=item.example, seconds=answer.seconds, at=answer.at, **figures)


def _columns(row: Row) -> dict[str, Any]:
    """Mechanical Turk puts `Input.` before what it was given, and `Answer.` before what came back."""
    columns: dict[str, Any] = {}
    for name, value in row.content.items() if isinstance(row.content, dict) else ():
        plain = str(name).lower()
        for prefix in _PLATFORM_PREFIXES:
            plain = plain.removeprefix(prefix)
        if value not in (None, "") or folded(plain) not in columns:
            columns[folded(plain)] = value
    return columns


def _page_answers(row: Row, study: Study) -> Iterator[_ItemAnswers]:
    results = validated(_PageResults, row.content, row.where)
    if results.format > FORMAT:
        raise row.fault(f"it has format {results.format}, and this kbrr reads up to {FORMAT}", "Upgrade kbrr.")
    if stray := [name for name in results.answers if name not in study.assignments.get(results.rater, ())]:
        raise row.fault(f"{results.rater!r} was not given {first_few(stray)}", "Ask for the file as the page saved it.")
    for name, answer in results.answers.items():
        yield _ItemAnswers(name, results.rater, answer.values, answer.seconds, answer.at)


def _sheet_answer(row: Row, columns: Mapping[str, Any], study: Study) -> _ItemAnswers:
    name = row.identifier(columns.get("item"), "item")
    if name not in study.items:
        raise row.fault(f"{study.id} has no item {name!r}", "Keep the columns `study` and `item` as they were.")
    # A platform's own worker outranks the rater that was planned.
    rater = rater_in(row, {key: value for key, value in columns.items() if key != "rater"}) or rater_in(row, columns)
    if rater is None:
        raise row.fault("it names no rater", "Keep the column `rater`, or the platform's `WorkerId`.")
    values: dict[str, Any] = {}
    is_rejected = str(columns.get("assignmentstatus")).lower() == "rejected"
    for question in () if is_rejected else study.questionnaire.questions:
        cells = [row.identifier(columns.get(folded(column)), column) for column in answer_columns(question)]
        if any(cells):
            reply = study.items[name].replies[0].text
            values[question.name] = _phrase_spans(row, reply, question, cells) if question.kind == "spans" else cells[0]
    seconds = row.identifier(columns.get("worktimeinseconds", columns.get("seconds")), "seconds")
    return _ItemAnswers(name, rater, values, float(seconds) if seconds.replace(".", "", 1).isdecimal() else None)


def _phrase_spans(row: Row, reply: str, question: Question, cells: list[str]) -> list[Span]:
    spans = []
    for label, cell in zip(question.choices, cells, strict=True):
        for phrase in filter(None, map(str.strip, cell.split(PHRASE_BORDER) if cell.lower() != NOTHING_MARKED else ())):
            if reply.count(phrase) != 1:
                times = "more than once" if phrase in reply else "nowhere"
                raise row.fault(f"the reply has {first_few([phrase])} {times}", "Copy words that it has just once.")
            spans.append((reply.index(phrase), reply.index(phrase) + len(phrase), label))
    return spans


def _figures(row: Row, item: Item, question: Question, value: Any) -> list[dict[str, Any]]:
    """What the answer says of each reply of the item."""
    about = [reply.model_dump(exclude={"text"}) for reply in item.replies]
    if question.kind == "spans":
        spans = _checked_spans(row, item.replies[0].text, question, value)
        if item.expected is not None:
            marked = [item.replies[0].text[start:end] for start, end, _ in spans]
            return [{"system": "", "passes_check": marked == [CHECK_WORD]}]
        return [about[0] | {"spans": spans, "value": None if question.marks_sources else 100.0 * (not spans)}]
    place = _place_of_choice(row, question, value)
    if item.expected is not None:
        return [{"system": "", "passes_check": place == item.expected}]
    if question.kind == "scale":
        return [about[0] | {"value": place + 1.0}]
    worth = _WORTH_OF_THE_FIRST[place]
    return [
        about[0] | {"value": worth, "against": about[1]["system"]},
        about[1] | {"value": 100 - worth, "against": about[0]["system"]},
    ]


def _place_of_choice(row: Row, question: Question, value: Any) -> int:
    numbers = [str(number) for number in range(1, len(question.choices) + 1)]
    expected = numbers if question.kind == "scale" else list(SIDES)
    for spellings in (expected, question.choices):
        lowered = [spelling.lower() for spelling in spellings]
        if str(value).lower() in lowered:
            return lowered.index(str(value).lower())
    raise row.fault(f"{question.name} is {first_few([value])}", f"Give one of: {', '.join(expected)}.")


def _checked_spans(row: Row, reply: str, question: Question, value: Any) -> list[Span]:
    if not isinstance(value, list):
        raise row.fault(f"{question.name} is {first_few([value])}, and not a list of marks", "Mark it again.")
    spans = sorted(value)
    done = 0
    for start, end, label in spans:
        if not done <= start < end <= len(reply) or label not in question.choices:
            raise row.fault(f"the marks under {question.name} overlap, or do not fit the reply", "Mark it again.")
        done = end
    return spans
