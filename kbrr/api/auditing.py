"""The work of `kbrr audit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kbrr.analysis.audit.engagingness import SOURCE_METRICS, engagingness
from kbrr.analysis.audit.figures import Aspect
from kbrr.analysis.audit.metrics import agreement_on, audit_metric
from kbrr.analysis.samples import response_scores
from kbrr.api.options import ChosenMetrics, Metrics, chosen_metrics
from kbrr.data.corpora import spread_sample
from kbrr.data.ratings import PUBLIC, Rated, on_aspects, public_ratings
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, unknown_name
from kbrr.intake.options import IntakeOptions
from kbrr.intake.pipeline import language_of
from kbrr.intake.ratings import rated_in_file, require_ratings, scores_in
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
    """`source` is a public set, a file of rated responses, or the run folder of such a file."""
    options = options or IntakeOptions()
    run = read_run(Path(source)) if source not in PUBLIC and Path(source).is_dir() else None
    installed = [name for name in run.metrics if ".py:" not in name] if run else None
    listed = [metrics] if isinstance(metrics, str) else metrics
    chosen = chosen_metrics([*(listed or installed or [_DEFAULT_METRICS]), *filter(None, [baseline])])
    names = chosen.names
    baseline = baseline or (_DEFAULT_BASELINE if _DEFAULT_BASELINE in names else None)
    rated = on_aspects(_rated(source, run, split, aspects, options), aspects)
    if limit is not None:
        rated = [rated[int(example.id)] for example in spread_sample([each.example for each in rated], limit)]
    results: dict[str, Any] = {
        name: {
            "responses": len(Aspect.of(rated, name).places),
            "varies": not is_constant(Aspect.of(rated, name).ratings),
            "agreement": agreement_on(rated, name),
            "metrics": {},
        }
        for name in dict.fromkeys(name for each in rated for name in each.ratings)
    }
    usable = [name for name, own in results.items() if own["varies"] and not (own["agreement"] or {}).get("is_noise")]
    if usable:
        wanted = ChosenMetrics(list(dict.fromkeys([*names, *SOURCE_METRICS * with_engagingness])), chosen.own)
        language = options.language or (run.setting.language if run else None)
        scored = _scored(rated, wanted, language, run.setting.scoring if run else Scoring())
        if baseline and not scored.metrics[baseline].is_additive:
            raise InputError(f"{baseline} has no score per response", "Choose another --baseline.")
        system = scored.systems[_RATED]
        place_of = {response.id: place for place, response in enumerate(system.responses)}
        order = np.array([place_of[each.example.id] for each in rated])
        scores = {name: response_scores(system, scored.metrics[name])[order] for name in system.statistics}
        for name in usable:
            aspect = Aspect.of(rated, name)
            results[name]["metrics"] = {
                each: audit_metric(scored.metrics[each], aspect, rated, scores, baseline) for each in names
            }
            if with_engagingness:
                rows = {each: system.statistics[each][order] for each in SOURCE_METRICS}
                results[name]["engagingness"] = engagingness(aspect, rated, rows)
    return {"source": source, "baseline": baseline, "ratings": results}


def _rated(
    source: str, run: Run | None, split: str | None, aspects: Sequence[str], options: IntakeOptions
) -> list[Rated]:
    if source in PUBLIC:
        return public_ratings(source, split)
    if run is not None:
        return _rated_in_run(run, aspects or ["rating"])
    if not Path(source).is_file():
        raise unknown_name("rated set, file or run folder", source, PUBLIC)
    return rated_in_file(Path(source), aspects or ["rating"], options)


def _rated_in_run(run: Run, aspects: Sequence[str]) -> list[Rated]:
    """The ratings are columns of the file that was scored."""
    if run.setting.task:
        raise InputError(
            f"{run.folders[0]} is a run of a task, whose fields do not rate its responses",
            "Write it out with `kbrr compare --per-example FILE --with-texts`, add the ratings, and audit that file.",
        )
    examples, rated = {example.id: example for example in run.examples}, []
    for name, system in run.systems.items():
        for response in system.responses:
            example = response.example or examples[response.id]
            row = Row(f"{run.folders[0]}, {name} {response.id}", example.fields)
            ratings = {aspect: scores for aspect in aspects if (scores := scores_in(row, example.fields, aspect))}
            rated.append(Rated(example, response.text, name, ratings))
    require_ratings(rated, aspects, str(run.folders[0]), rated[0].example.fields)
    return rated


def _scored(rated: Sequence[Rated], metrics: ChosenMetrics, language: str | None, scoring: Scoring) -> ScoredRun:
    examples = [each.example for each in rated]
    responses = [Request(each.example, _RATED, 0).answer(each.response.strip()) for each in rated]
    setting = Setting.of(examples, language or language_of(examples)).model_copy(update={"scoring": scoring})
    systems = external_systems({_RATED: responses}, "error", {})
    run = Run(setting, examples, systems, metrics.names, own_metrics=metrics.own)
    return Scorer(run).score_with_shared_cache(run)
