"""Makes a run of external responses: those that were made elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kbrr.errors import InputError
from kbrr.intake.pipeline import Intake
from kbrr.metrics.base import SIDES, targets_of
from kbrr.metrics.names import spelt_out
from kbrr.records import Example, Response
from kbrr.runs.bench import answerable, reference_rows
from kbrr.runs.folder import RunFolder
from kbrr.runs.generation import plan_jobs
from kbrr.runs.life_cycle import Plan
from kbrr.runs.run import Missing, Run, Setting, System, SystemRecord
from kbrr.specs.schema import TaskSpec
from kbrr.storage import fingerprint_all

# Lexical only: a first score should need no download.
_DEFAULT_METRICS = (
    *("rouge1_k", "precision_k", "recall_k", "chrf_k", "bleu_tg", "chrf_tg", "rougeL_tg"),
    *("self_bleu", "duplicates", "length"),
)
_DEFAULTS_WITHOUT_KNOWLEDGE = ("specificity", "rouge1_src")


def external_run(intake: Intake, missing: Missing, metrics: Sequence[str] | None = None) -> Run:
    systems = external_systems(intake.responses, missing, intake.file_hashes)
    if intake.task is not None:
        return task_run(intake.task, intake.split, intake.examples, systems, metrics)
    setting = Setting.of(intake.examples, intake.language).model_copy(update={"scoring": intake.scoring})
    own_examples = [
        response.example for system in systems.values() for response in system.responses if response.example
    ]
    return Run(setting, intake.examples, systems, _usable_metrics([*intake.examples, *own_examples], metrics))


def external_systems(
    responses: Mapping[str, Sequence[Response]], missing: Missing, file_hashes: Mapping[str, str | None]
) -> dict[str, System]:
    systems = {}
    for name, answers in responses.items():
        content = fingerprint_all(
            sorted((response.id, response.seed, response.text, response.status) for response in answers)
        )
        seeds = sorted({response.seed for response in answers})
        record = SystemRecord(
            signature={"responses": content}, seeds=seeds, missing=missing, file_sha256=file_hashes.get(name)
        )
        systems[name] = System(record, answers, name)
    return systems


def task_run(
    task: TaskSpec,
    split: str | None,
    examples: Sequence[Example],
    systems: Mapping[str, System],
    metrics: Sequence[str] | None,
) -> Run:
    """The systems, and the task's reference rows."""
    rows = answerable(reference_rows(task), examples)
    rows = [row.model_copy(update={"name": f"{row.name} (reference)"}) if row.name in systems else row for row in rows]
    references = {}
    for job in plan_jobs(task, rows, seeds=1):
        responses = list(job.responses(job.requests(examples)))
        for name, record in job.records().items():
            references[name] = System(record, [response for response in responses if response.system == name], name)
    return Run(Setting.of_task(task, split, examples), examples, {**systems, **references}, metrics or task.metrics)


def external_plan(run: Run, out: Path | None) -> Plan:
    def fill(folder: RunFolder) -> None:
        with folder.saving(is_paid_for=False) as save:
            for system in run.systems.values():
                for response in system.responses:
                    save(response)
        folder.finish({name: system.record for name, system in run.systems.items()})

    return Plan(run, fill, out)


def _usable_metrics(examples: Sequence[Example], named: Sequence[str] | None) -> list[str]:
    present = {side for side in SIDES if any(targets_of(example, side) for example in examples)}
    if named is None:
        more = _DEFAULTS_WITHOUT_KNOWLEDGE if "k" not in present and "src" in present else ()
        return [name for name in (*more, *_DEFAULT_METRICS) if spelt_out(name).side in (None, *present)]
    for name in named:
        if (side := spelt_out(name).side) and side not in present:
            raise InputError(
                f"{name} needs the {SIDES[side]}, and no example has one",
                f"Add a `{SIDES[side]}` column, or name it: --field {SIDES[side]}=COLUMN",
            )
    return list(named)
