"""Makes a run of responses that were generated elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from kbrr.errors import InputError
from kbrr.metrics.base import SIDES, targets_of
from kbrr.metrics.names import parse
from kbrr.records import Example, Response
from kbrr.runs.bench import answerable, reference_rows
from kbrr.runs.folder import RunFolder
from kbrr.runs.generation import plan_jobs
from kbrr.runs.life_cycle import Plan, carried_out
from kbrr.runs.run import Missing, Run, Setting, System, SystemRecord
from kbrr.runs.scoring import ScoredRun, Scorer, completed
from kbrr.runs.workers import Workers
from kbrr.specs.schema import TaskSpec
from kbrr.storage import fingerprint_all
from kbrr.text.language import detect_language

# Lexical only: a first score should need no download.
_STANDALONE_METRICS = (
    *("rouge1_k", "precision_k", "recall_k", "chrf_k", "bleu_tg", "chrf_tg", "rougeL_tg"),
    *("self_bleu", "duplicates", "length"),
)


def outside_systems(
    responses: Mapping[str, Sequence[Response]], missing: Missing, file_hashes: Mapping[str, str | None]
) -> dict[str, System]:
    systems = {}
    for name, own in responses.items():
        content = fingerprint_all(sorted((each.id, each.seed, each.text, each.status) for each in own))
        seeds = sorted({each.seed for each in own})
        systems[name] = System(
            SystemRecord(
                signature={"responses": content}, seeds=seeds, missing=missing, file_sha256=file_hashes.get(name)
            ),
            own,
            name,
        )
    return systems


def task_run(
    task: TaskSpec,
    split: str | None,
    examples: Sequence[Example],
    systems: Mapping[str, System],
    metrics: Sequence[str] | None,
) -> Run:
    rows = answerable(reference_rows(task), examples)
    rows = [row.model_copy(update={"name": f"{row.name} (reference)"}) if row.name in systems else row for row in rows]
    references = {}
    for job in plan_jobs(task, rows, seeds=1):
        responses = list(job.responses(job.requests(examples)))
        for name, record in job.records().items():
            references[name] = System(record, [each for each in responses if each.system == name], name)
    return Run(Setting.of_task(task, split, examples), examples, {**systems, **references}, metrics or task.metrics)


def standalone_run(
    examples: Sequence[Example], systems: Mapping[str, System], metrics: Sequence[str] | None, language: str | None
) -> Run:
    present = {side for side in SIDES if any(targets_of(example, side) for example in examples)}
    usable = [name for name in metrics or _STANDALONE_METRICS if parse(name).side in (None, *present)]
    for name in metrics or ():
        if name not in usable and (side := parse(name).side):
            raise InputError(
                f"{name} needs the {SIDES[side]}, and no example has one",
                f"Add a `{SIDES[side]}` column, or name it: --field {SIDES[side]}=COLUMN",
            )
    return Run(Setting.of(examples, language or language_of(examples)), examples, systems, usable)


def language_of(examples: Sequence[Example]) -> str:
    """The examples decide, so that no system's replies can change how the others are scored."""
    references = [text for example in examples for text in example.references]
    return detect_language(
        references or [text for each in examples for text in (each.knowledge_text, each.context_text)]
    )


@contextmanager
def scored_outside(run: Run, out: Path | None, keep: bool, workers: Workers | None) -> Iterator[ScoredRun]:
    """Yield the scored run. It is saved in `out`, or with `keep` in a folder named after its settings."""
    for name, system in run.systems.items():
        completed(name, system, run.examples)
    if out is None and not keep:
        yield Scorer(run, workers).score(run)
        return

    def fill(folder: RunFolder) -> None:
        with folder.saving(is_paid_for=False) as save:
            for system in run.systems.values():
                for response in system.responses:
                    save(response)
        folder.finish({name: system.record for name, system in run.systems.items()})

    with carried_out(Plan(run, fill, out), workers) as scored:
        yield scored
