"""Sets of outputs that another group published in files of its own layout."""

from collections.abc import Sequence
from dataclasses import replace

from kbrr.data import ragtruth
from kbrr.data.corpora import load_split
from kbrr.data.downloads import sources
from kbrr.records import Example, Request, Response
from kbrr.runs.external import external_systems
from kbrr.runs.run import Run, Setting
from kbrr.specs.loading import load_task

RAGTRUTH_QA = "ragtruth-qa"
_VERDICT_FIELD = "people_found_supported"


def ragtruth_run() -> Run:
    """Its six labelled systems, and ten later ones."""
    task = load_task(RAGTRUTH_QA)
    examples = list(load_split(task))
    responses, hashes = {}, {}
    for file in ragtruth.answer_files():
        for name, answers in ragtruth.answers_in(file).items():
            responses[name], hashes[name] = _responses(name, answers, examples), sources()[file].sha256
    systems = external_systems(responses, "empty", hashes)
    for name, system in systems.items():
        makers = "RAGTruth (Niu et al. 2024)" if system.responses[0].example else "FaithJudge (Tamber et al. 2025)"
        record = system.record.model_copy(update={"description": f"Answers collected for {makers}"})
        systems[name] = replace(system, record=record)
    return Run(Setting.of_task(task, None, examples), examples, systems, task.metrics)


def published_responses(sha256: str, system: str, examples: Sequence[Example]) -> list[Response] | None:
    """None unless the hash is that of such a file, and it has this system."""
    for file in ragtruth.answer_files():
        if sources()[file].sha256 == sha256 and (answers := ragtruth.answers_in(file).get(system)):
            return _responses(system, answers, examples)
    return None


def _responses(system: str, answers: dict[str, ragtruth.Answer], examples: Sequence[Example]) -> list[Response]:
    responses = []
    for example in (example for example in examples if example.id in answers):
        answer = answers[example.id]
        response = Request(example, system, 0).answer(answer.text)
        if answer.is_supported is not None:
            response = replace(response, example=replace(example, fields={_VERDICT_FIELD: 100 * answer.is_supported}))
        responses.append(response)
    return responses
