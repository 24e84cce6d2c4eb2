"""A task's examples, for generating somewhere else."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from kbrr.data.corpora import load_split
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.errors import InputError
from kbrr.generators.llm.remote import OpenAIChat
from kbrr.intake.joining import batch_id
from kbrr.intake.naming import EXPORT_MARK
from kbrr.records import Response
from kbrr.runs.bench import with_model
from kbrr.runs.generation import plan_jobs
from kbrr.runs.run import Setting
from kbrr.specs.schema import TaskSpec
from kbrr.specs.systems import load_systems


def example_rows(task: TaskSpec, split: str | None, limit: int | None) -> Iterator[dict[str, Any]]:
    """Each row says how its task scores, so that the file scores the same without the task."""
    examples = load_split(task, split, limit)
    scoring = Setting.of_task(task, split, examples[:1]).scoring
    told = {
        "language": task.language,
        **scoring.model_dump(exclude={"knowledge_tokens", "tokenizer"}, exclude_none=True),
    }
    for example in examples:
        scored = with_scored_knowledge(example, scoring)
        yield scored.as_row() | {EXPORT_MARK: told | ({"passages": scored.passages} if scored.passages else {})}


def batch_requests(
    task: TaskSpec, split: str | None, limit: int | None, name: str, model: str | None
) -> Iterator[dict[str, Any]]:
    """Each request's `custom_id` stands for its example's id, so the batch's result can be scored as it comes."""
    systems = load_systems(name, task)
    if len(systems) > 1 or systems[0].generator != "openai":
        raise InputError(f"{name!r} is not one system of the generator openai", "Name one, such as openai-moderate.")
    [job] = plan_jobs(task, systems if model is None else [with_model(systems[0], model)], seeds=1)
    assert isinstance(job.generator, OpenAIChat)
    for request in job.requests(load_split(task, split, limit)):
        body = job.generator.body(request)
        yield {"custom_id": batch_id(request.example.id), "method": "POST", "url": "/v1/chat/completions", "body": body}


def outputs_text(responses: Sequence[Response]) -> str:
    rows = [
        {"id": response.id, "seed": response.seed, "response": response.text, "status": response.status}
        for response in sorted(responses, key=lambda saved: (saved.id, saved.seed))
    ]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
