"""The work of `kbrr audit`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kbrr.analysis.audit.engagingness import SOURCE_METRICS, engagingness
from kbrr.analysis.audit.figures import Aspect
from kbrr.analysis.audit.metrics import agreement_on, audit_metric
from kbrr.analysis.samples import response_scores
from kbrr.api.options import metric_list
from kbrr.data.corpora import spread_sample
from kbrr.data.ratings import Rated, load_ratings
from kbrr.errors import InputError
from kbrr.records import Request
from kbrr.runs.external import language_of, outside_systems
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import ScoredRun, Scorer
from kbrr.stats.correlation import is_constant

_DEFAULT_METRICS = "precision_k,recall_k,f1_k,rouge1_k,rouge2_k,rougeL_k,bleu_k,chrf_k,length"
_DEFAULT_BASELINE = "precision_k"
_RATED = "rated"


def audit(
    source: str,
    metrics: str | Sequence[str] | None = None,
    aspects: Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    baseline: str | None = None,
    with_engagingness: bool = False,
    fields: Mapping[str, str] | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    names = metric_list([*metric_list(metrics or _DEFAULT_METRICS), *filter(None, [baseline])])
    baseline = baseline or (_DEFAULT_BASELINE if _DEFAULT_BASELINE in names else None)
    rated = load_ratings(source, split, aspects, fields or {})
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
        scored = _scored(rated, metric_list([*names, *SOURCE_METRICS * with_engagingness]), language)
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


def _scored(rated: Sequence[Rated], metrics: Sequence[str], language: str | None) -> ScoredRun:
    examples = [each.example for each in rated]
    responses = [Request(each.example, _RATED, 0).answer(each.response.strip()) for each in rated]
    setting = Setting.of(examples, language or language_of(examples))
    run = Run(setting, examples, outside_systems({_RATED: responses}, "error", {}), metrics)
    return Scorer(run).score_with_shared_cache(run)
