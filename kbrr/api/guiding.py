"""The work of `kbrr audit --guide`: every metric against people's ratings and against cheats."""

from pathlib import Path
from statistics import fmean
from typing import Any

from kbrr.api.auditing import audit_rated
from kbrr.api.cheating import audit_cheats
from kbrr.api.options import Metrics, chosen_metrics
from kbrr.data.ratings import Rated, public_ratings
from kbrr.intake.options import IntakeOptions
from kbrr.metrics.names import spelt_out
from kbrr.report.guide_tables import PURPOSES

_RATED_SETS = {
    "usr": (None, ["overall"]),
    "mtrag": (None, ["faithfulness", "appropriateness", "completeness", "naturalness"]),
    "ragtruth-qa": ("odd", ["supported"]),
}
_CHEATED_SETS, _CHEATED_EXAMPLES = ("usr", "mtrag"), 60
_WITH_GOLD = "mtrag"


def guide(metrics: Metrics | None, limit: int | None) -> dict[str, Any]:
    names = chosen_metrics(metrics or list(PURPOSES)).names
    found: dict[str, Any] = {name: {"agreement": {}, "won_by": {}} for name in names}
    for source, (split, aspects) in _RATED_SETS.items():
        rated = [_with_one_rating(reply, aspects) for reply in public_ratings(source, split)]
        for chosen, on_gold in ((_without_gold(names), False), ([n for n in names if _needs_gold(n)], True)):
            usable = [reply for reply in rated if reply.example.references or not on_gold]
            if chosen and usable:
                for name, figures in audit_rated(usable, chosen_metrics(chosen), limit)["rating"]["metrics"].items():
                    found[name]["agreement"][source] = _main_figure(figures)
    for source in _CHEATED_SETS:
        chosen = names if source == _WITH_GOLD else _without_gold(names)
        options = IntakeOptions(split="all", limit=limit or _CHEATED_EXAMPLES)
        for name, result in audit_cheats(source, chosen, options, Path())["metrics"].items() if chosen else ():
            found[name]["won_by"][source] = result["won_by"]
    return {"metrics": found}


def _needs_gold(name: str) -> bool:
    return spelt_out(name).side == "tg"


def _without_gold(names: list[str]) -> list[str]:
    return [name for name in names if not _needs_gold(name)]


def _with_one_rating(rated: Rated, aspects: list[str]) -> Rated:
    rating = fmean(fmean(rated.ratings[aspect]) for aspect in aspects)
    return Rated(rated.example, rated.response, rated.system, {"rating": [rating]})


def _main_figure(figures: dict[str, Any]) -> dict[str, Any] | None:
    by_response = figures.get("response")
    if not by_response:
        return None
    measure = "auc" if "auc" in by_response else "spearman"
    return {"measure": measure, **{name: value and round(value, 3) for name, value in by_response[measure].items()}}
