"""Plans a run of systems on a task, which generates only what is not yet paid for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kbrr.errors import InputError, KbrrError, quantity
from kbrr.metrics.names import NONE_OWN, OwnMetrics
from kbrr.models.chat.failures import RepeatedFailureError
from kbrr.models.training_record import require_unseen
from kbrr.progress import note, progress
from kbrr.records import Example
from kbrr.runs.attention import record_attention, require_attention
from kbrr.runs.folder import RunFolder
from kbrr.runs.generation import Job, plan_jobs
from kbrr.runs.life_cycle import Plan
from kbrr.runs.reuse import paid_for
from kbrr.runs.run import Missing, Run, Setting, System, SystemRecord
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


def bench_plan(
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
    own_metrics: OwnMetrics = NONE_OWN,
) -> Plan:
    systems = answerable(systems, examples)
    jobs = plan_jobs(task, systems, seeds)
    if attention:
        require_attention(jobs)
    planned = {name: record for job in jobs for name, record in job.records().items()}
    records = {system.name: planned[system.name].model_copy(update={"missing": missing}) for system in systems}
    setting = Setting.of_task(task, split, examples)
    if setting.split != task.corpus.train_split:
        for checkpoint in {checkpoint for job in jobs for checkpoint in job.generator.checkpoints}:
            require_unseen(Path(checkpoint), examples)

    def fill(folder: RunFolder) -> None:
        for job in jobs:
            job_records = {system.name: records[system.name] for system in job.systems}
            if job.requests(examples, folder.is_answered) and not all(
                record.reference for record in job_records.values()
            ):
                _reuse(folder, job_records, is_named=out is not None)
            _generate(job, examples, folder, missing, workers)
            folder.finish(job_records)
        if attention:
            record_attention(jobs, examples, folder.path)

    unanswered = {name: System(record, (), name) for name, record in records.items()}
    run = Run(setting, examples, unanswered, metrics, own_metrics=own_metrics)
    return Plan(run, fill, out, _profile_signatures(task, jobs))


def _profile_signatures(task: TaskSpec, jobs: Sequence[Job]) -> dict[str, dict[str, object]]:
    """Profiles in one folder must share a model, even those that this command does not name."""
    profiles = _profiles(task)
    job = next((job for job in jobs if any(_is_profile(system, profiles) for system in job.systems)), None)
    return {profile.name: job.signature(profile) for profile in profiles} if job else {}


def _is_profile(system: SystemSpec, profiles: Sequence[SystemSpec]) -> bool:
    return system.model_copy(update={"settings": {}}) in profiles


def _reuse(folder: RunFolder, records: Mapping[str, SystemRecord], is_named: bool) -> None:
    before = len(folder.responses)
    with folder.saving(is_paid_for=False) as save:
        for response in paid_for(folder, records, is_named):
            save(response)
    if reused := len(folder.responses) - before:
        note(f"Reusing {quantity(reused, 'response')} from other run folders.")


def _generate(
    job: Job, examples: Sequence[Example], folder: RunFolder, missing: Missing, workers: Workers | None
) -> None:
    requests = job.requests(examples, folder.is_answered)
    if not requests:
        return
    failures = []
    with folder.saving() as save, progress(f"Generating with {job.name}", len(requests)) as advance:
        try:
            for response in job.responses(requests, workers):
                save(response)
                advance(1)
                if response.status == "failed":
                    failures.append(response)
        except RepeatedFailureError:
            # What failed before may well fail again, and the user has said how to go on without it.
            if missing == "error" or not _only_retries_are_left(job, examples, folder):
                raise
    if failures and missing == "error":
        reason = failures[0].details.get("reason", "no reason given")
        raise KbrrError(
            f"{len(failures):,} of {len(requests):,} requests failed ({reason})",
            "The others are saved. Repeat the command to ask again for these, or pass --missing empty or skip.",
        )


def _only_retries_are_left(job: Job, examples: Sequence[Example], folder: RunFolder) -> bool:
    never_asked = job.requests(examples, lambda *key: key in folder.responses)
    return not never_asked and len(job.requests(examples, folder.is_answered)) < len(job.requests(examples))
