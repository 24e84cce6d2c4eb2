"""The sentences in which a board explains itself."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from kbrr.analysis.standings import Contender, Ranking, Standings
from kbrr.errors import quantity
from kbrr.metrics.names import describe, spelt_out
from kbrr.report.guide_tables import SETS, saved_guide, winning_kinds
from kbrr.specs import registry
from kbrr.specs.loading import load_task
from kbrr.specs.secrets import published

_NAMED_RIVALS = 3
_DIRECTIONS = {"higher": "Higher is better.", "lower": "Lower is better.", None: "Neither more nor less is better."}


class MetricText(NamedTuple):
    label: str
    meaning: str
    direction: str
    agreement: str
    cheats: str


def label_of(metric: str) -> str:
    parsed = spelt_out(metric)
    if parsed.family != "column":
        return metric
    return parsed.settings.get("name", metric).replace("_", " ") + (" (assisted)" if parsed.assistant else "")


def task_description(standings: Standings) -> str:
    task = standings.setting.task
    if task in registry.spec_files("task") and (description := load_task(str(task)).description):
        return f"{description}."
    return "Each system replied to the same examples."


def metric_text(standings: Standings, metric: str) -> MetricText:
    audited = saved_guide().get(metric, {"agreement": {}, "won_by": {}})
    figures = [
        f"{'AUC' if figure['measure'] == 'auc' else 'Spearman'} {figure['value']:.2f} on {SETS[source]}"
        for source, figure in audited["agreement"].items()
        if figure and figure["value"] is not None
    ]
    kinds = winning_kinds(audited)
    return MetricText(
        label=label_of(metric),
        meaning=describe(metric),
        direction=_DIRECTIONS[standings.rules[metric].better],
        agreement=f"Agreement with people: {', '.join(figures)}." if figures else "",
        cheats="" if kinds == "n/a" else f"Cheats that win it: {kinds}.",
    )


def lead_sentence(standings: Standings, metric: str, ranking: Ranking) -> str:
    label = label_of(metric)
    if len(ranking.order) < 2:
        return "There are not yet two systems to compare."
    leader, *others = ranking.order
    tests = {
        difference.baseline if difference.system == leader else difference.system: difference
        for difference in ranking.differences
        if leader in (difference.system, difference.baseline)
    }
    if all(test.p is None for test in tests.values()):
        return f"{leader} is first on {label}. That is untested, so it may be chance."
    level = [name for name in others if not tests[name].is_significant]
    if not level:
        return f"{leader} leads on {label}, and its lead over every other system is real (p < 0.05)."
    rivals = (
        level
        if len(level) <= _NAMED_RIVALS
        else [*level[: _NAMED_RIVALS - 1], quantity(len(level) - _NAMED_RIVALS + 1, "other")]
    )
    listed = " and ".join(filter(None, [", ".join(rivals[:-1]), rivals[-1]]))
    return f"{leader} is first on {label}, but its lead over {listed} may be chance."


def system_description(contender: Contender) -> str:
    record = contender.system.record
    if record.description:
        return record.description
    settings = published(record.signature)
    if "generator" not in settings:
        return "Replies that were made elsewhere"
    model = str(settings.get("model", ""))
    writer = model.partition("@")[0] or f"The generator {settings['generator']}"
    if "+adapter" in model:
        writer += " with a trained adapter"
    profile = settings.get("profile")
    biases = profile.get("bias") if isinstance(profile, Mapping) else None
    if not isinstance(biases, Mapping):
        return writer
    return f"{writer}. Its attention is multiplied " + " and ".join(
        f"by {str(strength).removesuffix('.0')} on the {segment}" for segment, strength in biases.items()
    )


def system_settings(contender: Contender) -> str:
    """Only those that are known to be safe, since a report is sent round."""
    signature: Mapping[str, Any] = published(contender.system.record.signature)
    return json.dumps(signature, ensure_ascii=False) if "generator" in signature else ""
