"""Asks generators for the responses that a run still lacks."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kbrr.errors import InputError, KbrrError, first_few, first_line
from kbrr.protocols import Generator
from kbrr.records import Example, Request, Response
from kbrr.runs.run import SystemRecord
from kbrr.runs.workers import Workers
from kbrr.specs import registry
from kbrr.specs.schema import SystemSpec, TaskSpec
from kbrr.specs.systems import CodeSystem
from kbrr.storage import fingerprint

_MOST_REQUESTS_PER_CHUNK, _FEWEST_CHUNKS = 4000, 32


@dataclass
class Job:
    """The systems that one generator serves together."""

    generator: Any
    seeds: list[int]
    systems: list[SystemSpec] = field(default_factory=list)

    def signature(self, system: SystemSpec) -> dict[str, Any]:
        own = getattr(self.generator, "signature", None)
        described = own(system.options) if own else {"settings": system.settings, "options": system.options}
        signature = {"generator": system.generator, **registry.plugin_version(self.generator), **described}
        return json.loads(json.dumps(signature, default=str))

    def records(self) -> dict[str, SystemRecord]:
        curve_of = getattr(self.generator, "curve", lambda system: None)
        return {
            system.name: SystemRecord(
                signature=self.signature(system),
                description=system.description,
                reference=system.reference,
                seeds=self.seeds,
                curve=curve_of(system),
            )
            for system in self.systems
        }

    def requests(self, examples: Sequence[Example], is_answered: Callable[[str, str, int], bool]) -> list[Request]:
        return [
            Request(example, system.name, seed, system.options)
            for example in examples
            for system in self.systems
            for seed in self.seeds
            if not is_answered(system.name, example.id, seed)
        ]

    def responses(self, requests: Sequence[Request], workers: Workers | None = None) -> Iterator[Response]:
        """What the generator yields, checked to answer each request once."""
        name = self.systems[0].generator
        waiting = {(request.system, request.example.id, request.seed): None for request in requests}
        try:
            for response in self._generated(requests, workers):
                key = (response.system, response.id, response.seed) if isinstance(response, Response) else None
                if key not in waiting:
                    raise KbrrError(
                        f"The generator {name} gave {first_few([response])}, which answers no open request",
                        "Make it yield request.answer(text) once for each request.",
                    )
                del waiting[key]
                yield response
        except KbrrError:
            raise
        except Exception as error:
            raise KbrrError(
                f"The generator {name} failed ({type(error).__name__}: {first_line(error)})",
                "Finished responses are saved. Set KBRR_DEBUG=1 to see where it failed.",
            ) from error
        if waiting:
            raise KbrrError(
                f"The generator {name} gave no response for {first_few(key[1] for key in waiting)}",
                "Make it answer every request.",
            )

    def _generated(self, requests: Sequence[Request], workers: Workers | None) -> Iterable[Response]:
        if workers is None or getattr(self.generator, "stays_local", False):
            return self.generator.generate(requests)
        results = workers.map(self.generator, _generate_all, _whole_examples(requests))
        return (response for _, responses in results for response in responses)


def _generate_all(generator: Generator, requests: Sequence[Request]) -> list[Response]:
    return list(generator.generate(requests))


def _whole_examples(requests: Sequence[Request]) -> Iterator[list[Request]]:
    """An example's requests go to one worker, which encodes it once."""
    size = max(1, min(_MOST_REQUESTS_PER_CHUNK, len(requests) // _FEWEST_CHUNKS))
    chunk: list[Request] = []
    for _, own in itertools.groupby(requests, key=lambda request: request.example.id):
        chunk += own
        if len(chunk) >= size:
            yield chunk
            chunk = []
    yield from [chunk] if chunk else []


def plan_jobs(task: TaskSpec, systems: Sequence[SystemSpec], seeds: int) -> list[Job]:
    jobs: dict[str, Job] = {}
    for system in systems:
        key = fingerprint([system.generator, json.dumps(system.settings, sort_keys=True, default=str)])
        if key not in jobs:
            generator = _build(task, system)
            jobs[key] = Job(generator, list(range(1 if getattr(generator, "deterministic", False) else seeds)))
        jobs[key].systems.append(system)
    return list(jobs.values())


def signatures(records: Mapping[str, SystemRecord]) -> dict[str, dict[str, Any]]:
    return {name: record.signature for name, record in records.items()}


def _build(task: TaskSpec, system: SystemSpec) -> Any:
    factory = system.factory if isinstance(system, CodeSystem) else registry.load("generator", system.generator)
    generator = registry.construct(factory, f"the system {system.name}", system.settings, task=task)
    if not isinstance(generator, Generator):
        raise InputError(f"{system.generator} is not a generator", "Give it a method generate(requests).")
    return generator
