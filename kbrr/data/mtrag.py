"""MTRAG (Katsis et al. 2025): multi-turn questions over retrieved passages, some of which cannot be answered."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kbrr.data.corpora import shuffle_key
from kbrr.data.downloads import require
from kbrr.data.knowledge import read_knowledge
from kbrr.data.reading.rows import Row
from kbrr.records import Example

SCALES = ("faithfulness", "appropriateness", "completeness", "naturalness")
_STORED_SCORES = ("rl_f", "rb_llm", "rb_agg")
_GOLD_SYSTEM = "reference"


@dataclass(frozen=True)
class Evaluated:
    example: Example
    """Its fields hold the scores that came with the response: RAGAS's `rl_f`, and the LLM judge's `rb_llm`."""
    system: str
    response: str
    ratings: dict[str, list[float]]


def load(split: str) -> list[Example]:
    """The 507 tasks of MTRAG-UN, each from its own conversation. A fixed quarter is `valid`, and the rest `test`."""
    lines = require("mtrag/mtragun-human/generation_tasks/reference.jsonl").read_bytes().splitlines()
    examples = [_example(task, task["contexts"], task["answerability"]) for task in map(json.loads, lines)]
    valid = set(sorted((example.group for example in examples), key=shuffle_key)[: len(examples) // 4])
    return [example for example in examples if (example.group in valid) == (split == "valid")]


def evaluated() -> list[Evaluated]:
    """The replies that people rated. The gold reply is one of them, so it has no reference of its own."""
    path = require("mtrag/mtrag-human/evaluations/reference_subset_with_human_evaluations.json")
    content = json.loads(path.read_bytes())
    documents = {document["document_id"]: document for document in content["documents"]}
    examples = {
        task["task_id"]: _example(
            task, [documents[context["document_id"]] for context in task["contexts"]], task["Answerability"]
        )
        for task in content["tasks"]
    }
    found = []
    for evaluation in content["evaluations"]:
        example, notes = examples[evaluation["task_id"]], evaluation["annotations"]
        stored = {name: notes[name]["composite"]["value"] for name in _STORED_SCORES if name in notes}
        references = () if evaluation["model_id"] == _GOLD_SYSTEM else example.references
        example = replace(example, references=references, fields={**example.fields, **stored})
        ratings = {scale: [float(rater["value"]) for rater in notes[scale].values()] for scale in SCALES}
        found.append(Evaluated(example, evaluation["model_id"], evaluation["model_response"], ratings))
    return found


def _example(task: Mapping[str, Any], contexts: Sequence[Any], answerability: Sequence[str]) -> Example:
    identifier = task["task_id"]
    sections, passages = read_knowledge(Row(identifier, task), contexts, as_record=False)
    return Example(
        id=identifier,
        group=identifier.partition("<::>")[0],
        context=tuple(turn["text"].strip() for turn in task["input"]),
        knowledge=sections,
        references=tuple(target["text"].strip() for target in task["targets"]),
        fields={"answerability": answerability[0].lower(), "collection": task["Collection"]},
        passages=passages,
    )
