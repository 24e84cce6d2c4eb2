"""`kbrr.score` and `kbrr.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.analysis.findings import analyse
from kbrr.api.options import Metrics, as_list, checked_missing, chosen_metrics
from kbrr.errors import InputError
from kbrr.intake.options import IntakeOptions
from kbrr.intake.pipeline import take_in
from kbrr.intake.sources import is_path
from kbrr.metrics.names import with_chance_levels
from kbrr.models.device_choice import on_device
from kbrr.report.report import Report
from kbrr.runs.external import external_plan, external_run
from kbrr.runs.folder import read_run
from kbrr.runs.life_cycle import carried_out
from kbrr.runs.merging import merge
from kbrr.runs.ray_cluster import ray_workers
from kbrr.runs.run import Missing, Run
from kbrr.runs.scoring import Scorer, completed


def score(
    responses: Any,
    *,
    task: str | Path | None = None,
    split: str | None = None,
    limit: int | None = None,
    examples: str | Path | None = None,
    knowledge: Any = None,
    references: Any = None,
    contexts: Any = None,
    groups: Any = None,
    metrics: Metrics | None = None,
    language: str | None = None,
    fields: Mapping[str, str | Sequence[str]] | None = None,
    lm_eval_filter: str | None = None,
    missing: Missing = "error",
    ignore_unknown: bool = False,
    keep_markup: bool = False,
    baseline: str | None = None,
    by: str | Sequence[str] = (),
    chance: bool = False,
    out: str | Path | bool = False,
    ray: str | None = None,
    device: str | None = None,
) -> Report:
    """Score external responses: those that were made elsewhere.

    Args:
        responses: A path, a list of `Path`s, texts or rows, a data frame, or a mapping from system names to these.
        task, examples: Where the examples are, if not in the rows: a task, or a file.
        knowledge, references, contexts, groups: Or lists with one entry per example.
        metrics: Names, `FILE.py:Class` names, metric classes or metric objects.
        fields: The column or columns of a field, as in `{"response": ["old", "new"]}`.
        missing: What a missing response means: `error`, `empty` or `skip`.
        out: A run folder to write, or True for one named after the settings.

    The others are the options of `kbrr score`.

    Example:
        report = kbrr.score(["The pool is heated."], knowledge=["We have a heated pool."])
        report["system"]["precision_k"].value
    """
    aligned = {"knowledge": knowledge, "reference": references, "context": contexts, "group": groups}
    options = IntakeOptions(
        task=task,
        split=split,
        limit=limit,
        examples=examples,
        aligned={name: given for name, given in aligned.items() if given is not None},
        fields=fields or {},
        language=language,
        lm_eval_filter=lm_eval_filter,
        ignore_unknown=ignore_unknown,
        keep_markup=keep_markup,
    )
    chosen = None if metrics is None else chosen_metrics(metrics)
    run = external_run(take_in(responses, options), checked_missing(missing), chosen.names if chosen else None)
    names = with_chance_levels(run.metrics) if chance else run.metrics
    run = replace(run, metrics=names, own_metrics=chosen.own if chosen else {})
    with ray_workers(ray) as workers, on_device(device):
        if out is False:
            return Report(analyse(Scorer(run, workers).score(run), baseline, as_list(by)))
        for name, system in run.systems.items():
            completed(name, system, run.examples)  # Missing responses are refused before any folder is made.
        with carried_out(external_plan(run, None if out is True else Path(out)), workers) as scored:
            report = Report(analyse(scored, baseline, as_list(by)))
            report.save_beside_run(scored.run.folders[0])
    return report


def compare(
    *runs: Any,
    baseline: str | None = None,
    metrics: Metrics | None = None,
    systems: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    chance: bool = False,
    largest: int = 0,
    device: str | None = None,
) -> Report:
    """Compare the systems of several runs. No folder is written to.

    Args:
        runs: Run folders, reports, or rows and data frames that carry their own examples.
        metrics: By default, those that all runs have. Others are computed.
        systems: Take only these.
        largest: List this many examples on which each system differs most from its baseline.

    Example:
        print(kbrr.compare("runs/old", "runs/new", baseline="old").to_markdown())
    """
    if len(runs) == 1 and isinstance(runs[0], list | tuple) and not any(isinstance(item, dict) for item in runs[0]):
        runs = tuple(runs[0])
    if not runs:
        raise InputError("There is nothing to compare", "Name at least one run folder.")
    with on_device(device):
        run = merge([_run_of(given, metrics) for given in runs], as_list(systems))
        if metrics is not None:
            chosen = chosen_metrics(metrics, saved=run.metrics)
            run = replace(run, metrics=chosen.names, own_metrics={**run.own_metrics, **chosen.own})
        if not run.metrics:
            raise InputError("These runs have no metric in common", "Name some with --metrics.")
        run = replace(run, metrics=with_chance_levels(run.metrics)) if chance else run
        return Report(analyse(Scorer(run).score(run, caches_neural=True), baseline, as_list(by), largest))


def _run_of(given: Any, metrics: Metrics | None) -> Run:
    if is_path(given):
        return read_run(Path(given))
    report = given if isinstance(given, Report) else score(given, metrics=metrics)
    return report.findings.scored.run
