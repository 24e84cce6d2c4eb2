"""Asks generators for the responses that a run still lacks, and checks what they give."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from kbrr.errors import InputError, KbrrError, first_few, first_line
from kbrr.protocols import Generator, adopted
from kbrr.records import MAX_RESPONSE_CHARACTERS, Example, Request, Response, Status, frozen
from kbrr.runs.run import SystemRecord
from kbrr.runs.workers import Workers
from kbrr.specs import registry
from kbrr.specs.code import is_built_in
from kbrr.specs.identity import as_generators_see, generation_signature
from kbrr.specs.schema import SystemSpec, TaskSpec
from kbrr.specs.systems import CodeSystem, curve_of
from kbrr.storage import fingerprint
from kbrr.text.cleaning import reply_in, without_reasoning

IsAnswered = Callable[[str, str, int], bool]
"""By system, example id and seed."""

SPENT_ON_REASONING = "the token limit was spent on reasoning"
_MOST_REQUESTS_PER_CHUNK, _FEWEST_CHUNKS = 4000, 32


@dataclass
class Job:
    """The systems that one generator serves together."""

    task: TaskSpec
    factory: Callable[..., Any]
    plugin: object
    seed_count: int
    systems: list[SystemSpec] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.generator = adopted(self.plugin, Generator)
        self.seeds = list(range(1 if self.generator.deterministic else self.seed_count))
        self.sees_references = self.generator.sees_references and is_built_in(self.plugin)

    @property
    def name(self) -> str:
        return self.systems[0].generator

    def signature(self, system: SystemSpec) -> dict[str, Any]:
        with registry.blaming(f"The generator {self.name}"):
            return generation_signature(self.factory, self.plugin, system, self.task)

    def records(self) -> dict[str, SystemRecord]:
        records = {}
        for system in self.systems:
            signature = self.signature(system)
            records[system.name] = SystemRecord(
                signature=signature,
                description=system.description,
                reference=system.reference or self.sees_references,
                seeds=self.seeds,
                curve=curve_of(system.name, signature),
            )
        return records

    def as_seen(self, example: Example) -> Example:
        return example if self.sees_references else replace(example, references=())

    def requests(self, examples: Sequence[Example], is_answered: IsAnswered = lambda *_: False) -> list[Request]:
        options = {system.name: frozen(system.options) for system in self.systems}
        return [
            Request(example, name, seed, system_options)
            for example in map(self.as_seen, examples)
            for name, system_options in options.items()
            for seed in self.seeds
            if not is_answered(name, example.id, seed)
        ]

    def responses(self, requests: Sequence[Request], workers: Workers | None = None) -> Iterator[Response]:
        """What the generator yields, checked to answer each request once."""
        waiting = {(request.system, request.example.id, request.seed): None for request in requests}
        with registry.blaming(f"The generator {self.name}", "Finished responses are saved."):
            for response in self._generated(list(requests), workers):
                key = (response.system, response.id, response.seed) if isinstance(response, Response) else None
                if key not in waiting:
                    raise KbrrError(
                        f"The generator {self.name} gave {first_few([response])}, which answers no open request",
                        "Make it yield request.answer(text) once for each request.",
                    )
                del waiting[key]
                yield self._checked(response)
        if waiting:
            raise KbrrError(
                f"The generator {self.name} gave no response for {first_few(key[1] for key in waiting)}",
                "Make it answer every request.",
            )

    def _generated(self, requests: Sequence[Request], workers: Workers | None) -> Iterable[Response]:
        if workers is None or self.generator.stays_local:
            return self.generator.generate(requests)
        results = workers.map(self.generator, functools.partial(_generate_all, self.name), _whole_examples(requests))
        return (response for _, responses in results for response in responses)

    def _checked(self, response: Response) -> Response:
        if self.systems[0].reference and is_built_in(self.plugin) and self.generator.stays_local:
            return response  # The gold reply or the knowledge, which stays as it is at any length.
        if fault := _fault_in(response):
            raise KbrrError(f"The generator {self.name} gave, for {response.id!r}, {fault}", "Correct the generator.")
        response = _as_scored(response, self.task.scoring.keep_markup)
        if len(response.text) > MAX_RESPONSE_CHARACTERS:
            raise KbrrError(
                f"The generator {self.name} gave, for {response.id!r}, a reply of {len(response.text):,} characters",
                f"Cut it to the limit of {MAX_RESPONSE_CHARACTERS:,}.",
            )
        return response


def plan_jobs(task: TaskSpec, systems: Sequence[SystemSpec], seeds: int) -> list[Job]:
    jobs: dict[str, Job] = {}
    for system in systems:
        factory = system.factory if isinstance(system, CodeSystem) else registry.load("generator", system.generator)
        key = fingerprint([id(factory), json.dumps(system.settings, sort_keys=True, default=str)])
        if key not in jobs:
            settings = system.model_copy(deep=True).settings
            plugin = registry.construct(factory, f"the system {system.name}", settings, task=as_generators_see(task))
            if not hasattr(plugin, "generate"):
                raise InputError(f"{system.generator} is not a generator", "Give it a method generate(requests).")
            jobs[key] = Job(task, factory, plugin, seeds)
        jobs[key].systems.append(system)
    return list(jobs.values())


def _fault_in(response: Response) -> str | None:
    if response.status not in get_args(Status):
        return f"the status {response.status!r}, and the statuses are {', '.join(get_args(Status))}"
    if not isinstance(response.text, str):
        return f"a {type(response.text).__name__} in place of text"
    try:
        json.dumps(dict(response.details), allow_nan=False)
    except (TypeError, ValueError) as error:
        return f"details that are not JSON ({first_line(error)})"
    return None


def _as_scored(response: Response, keep_markup: bool) -> Response:
    """With only the reply as its text. Whatever else came is kept beside it."""
    raw, status, details = response.text, response.status, dict(response.details)
    text = raw if keep_markup or reply_in(raw) == raw.strip() else reply_in(raw)
    if status in ("refused", "failed", "empty"):
        text = ""
    if text.strip() != raw.strip():
        details["raw"] = raw[:MAX_RESPONSE_CHARACTERS]
    has_reasoned = without_reasoning(raw) != raw or "reasoning" in details or "reasoning_tokens" in details
    if status == "cut" and has_reasoned and not text.strip():
        details["reason"] = SPENT_ON_REASONING
    if status == "ok" and not text.strip():
        status = "empty"
    return Response(response.system, response.id, response.seed, text, status, details)


def _generate_all(name: str, generator: Generator, requests: Sequence[Request]) -> list[Response]:
    with registry.blaming(f"The generator {name}"):  # Ray would take `sys.exit` for a dead worker, and try again.
        return list(generator.generate(requests))


def _whole_examples(requests: Sequence[Request]) -> Iterator[list[Request]]:
    """An example's requests go to one worker, which encodes it once."""
    size = max(1, min(_MOST_REQUESTS_PER_CHUNK, len(requests) // _FEWEST_CHUNKS))
    chunk: list[Request] = []
    for _, of_example in itertools.groupby(requests, key=lambda request: request.example.id):
        chunk += of_example
        if len(chunk) >= size:
            yield chunk
            chunk = []
    yield from [chunk] if chunk else []
