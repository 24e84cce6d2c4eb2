"""Merges runs on the same examples into one, so that their systems can be compared."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kbrr.errors import InputError, unknown_name
from kbrr.runs.run import Run, System, moved
from kbrr.storage import differences, fingerprint_all


def merge(runs: Sequence[Run], only: Sequence[str] = ()) -> Run:
    """Systems of several tasks become TASK/SYSTEM. Rivals for one name become FOLDER/SYSTEM."""
    labels = _labels(runs)
    for run, label in zip(runs[1:], labels[1:], strict=True):
        if changed := differences(runs[0].setting.evaluation(), run.setting.evaluation()):
            raise InputError(
                f"{labels[0]} and {label} were not scored on the same examples: {'; '.join(changed[:2])}",
                "Run both with one split and limit. For files, score them together with --missing skip.",
            )
    tasks = {run.setting.task for run in runs if run.setting.task}
    rivals: dict[str, list[tuple[System, str]]] = defaultdict(list)
    seen = set()
    for run, label in zip(runs, labels, strict=True):
        origin = (run.setting.task or label) if len(tasks) > 1 else ""
        for name, system in _on_examples_of(runs[0], run).items():
            identity = (name, "" if system.record.reference else origin, _content(system))
            # Two runs of a task often repeat a system. Two files that are equal were still meant to be compared.
            if identity not in seen or not (system.record.reference or run.setting.task):
                seen.add(identity)
                rivals[_full_name(origin, name)].append((replace(system, origin=origin), label))
    systems = {}
    for alike in rivals.values():
        for system, label in alike:
            origin = label if len(alike) > 1 else system.origin
            systems[_full_name(origin, system.own_name)] = replace(system, origin=origin)
    shared = [name for name in runs[0].metrics if all(name in run.metrics for run in runs)]
    setting = next((run.setting for run in runs if run.setting.task), runs[0].setting)
    if len(tasks) > 1:
        setting = setting.model_copy(update={"task": ", ".join(sorted(tasks))})
    ordered = dict(sorted(_selected(systems, only).items(), key=lambda item: item[1].record.reference))
    folders = [folder for run in runs for folder in run.folders]
    records = {name: record for run in runs for name, record in run.metric_records.items()}
    own_metrics = {name: factory for run in runs for name, factory in run.own_metrics.items()}
    return Run(setting, runs[0].examples, ordered, shared, folders, records, own_metrics)


def _on_examples_of(first: Run, run: Run) -> Mapping[str, System]:
    """Runs on the same texts may differ in their other columns, which a metric can read."""
    if run is first:
        return run.systems
    sources, targets = ({example.id: example for example in either.examples} for either in (run, first))
    differing = {key for key, example in sources.items() if example.digest() != targets[key].digest()}
    systems = {}
    for name, system in run.systems.items():
        responses = [
            moved(response, sources[response.id], targets[response.id]) if response.id in differing else response
            for response in system.responses
        ]
        systems[name] = replace(system, responses=responses)
    return systems


def _selected(systems: dict[str, System], only: Sequence[str]) -> dict[str, System]:
    for name in only:
        if not any(name in (full_name, system.own_name) for full_name, system in systems.items()):
            raise unknown_name("system", name, systems)
    return {name: system for name, system in systems.items() if not only or name in only or system.own_name in only}


def _labels(runs: Sequence[Run]) -> list[str]:
    names = [run.folders[0].resolve().name if run.folders else "run" for run in runs]
    return [f"{name}-{number}" if names.count(name) > 1 else name for number, name in enumerate(names, start=1)]


def _full_name(origin: str, name: str) -> str:
    return f"{origin}/{name}" if origin else name


def _content(system: System) -> str:
    texts = sorted((response.id, response.seed, response.text) for response in system.responses)
    return fingerprint_all([system.record.missing if not system.record.reference else "", *texts])
