"""The work of `kbrr audit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kbrr.analysis.audit.engagingness import SOURCE_METRICS, engagingness
from kbrr.analysis.audit.figures import Aspect
from kbrr.analysis.audit.metrics import agreement_on, audit_metric, most_trusted
from kbrr.analysis.samples import response_scores
from kbrr.api.options import ChosenMetrics, Metrics, chosen_metrics
from kbrr.data.corpora import spread_sample
from kbrr.data.ratings import PUBLIC, Rated, on_aspects, public_ratings
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, unknown_name
from kbrr.intake.options import IntakeOptions
from kbrr.intake.pipeline import language_of
from kbrr.intake.rating_cells import scores_in
from kbrr.intake.ratings import rated_in_file, require_ratings
from kbrr.records import Request
from kbrr.runs.external import external_systems
from kbrr.runs.folder import read_run
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import ScoredRun, Scorer
from kbrr.specs.schema import Scoring
from kbrr.stats.correlation import is_constant

_DEFAULT_METRICS = "precision_k,recall_k,f1_k,rouge1_k,rouge2_k,rougeL_k,bleu_k,chrf_k,length"
_DEFAULT_BASELINE = "precision_k"
_RATED = "rated"


def audit(
    source: str,
    metrics: Metrics | None = None,
    aspects: Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    baseline: str | None = None,
    with_engagingness: bool = False,
    options: IntakeOptions | None = None,
) -> dict[str, Any]:
    """`source` is a public set, a file of rated responses, or a run folder that has ratings."""
    options = options or IntakeOptions()
    run = read_run(Path(source)) if source not in PUBLIC and Path(source).is_dir() else None
    installed = _automatic_metrics(run) if run else None
    listed = [metrics] if isinstance(metrics, str) else metrics
    chosen = chosen_metrics([*(listed or installed or [_DEFAULT_METRICS]), *filter(None, [baseline])])
    baseline = baseline or (_DEFAULT_BASELINE if _DEFAULT_BASELINE in chosen.names else None)
    rated = _rated(source, run, split, aspects, options)
    language = options.language or (run.setting.language if run else None)
    scoring = run.setting.scoring if run else None
    results = audit_rated(rated, chosen, limit, aspects, baseline, with_engagingness, language, scoring)
    return {"source": source, "baseline": baseline, "ratings": results}


def audit_rated(
    rated: Sequence[Rated],
    metrics: ChosenMetrics,
    limit: int | None,
    aspects: Sequence[str] = (),
    baseline: str | None = None,
    with_engagingness: bool = False,
    language: str | None = None,
    scoring: Scoring | None = None,
) -> dict[str, Any]:
    """By aspect: how far the raters agree with each other, and each metric with them."""
    rated = on_aspects(rated, aspects)
    if limit is not None:
        rated = [rated[int(example.id)] for example in spread_sample([reply.example for reply in rated], limit)]
    results: dict[str, Any] = {
        name: {
            "responses": len(Aspect.of(rated, name).places),
            "varies": not is_constant(Aspect.of(rated, name).ratings),
            "agreement": agreement_on(rated, name),
            "metrics": {},
        }
        for name in dict.fromkeys(name for reply in rated for name in reply.ratings)
    }
    usable = [
        name for name, result in results.items() if result["varies"] and not (result["agreement"] or {}).get("is_noise")
    ]
    if not usable:
        return results
    wanted = ChosenMetrics(list(dict.fromkeys([*metrics.names, *SOURCE_METRICS * with_engagingness])), metrics.own)
    scored = _scored(rated, wanted, language, scoring or Scoring())
    if baseline and not scored.metrics[baseline].is_additive:
        raise InputError(f"{baseline} has no score per response", "Choose another --baseline.")
    system = scored.systems[_RATED]
    place_of = {response.id: place for place, response in enumerate(system.responses)}
    order = np.array([place_of[reply.example.id] for reply in rated])
    scores = {name: response_scores(system, scored.metrics[name])[order] for name in system.statistics}
    for name in usable:
        aspect = Aspect.of(rated, name)
        results[name]["metrics"] = {
            metric: audit_metric(scored.metrics[metric], aspect, rated, scores, baseline) for metric in metrics.names
        }
        results[name]["most_trusted"] = most_trusted(
            [scored.metrics[metric_name] for metric_name in metrics.names], aspect, scores
        )
        if with_engagingness:
            rows = {metric: system.statistics[metric][order] for metric in SOURCE_METRICS}
            results[name]["engagingness"] = engagingness(aspect, rated, rows)
    return results


def _rated(
    source: str, run: Run | None, split: str | None, aspects: Sequence[str], options: IntakeOptions
) -> list[Rated]:
    if source in PUBLIC:
        return public_ratings(source, split)
    if run is not None:
        return _rated_in_run(run, aspects or _questions(run) or ["rating"])
    if not Path(source).is_file():
        raise unknown_name("rated set, file or run folder", source, PUBLIC)
    return rated_in_file(Path(source), aspects or ["rating"], options)


def _questions(run: Run) -> list[str]:
    return list(
        dict.fromkeys(
            name for system in run.systems.values() for response in system.responses for name in response.ratings
        )
    )


def _automatic_metrics(run: Run) -> list[str]:
    rated = {f"column:name={question}" for question in _questions(run)}
    return [name for name in run.metrics if ".py:" not in name and name not in rated]


def _rated_in_run(run: Run, aspects: Sequence[str]) -> list[Rated]:
    """The ratings were imported, or are columns of the file that was scored."""
    imported = _questions(run)
    if run.setting.task and not set(aspects) <= set(imported):
        raise InputError(
            f"{run.folders[0]} is a run of a task, and has no ratings under {min(set(aspects) - set(imported))!r}",
            "Collect some with `kbrr rate`, or add yours with `kbrr rate import`.",
        )
    examples, rated = {example.id: example for example in run.examples}, []
    for name, system in run.systems.items():
        for response in system.responses:
            example = response.example or examples[response.id]
            row = Row(f"{run.folders[0]}, {name} {response.id}", example.fields)
            given = {
                aspect: response.ratings[aspect]
                if aspect in imported
                else [score.value for score in scores_in(row, example.fields, aspect)]
                for aspect in aspects
            }
            rated.append(
                Rated(example, response.text, name, {aspect: ratings for aspect, ratings in given.items() if ratings})
            )
    require_ratings(rated, aspects, str(run.folders[0]), rated[0].example.fields)
    return [reply for reply in rated if reply.ratings]


def _scored(rated: Sequence[Rated], metrics: ChosenMetrics, language: str | None, scoring: Scoring) -> ScoredRun:
    examples = [reply.example for reply in rated]
    responses = [Request(reply.example, _RATED, 0).answer(reply.response.strip()) for reply in rated]
    setting = Setting.of(examples, language or language_of(examples)).model_copy(update={"scoring": scoring})
    systems = external_systems({_RATED: responses}, "error", {})
    run = Run(setting, examples, systems, metrics.names, own_metrics=metrics.own)
    return Scorer(run).score_with_shared_cache(run)
