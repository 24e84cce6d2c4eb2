"""Finds the responses that `tag`, `check` and `audit --cheats` work on."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.data.corpora import load_split, spread_sample
from kbrr.data.ratings import public_ratings
from kbrr.errors import InputError
from kbrr.intake.options import IntakeOptions
from kbrr.intake.pipeline import take_in
from kbrr.intake.sources import is_path
from kbrr.records import Example, Request, Response
from kbrr.runs.external import external_run, external_systems, task_run
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Run, Setting
from kbrr.specs.loading import load_task

RATED_RUNS = ("ragtruth-qa", "ragtruth-records", "mtrag", "usr")
"""The rated sets in which every system answers the same examples."""


def run_of(responses: Any, options: IntakeOptions, systems: Sequence[str]) -> Run:
    """Run folders, a rated set, whatever `kbrr score` reads, or with an empty list, the task's gold responses."""
    given = [Path(responses)] if is_path(responses) else responses
    is_list = isinstance(given, list | tuple)
    paths = given if is_list and all(isinstance(item, Path) for item in given) else []
    if paths and all(path.is_dir() for path in paths):
        if options.split:
            raise InputError("A run folder has its own split", "Leave --split out.")
        return merge([read_run(path) for path in paths], systems)
    if len(paths) == 1 and str(paths[0]) in RATED_RUNS and not paths[0].exists():
        return merge([_rated_run(str(paths[0]), options.split)], systems)
    if not is_list or given:
        run = external_run(take_in(responses, options), "skip")
        return merge([run], systems or [name for name, system in run.systems.items() if not system.record.reference])
    if options.task is None:
        raise InputError("No responses are named", "Name files or run folders, or a --task for its gold responses.")
    task = load_task(options.task)
    examples = list(load_split(task, options.split, options.limit))
    return merge([task_run(task, options.split, examples, {}, None)], systems or ["human"])


def responses_with_examples(run: Run, limit: int | None) -> list[tuple[Example, Response]]:
    """Every system's response to each example of a sample. One that is missing is there as failed."""
    examples = spread_sample(run.examples, limit or len(run.examples))
    pairs = []
    for name, system in run.systems.items():
        saved = {(response.id, response.seed): response for response in system.responses}
        for example, seed in itertools.product(examples, system.record.seeds):
            response = saved.get((example.id, seed)) or Response(name, example.id, seed, "", "failed")
            pairs.append((response.example or example, replace(response, system=name)))
    return pairs


def _rated_run(name: str, split: str | None) -> Run:
    examples: dict[str, Example] = {}
    responses: dict[str, list[Response]] = defaultdict(list)
    for rated in public_ratings(name, split):
        if rated.example.references or rated.example.id not in examples:
            examples[rated.example.id] = rated.example
        responses[rated.system].append(Request(rated.example, rated.system, 0).answer(rated.response))
    listed = list(examples.values())
    return Run(Setting.of(listed, "en"), listed, external_systems(responses, "skip", {}), [])
