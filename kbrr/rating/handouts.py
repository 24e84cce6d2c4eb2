"""What raters get: a page each, or a sheet for a crowd platform. Neither names a system or an example."""

from pathlib import Path
from typing import Any

from kbrr.rating.questions import SIDES, Question
from kbrr.rating.study import Item, Study
from kbrr.report.markup import render
from kbrr.report.row_files import write_rows
from kbrr.report.site.embedding import ASSETS, embedded_json, inline_assets
from kbrr.runs.ratings import FORMAT
from kbrr.storage import write_text

NOTHING_MARKED, PHRASE_BORDER = "none", "|"
_PAGE = Path(__file__).with_name("page")


def write_handouts(study: Study, out: Path) -> list[Path]:
    pages = [out / f"{rater}.html" for rater in study.assignments]
    for page, rater in zip(pages, study.assignments, strict=True):
        write_text(page, _page(study, rater))
    write_rows(out / "sheet.csv", _sheet_rows(study))
    write_text(out / "sheet-instructions.txt", _sheet_instructions(study))
    return [*pages, out / "sheet.csv"]


def answer_columns(question: Question) -> list[str]:
    return [f"{question.name} {label}" for label in question.choices] if question.kind == "spans" else [question.name]


def _page(study: Study, rater: str) -> str:
    content = {
        "format": FORMAT,
        "study": study.id,
        "rater": rater,
        **study.questionnaire.model_dump(),
        "items": [{"name": name, **_as_shown(study.items[name])} for name in study.assignments[rater]],
    }
    assets = inline_assets([_PAGE / "rating.css"], [ASSETS / "dom.js", _PAGE / "marking.js", _PAGE / "rating.js"])
    return render("rating.html", content=embedded_json(content), assets=assets)


def _as_shown(item: Item) -> dict[str, Any]:
    return {
        "context": item.context,
        "passages": [{"title": passage.title, "text": passage.text} for passage in item.passages],
        "replies": [reply.text for reply in item.replies],
    }


def _sheet_rows(study: Study) -> list[dict[str, str]]:
    """A row for each rating that is planned, so an item that two raters share has two."""
    blanks = {column: "" for question in study.questionnaire.questions for column in answer_columns(question)}
    has_pairs = bool(study.questionnaire.asked_of(2))
    rows = []
    for rater, names in study.assignments.items():
        for name in names:
            item = study.items[name]
            texts = [reply.text for reply in item.replies]
            rows.append(
                {"study": study.id, "item": name, "rater": rater, "context": "\n\n".join(item.context)}
                | {"knowledge": "\n\n".join(f"{passage.title}\n{passage.text}".strip() for passage in item.passages)}
                | ({"reply_a": texts[0], "reply_b": "".join(texts[1:])} if has_pairs else {"reply": texts[0]})
                | blanks
            )
    return rows


def _sheet_instructions(study: Study) -> str:
    parts = [study.questionnaire.instructions]
    for question in study.questionnaire.questions:
        how = {
            "scale": "Write a number: " + "; ".join(f"{n} {choice}" for n, choice in enumerate(question.choices, 1)),
            "preference": f"Write {SIDES[0]}, {SIDES[1]} or {SIDES[2]}",
            "spans": f"Copy the words from the reply, with {PHRASE_BORDER} between phrases, or write {NOTHING_MARKED}",
        }[question.kind]
        parts.append(f"{', '.join(answer_columns(question))}\n{question.text}\n{how}.")
    return "\n\n".join(parts) + "\n"
