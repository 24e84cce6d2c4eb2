"""`kbrr.check`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.api.options import as_list
from kbrr.api.responses import responses_with_examples, run_of
from kbrr.claims.checkers.loading import DEFAULT_CHECKER
from kbrr.claims.checking import CheckedReply, Checking
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.errors import InputError
from kbrr.intake.options import IntakeOptions
from kbrr.models.device_choice import on_device
from kbrr.progress import progress
from kbrr.records import Example, Response
from kbrr.report.check_report import Checked, CheckReport
from kbrr.runs.ray_cluster import ray_workers
from kbrr.runs.workers import InProcess, Workers

_RESPONSES_AT_ONCE = 50
_Chunk = Sequence[tuple[Example, Response]]


def check(
    responses: Any,
    *,
    task: str | Path | None = None,
    split: str | None = None,
    limit: int | None = None,
    examples: str | Path | None = None,
    knowledge: Any = None,
    contexts: Any = None,
    systems: str | Sequence[str] = (),
    checker: str = DEFAULT_CHECKER,
    language: str | None = None,
    fields: Mapping[str, str | Sequence[str]] | None = None,
    ray: str | None = None,
    device: str | None = None,
) -> CheckReport:
    """Find what each response claims, whether the knowledge supports it, and the evidence.

    Args:
        responses: Whatever `kbrr.score` takes, run folders, or the name of a rated set such as `ragtruth-qa`.
        systems: Take only these.
        checker: A checker with its settings, as in `judge:model=gpt-4o-mini`, a TOML file, or an NLI model.

    The others are as in `kbrr.score`.

    Example:
        report = kbrr.check(["The pool is free."], knowledge=["The pool costs extra."])
        report.responses[0].claims[0].verdict
    """
    aligned = {
        name: given for name, given in {"knowledge": knowledge, "context": contexts}.items() if given is not None
    }
    options = IntakeOptions(
        task=task, split=split, limit=limit, examples=examples, aligned=aligned, fields=fields or {}, language=language
    )
    run = run_of(responses, options, as_list(systems))
    pairs = [
        (with_scored_knowledge(example, run.setting.scoring), response)
        for example, response in responses_with_examples(run, limit)
    ]
    if not any(example.cited_passages for example, _ in pairs):
        raise InputError("There is no knowledge to check against", "Name its column: --field knowledge=COLUMN")
    checking = Checking(checker, language or run.setting.language)
    with ray_workers(ray) as workers, on_device(device):
        found = list(_checked(checking, pairs, None if checking.checker.stays_local else workers))
    order = {(response.system, response.id, response.seed): place for place, (_, response) in enumerate(pairs)}
    found.sort(key=lambda checked: order[checked.system, checked.id, checked.seed])
    unranked = [name for name, system in run.systems.items() if system.record.reference]
    return CheckReport(found, checking.checker.signature, unranked)


def _checked(checking: Checking, pairs: _Chunk, workers: Workers | None) -> Iterator[Checked]:
    # The responses to one example go together, so that its knowledge is prepared once.
    ordered = sorted(pairs, key=lambda pair: pair[0].id)
    chunks = (ordered[start : start + _RESPONSES_AT_ONCE] for start in range(0, len(ordered), _RESPONSES_AT_ONCE))
    with progress("Checking", len(pairs)) as advance:
        for chunk, replies in (workers or InProcess()).map(checking, _check, chunks):
            yield from (Checked(*pair, reply) for pair, reply in zip(chunk, replies, strict=True))
            advance(len(chunk))


def _check(checking: Checking, chunk: _Chunk) -> list[CheckedReply]:
    return checking.check([example for example, _ in chunk], [response.text for _, response in chunk])
