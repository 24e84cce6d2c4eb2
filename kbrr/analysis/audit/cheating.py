"""Which cheats each metric puts above which real systems."""

from collections.abc import Collection
from typing import Any

from kbrr.analysis.audit.cheats import CHEATS
from kbrr.analysis.comparing import Comparer
from kbrr.analysis.silence import ranking_score
from kbrr.runs.scoring import ScoredRun

_MARGIN = 1e-6


def standing_of(scored: ScoredRun, metric_name: str) -> dict[str, float]:
    """What each system is ranked by: more is better, and a silence counts as the worst reply."""
    comparer, metric = Comparer(scored), scored.metrics[metric_name]
    standing = {}
    for name in scored.systems:
        if metric.is_additive:
            totals = comparer.ranking_totals(name, metric, comparer.everything).sum(axis=0)
            standing[name] = float(ranking_score(metric)(totals))
        elif (value := comparer.estimate(name, metric, comparer.everything).value) is not None:
            standing[name] = metric.sign * value
    return standing


def cheats_against(scored: ScoredRun, metric_name: str, real: Collection[str]) -> dict[str, Any]:
    comparer, metric = Comparer(scored), scored.metrics[metric_name]
    standing = standing_of(scored, metric_name)
    values = {name: comparer.estimate(name, metric, comparer.everything).value for name in scored.systems}
    ranked = sorted((name for name in real if name in standing), key=lambda name: -standing[name])
    cheats = {}
    for name in (name for name in scored.systems if name not in real):
        beaten = [system for system in ranked if name in standing and standing[name] > standing[system] + _MARGIN]
        cheats[name.removeprefix("cheat:")] = {"value": values[name], "beats": beaten}
    return {
        "signature": metric.signature,
        "systems": {name: values[name] for name in ranked},
        "best": next(iter(ranked), None),
        "cheats": cheats,
        "won_by": [name for name in CHEATS if ranked and name in cheats and cheats[name]["beats"] == ranked],
    }
