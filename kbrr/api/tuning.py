"""`kbrr.tune`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis import tuning
from kbrr.analysis.comparing import Comparer
from kbrr.analysis.findings import analyse
from kbrr.analysis.pairing import UNBIASED
from kbrr.analysis.silence import ranking_score
from kbrr.api.options import Metrics, as_list, chosen_metrics, seed_count, task_metrics
from kbrr.data.corpora import load_split
from kbrr.errors import InputError
from kbrr.metrics.names import first_of_side, parse
from kbrr.metrics.overall import OVERALL, can_rank
from kbrr.models.device_choice import on_device
from kbrr.records import Example
from kbrr.report.report import Report
from kbrr.report.tuning import tuning_appendix
from kbrr.runs.bench import bench_plan, choose_systems
from kbrr.runs.life_cycle import carried_out
from kbrr.runs.ray_cluster import ray_workers
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import ScoredRun, Scorer
from kbrr.specs.loading import load_task
from kbrr.specs.schema import TaskSpec
from kbrr.specs.systems import profile_families, users_systems

MARGINS = {"chrf_tg": 1.0, "faithfulness_k": 5.0}


def tune(
    task: str | Path,
    systems: str | Sequence[str] = (),
    *,
    maximise: str | None = None,
    margins: Mapping[str, float] | None = None,
    split: str | None = None,
    limit: int | None = None,
    valid_limit: int | None = None,
    seeds: int | None = None,
    metrics: Metrics | None = None,
    model: str | Path | None = None,
    attention: bool = False,
    out: str | Path | None = None,
    ray: str | None = None,
    device: str | None = None,
) -> Report:
    """Choose a setting of each of `systems` on the validation split, then run only those on the test split.

    Args:
        systems: Swept specs, or families of profiles. By default, the task's families.
        maximise: The metric that decides. By default, `overall`.
        margins: By metric, the largest loss against `unbiased` that a choice may have.
        valid_limit: The size of a fixed sample of the validation split.
        out: A folder for the two run folders, which are named by split.

    The others are as in `kbrr.run`.

    Example:
        print(kbrr.tune("dstc11-long", "knowledge", valid_limit=20, limit=20, seeds=1).to_markdown())
    """
    spec = load_task(task)
    valid_split, split = _splits(spec, split)
    families = {name: users_systems(name, spec) for name in as_list(systems) or profile_families(spec)}
    if not families or UNBIASED not in spec.profiles:
        raise InputError(f"{spec.name} has nothing to tune", "It needs the profile `unbiased`, and a swept --system.")
    members = {name: [system.name for system in family if not system.reference] for name, family in families.items()}
    everything = choose_systems(spec, [UNBIASED, *families], None if model is None else str(model))
    valid, test = list(load_split(spec, valid_split, valid_limit)), list(load_split(spec, split, limit))
    maximise, margins = maximise or _default_goal(spec, valid), _checked(MARGINS if margins is None else margins)
    deciding = chosen_metrics([maximise, *margins])
    shown = chosen_metrics(metrics) if metrics else task_metrics(spec)
    judged, reported = deciding.names, list(dict.fromkeys([*shown.names, *deciding.names]))
    own_metrics = {**shown.own, **deciding.own}
    scorers = {
        name: Scorer(Run(Setting.of_task(spec, valid_split, valid), valid, {}, [name], own_metrics=own_metrics))
        for name in reported
    }
    if undirected := [name for name in judged if scorers[name].metrics[name].better is None]:
        raise InputError(f"Neither more nor less {undirected[0]} is better", "Tune on another metric.")
    lower_is_better = frozenset(name for name in judged if scorers[name].metrics[name].better == "lower")
    goal = tuning.Goal(maximise, margins, lower_is_better)
    count = seed_count(seeds, spec)
    folders = {name: None if out is None else Path(out, name) for name in (valid_split, split)}
    with ray_workers(ray) as workers, on_device(device):
        candidates = [system for system in everything if not system.reference]
        plan = bench_plan(
            spec,
            candidates,
            valid,
            valid_split,
            count,
            [maximise],
            out=folders[valid_split],
            workers=workers,
            own_metrics=own_metrics,
        )
        with carried_out(plan, workers) as scored:
            tuned = tuning.tune(members, goal, lambda system, metric: _score(scored, scorers[metric], system, metric))
            appendix = tuning_appendix(tuned, scored.run.setting)
        kept = [
            system for system in everything if system.reference or system.name in (UNBIASED, *tuned.chosen.values())
        ]
        plan = bench_plan(
            spec,
            kept,
            test,
            split,
            count,
            reported,
            out=folders[split],
            workers=workers,
            attention=attention,
            own_metrics=own_metrics,
        )
        with carried_out(plan, workers) as scored:
            report = Report(analyse(scored, by=spec.by), [appendix]).with_attention(attention)
            report.save_beside_run(scored.run.folders[0])
    return report


def _splits(task: TaskSpec, split: str | None) -> tuple[str, str]:
    valid, test = task.corpus.valid_split, split or task.corpus.default_split
    if valid is None:
        raise InputError(f"The task {task.name} has no validation split", "Set corpus.valid_split in its spec.")
    if valid == test:
        raise InputError(f"A choice made on {valid} cannot be reported on {valid}", "Name another --split.")
    return valid, test


def _default_goal(task: TaskSpec, examples: Sequence[Example]) -> str:
    if can_rank(examples, task.language):
        return OVERALL
    name = first_of_side([*task.ranked_by, *task.metrics], "k") or "recall_k"
    parse(name)  # A spec never names a file of code.
    return name


def _checked(margins: Mapping[str, float]) -> dict[str, float]:
    for name, margin in margins.items():
        if not 0 <= margin < math.inf:
            raise InputError(f"The margin of {name} is {margin}", "Give the largest loss that you accept: 0 or more.")
    return dict(margins)


def _score(scored: ScoredRun, scorer: Scorer, system: str, metric: str) -> float | None:
    """One system at a time, since a neural margin is worth measuring for only a few.

    Choosing is ranking, so a silence counts as the worst reply.
    """
    run = replace(scored.run, systems={system: scored.run.systems[system]}, metrics=[metric])
    rescored = scorer.score(run, save_to=run.folders[0])
    comparer, bound = Comparer(rescored), rescored.metrics[metric]
    value = comparer.estimate(system, bound, comparer.everything).value
    if value is None or not bound.is_additive:
        return value
    return bound.sign * float(
        ranking_score(bound)(comparer.ranking_totals(system, bound, comparer.everything).sum(axis=0))
    )
