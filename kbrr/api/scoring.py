"""`kbrr.score` and `kbrr.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.analysis.findings import analyse
from kbrr.api.inputs import aligned_columns, is_path, sources_of
from kbrr.api.options import as_list, checked_missing, metric_list
from kbrr.data.corpora import load_split, spread_sample
from kbrr.data.example_files import EXAMPLE_FIELDS, read_examples
from kbrr.data.outputs.formats import OutputReader
from kbrr.data.outputs.joining import join
from kbrr.data.outputs.standalone import aligned_examples, embedded_examples, numbered
from kbrr.errors import InputError
from kbrr.records import Example
from kbrr.report.report import Report
from kbrr.runs.external import outside_systems, scored_outside, standalone_run, task_run
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Missing, Run
from kbrr.runs.scoring import Scorer
from kbrr.specs.loading import load_task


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
) -> Report:
    """Score responses made elsewhere.

    `responses` is a path, a list of `Path`s, texts or rows, a data frame, or a mapping from system
    names to any of these. Their examples come from `task`, from the file `examples`, from the aligned
    lists `knowledge`, `references`, `contexts` and `groups`, or else from the rows themselves.
    `out` is a run folder to write, or True for one named after the settings.
    """
    names = None if metrics is None else metric_list(metrics)
    aligned = aligned_columns(knowledge=knowledge, reference=references, context=contexts, group=groups)
    if sum([task is not None, examples is not None, bool(aligned)]) > 1:
        raise InputError("The examples are given twice", "Give a task, an examples file, or aligned texts.")
    if task is None and (split or limit):
        raise InputError("A split or limit needs a task", "Name one with --task.")
    if task is not None and language:
        raise InputError("A task fixes its own language", "Leave --language out.")
    spec = None if task is None else load_task(task)
    fields = dict(fields or {})
    given: Sequence[Example] | None = None
    if spec is not None:
        given = load_split(spec, split)
    elif examples is not None:
        given = read_examples(Path(examples), {name: fields.pop(name) for name in EXAMPLE_FIELDS if name in fields})
    elif aligned:
        given = aligned_examples(aligned)
    sources = sources_of(responses, OutputReader(fields, given is None, lm_eval_filter))
    if not sources:
        raise InputError("There are no responses", "Give at least one system's.")
    if given is None or aligned:
        sources = [(name, source if source.is_aligned else numbered(source)) for name, source in sources]
    if given is None:
        given = embedded_examples([source for _, source in sources])
    chosen = list(given if limit is None else spread_sample(given, limit))
    file_hashes = {name: source.sha256 for name, source in sources}
    systems = outside_systems(join(sources, chosen, given, ignore_unknown), checked_missing(missing), file_hashes)
    run = task_run(spec, split, chosen, systems, names) if spec else standalone_run(chosen, systems, names, language)
    run = replace(run, metrics=metric_list(run.metrics, chance))
    with scored_outside(run, None if isinstance(out, bool) else Path(out), keep=out is True) as scored:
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
    run = replace(run, metrics=metric_list(metrics or run.metrics, chance))
    scored = Scorer(run.setting, run.examples, run.metrics).score(run)
    return Report(analyse(scored, baseline, as_list(by), largest))


def _run_of(given: Any, metrics: str | Sequence[str] | None) -> Run:
    if is_path(given):
        return read_run(Path(given))
    report = given if isinstance(given, Report) else score(given, metrics=metrics)
    return report.findings.scored.run
