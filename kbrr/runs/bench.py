"""Runs systems on a task: generates what its folder lacks, then scores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kbrr.errors import InputError, KbrrError
from kbrr.progress import note, progress
from kbrr.records import Example
from kbrr.runs.attention import record_attention, require_attention
from kbrr.runs.folder import RunFolder, default_path, open_folder
from kbrr.runs.generation import Job, plan_jobs, signatures
from kbrr.runs.run import Missing, Setting
from kbrr.runs.scoring import ScoredRun, Scorer
from kbrr.runs.workers import Workers
from kbrr.specs.schema import SystemSpec, TaskSpec
from kbrr.specs.systems import load_systems, users_systems


def choose_systems(task: TaskSpec, names: Sequence[str], model: str | None = None) -> list[SystemSpec]:
    """The named systems, or else the task's profiles, and then its reference rows."""
    named = [system for name in names for system in users_systems(name, task)] or _profiles(task)
    if model is not None:
        named = [with_model(system, model) for system in named]
    systems: dict[str, SystemSpec] = {}
    for system in [*named, *reference_rows(task)]:
        if systems.setdefault(system.name, system) != system:
            raise InputError(f"Two systems are named {system.name!r}", "Give one another `name` in its spec.")
    return list(systems.values())


def with_model(system: SystemSpec, model: str) -> SystemSpec:
    return system if system.reference else system.model_copy(update={"settings": system.settings | {"model": model}})


def reference_rows(task: TaskSpec) -> list[SystemSpec]:
    return [system for name in task.reference_rows for system in load_systems(name, task)]


def _profiles(task: TaskSpec) -> list[SystemSpec]:
    return [system for name in task.profiles for system in load_systems(name, task)]


def answerable(systems: Sequence[SystemSpec], examples: Sequence[Example]) -> list[SystemSpec]:
    """The `human` row needs a gold response for every example."""
    has_gold = all(example.references for example in examples)
    return [system for system in systems if has_gold or system.generator != "human"]


@contextmanager
def bench(
    task: TaskSpec,
    systems: Sequence[SystemSpec],
    examples: Sequence[Example],
    split: str | None,
    seeds: int,
    metrics: Sequence[str],
    *,
    out: Path | None,
    workers: Workers | None,
    missing: Missing = "error",
    attention: bool = False,
) -> Iterator[ScoredRun]:
    """Yield the scored run, while its folder is still held."""
    systems = answerable(systems, examples)
    jobs = plan_jobs(task, systems, seeds)
    if attention:
        require_attention(jobs)
    planned = {name: record for job in jobs for name, record in job.records().items()}
    records = {each.name: planned[each.name].model_copy(update={"missing": missing}) for each in systems}
    setting = Setting.of_task(task, split, examples)
    for job in jobs:
        if setting.split != task.corpus.train_split and hasattr(job.generator, "require_unseen"):
            job.generator.require_unseen(examples)
    scorer = Scorer(setting, examples, metrics, workers)
    wanted = _profile_signatures(task, jobs) | signatures(records)
    path = out or default_path(f"{task.name}-{setting.split}", setting, wanted)
    with open_folder(path, setting, examples, wanted) as folder:
        note(f"Run folder: {path}")
        folder.record({name: record.model_copy(update={"seeds": []}) for name, record in records.items()})
        for job in jobs:
            _generate(job, examples, folder, missing, workers)
            folder.record({system.name: records[system.name] for system in job.systems})
        if attention:
            record_attention(jobs, examples, path)
        scored = scorer.score(folder.run(examples, records, metrics), save_to=path)
        folder.record({}, metrics)
        yield scored


def _profile_signatures(task: TaskSpec, jobs: Sequence[Job]) -> dict[str, dict[str, object]]:
    """Profiles in one folder must share a model, even those that this command does not name."""
    profiles = _profiles(task)
    job = next((job for job in jobs if any(_is_profile(system, profiles) for system in job.systems)), None)
    return {profile.name: job.signature(profile) for profile in profiles} if job else {}


def _is_profile(system: SystemSpec, profiles: Sequence[SystemSpec]) -> bool:
    return system.model_copy(update={"settings": {}}) in profiles


def _generate(
    job: Job, examples: Sequence[Example], folder: RunFolder, missing: Missing, workers: Workers | None
) -> None:
    requests = job.requests(examples, folder.is_answered)
    if not requests:
        return
    failures = []
    with folder.saving() as save, progress(f"Generating with {job.systems[0].generator}", len(requests)) as advance:
        for response in job.responses(requests, workers):
            save(response)
            advance(1)
            if response.status == "failed":
                failures.append(response)
    if failures and missing == "error":
        reason = failures[0].details.get("reason", "no reason given")
        raise KbrrError(
            f"{len(failures):,} of {len(requests):,} requests failed ({reason})",
            "The others are saved. Repeat the command to ask again for these, or pass --missing empty or skip.",
        )
