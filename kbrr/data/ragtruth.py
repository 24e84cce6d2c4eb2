"""RAGTruth (Niu et al. 2024), as FaithJudge (Tamber et al. 2025) ships it: LLMs' answers, and what they invent."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from kbrr.data.downloads import require, sources
from kbrr.data.knowledge import read_knowledge
from kbrr.data.reading.rows import Row
from kbrr.records import Example

Kind = Literal["qa", "data2txt"]
SPLITS = ("all", "even", "odd")
"""By `source_id`. kbrr's own settings are chosen on the even ones, and reported on the odd."""

_PASSAGE_START = re.compile(r"(?:^|\n\n)passage \d+:")
_LABELLED_ANSWERS = "ragtruth/eval_data/ragtruth_qa.jsonl"
_RECORD_TASK = "Write an objective overview of this business."


@dataclass(frozen=True)
class MarkedAnswer:
    example: Example
    system: str
    response: str
    spans: list[tuple[int, int]]
    """What RAGTruth's annotators marked as unsupported or contradicted."""


class Answer(NamedTuple):
    text: str
    is_supported: bool | None


def load(split: str, kind: Kind = "qa") -> list[Example]:
    return [_example(row, kind) for row in _rows(kind, split)]


def labelled(kind: Kind, split: str) -> list[MarkedAnswer]:
    return [
        MarkedAnswer(
            example, answer["model"], answer["response"], [(span["start"], span["end"]) for span in answer["labels"]]
        )
        for row, example in zip(_rows(kind, split), load(split, kind), strict=True)
        for answer in row["responses"]
    ]


def answer_files() -> list[str]:
    """That of the six labelled systems, and one for each of ten later LLMs, which nobody has labelled."""
    return [_LABELLED_ANSWERS, *(name for name in sources() if name.startswith("ragtruth/generated_outputs/"))]


def answers_in(file: str) -> dict[str, dict[str, Answer]]:
    """By system and example id."""
    if file != _LABELLED_ANSWERS:
        rows = csv.DictReader(io.StringIO(require(file).read_bytes().decode(), newline=""))
        return {file.split("/")[-2]: {row["source_id"]: Answer(row["qa_response"], None) for row in rows}}
    answers: dict[str, dict[str, Answer]] = {}
    for answer in labelled("qa", "all"):
        answers.setdefault(answer.system, {})[answer.example.id] = Answer(answer.response, not answer.spans)
    return answers


def _rows(kind: Kind, split: str) -> Iterator[dict[str, Any]]:
    for line in require(f"ragtruth/eval_data/ragtruth_{kind}.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        if split in ("all", "odd" if int(row["source_id"]) % 2 else "even"):
            yield row


def _example(row: Mapping[str, Any], kind: Kind) -> Example:
    identifier, source = str(row["source_id"]), row["source"]
    if kind == "qa":
        question, given = source["question"], _PASSAGE_START.split(source["passages"])
    else:
        question, given = _RECORD_TASK, source
    sections, passages = read_knowledge(Row(identifier, row), given, as_record=True)
    return Example(identifier, identifier, (question,), sections, passages=passages)
