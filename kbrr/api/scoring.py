"""`kbrr.score` and `kbrr.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.analysis.findings import analyse
from kbrr.api.inputs import aligned_columns, is_path
from kbrr.api.options import as_list, metric_list
from kbrr.api.outside import outside_run
from kbrr.errors import InputError
from kbrr.metrics.names import split_names, with_chance_levels
from kbrr.models.device_choice import on_device
from kbrr.report.report import Report
from kbrr.runs.external import scored_outside
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Missing, Run
from kbrr.runs.scoring import LENGTH, Scorer
from kbrr.runs.workers import ray_workers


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
    metrics: str | Sequence[str] | None = None,
    language: str | None = None,
    fields: Mapping[str, str] | None = None,
    lm_eval_filter: str | None = None,
    missing: Missing = "error",
    ignore_unknown: bool = False,
    baseline: str | None = None,
    by: str | Sequence[str] = (),
    chance: bool = False,
    out: str | Path | bool = False,
    ray: str | None = None,
    device: str | None = None,
) -> Report:
    """Score responses made elsewhere.

    `responses` is a path, a list of `Path`s, texts or rows, a data frame, or a mapping from system
    names to any of these. Their examples come from `task`, from the file `examples`, from the aligned
    lists `knowledge`, `references`, `contexts` and `groups`, or else from the rows themselves.
    `out` is a run folder to write, or True for one named after the settings.
    """
    run = outside_run(
        responses,
        task=task,
        split=split,
        limit=limit,
        examples=examples,
        aligned=aligned_columns(knowledge=knowledge, reference=references, context=contexts, group=groups),
        metrics=metrics,
        language=language,
        fields=fields,
        lm_eval_filter=lm_eval_filter,
        missing=missing,
        ignore_unknown=ignore_unknown,
    )
    run = replace(run, metrics=metric_list(run.metrics, chance))
    folder = None if isinstance(out, bool) else Path(out)
    with ray_workers(ray) as workers, on_device(device), scored_outside(run, folder, out is True, workers) as scored:
        report = Report(analyse(scored, baseline, as_list(by)))
        if report.folder:
            report.save_beside_run(report.folder)
    return report


def compare(
    *runs: Any,
    baseline: str | None = None,
    metrics: str | Sequence[str] | None = None,
    systems: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    chance: bool = False,
    largest: int = 0,
    device: str | None = None,
) -> Report:
    """Compare the systems of run folders, reports, or rows and data frames that stand alone.

    By default it shows the metrics that all runs have; others are computed. No folder is written to.
    `largest` lists that many examples on which each system differs most from its baseline.
    """
    if len(runs) == 1 and isinstance(runs[0], list | tuple) and not any(isinstance(each, dict) for each in runs[0]):
        runs = tuple(runs[0])
    if not runs:
        raise InputError("There is nothing to compare", "Name at least one run folder.")
    run = merge([_run_of(each, metrics) for each in runs], as_list(systems))
    if not (metrics or run.metrics):
        raise InputError("These runs have no metric in common", "Name some with --metrics.")
    names = list(run.metrics) if metrics is None else split_names(metrics)
    metric_list([name for name in names if name not in run.metrics] or [LENGTH])
    run = replace(run, metrics=with_chance_levels(names) if chance else names)
    with on_device(device):
        scored = Scorer(run).score(run)
    return Report(analyse(scored, baseline, as_list(by), largest))


def _run_of(given: Any, metrics: str | Sequence[str] | None) -> Run:
    if is_path(given):
        return read_run(Path(given))
    report = given if isinstance(given, Report) else score(given, metrics=metrics)
    return report.findings.scored.run
