"""`kbrr.run`."""

from collections.abc import Sequence
from pathlib import Path

from kbrr.analysis.breakdowns import slices_by
from kbrr.analysis.findings import analyse
from kbrr.analysis.pairing import baseline_pairs
from kbrr.api.options import Metrics, as_list, checked_missing, chosen_metrics, seed_count, task_metrics
from kbrr.data.corpora import load_split
from kbrr.models.device_choice import on_device
from kbrr.report.report import Report
from kbrr.runs.bench import bench_plan, choose_systems
from kbrr.runs.life_cycle import carried_out
from kbrr.runs.ray_cluster import ray_workers
from kbrr.runs.run import Missing, System, SystemRecord
from kbrr.specs.loading import load_task


def run(
    task: str | Path = "demo",
    systems: str | Sequence[str] = (),
    *,
    split: str | None = None,
    limit: int | None = None,
    seeds: int | None = None,
    metrics: Metrics | None = None,
    model: str | Path | None = None,
    baseline: str | None = None,
    by: str | Sequence[str] = (),
    chance: bool = False,
    attention: bool = False,
    missing: Missing = "error",
    out: str | Path | None = None,
    ray: str | None = None,
    device: str | None = None,
) -> Report:
    """Have systems reply to a task's examples, and score the replies. Repeat the call to resume.

    Args:
        task: A name from `kbrr list`, or a spec file.
        systems: Profiles, installed systems, spec files or `FILE.py:Class`. By default, the task's profiles.
        split, limit: Which examples: a split of the task, and the size of a fixed sample of it.
        seeds: How many times to sample each reply.
        metrics: By default, the task's.
        model: Run the systems on this model instead of their own.
        out: The run folder. By default one in `./runs`, named after the settings.

    The others are the options of `kbrr bench run`.

    Example:
        report = kbrr.run("demo", ["unbiased", "knowledge-5"], seeds=1, metrics="rouge1_k")
        report["knowledge-5"]["rouge1_k"].value
    """
    spec = load_task(task)
    by = as_list(by) or spec.by
    count = seed_count(seeds, spec)
    chosen = choose_systems(spec, as_list(systems), None if model is None else str(model))
    wanted = chosen_metrics(metrics, chance) if metrics else task_metrics(spec, chance)
    examples = list(load_split(spec, split, limit))
    # Mistakes in how the results are to be shown are found before the long work, not after it.
    baseline_pairs({system.name: System(SystemRecord(signature={}), (), system.name) for system in chosen}, baseline)
    for field in by:
        slices_by(field, examples, spec.language)
    with ray_workers(ray) as workers, on_device(device):
        plan = bench_plan(
            spec,
            chosen,
            examples,
            split=split,
            seeds=count,
            metrics=wanted.names,
            own_metrics=wanted.own,
            missing=checked_missing(missing),
            out=None if out is None else Path(out),
            workers=workers,
            attention=attention,
        )
        with carried_out(plan, workers) as scored:
            report = Report(analyse(scored, baseline, by)).with_attention(attention)
            report.save_beside_run(scored.run.folders[0])
    return report
