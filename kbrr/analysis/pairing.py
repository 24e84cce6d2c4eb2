"""Decides which system is compared with which."""

from collections.abc import Mapping

from kbrr.errors import unknown_name
from kbrr.runs.run import System

UNBIASED = "unbiased"


def baseline_pairs(systems: Mapping[str, System], baseline: str | None) -> list[tuple[str, str]]:
    """(system, baseline) pairs. Reference rows take part only when the baseline is one of them.

    `baseline` is a system, or for merged runs a task (equal profiles are paired), or a name that
    several tasks have (each system is compared with its own task's).
    """
    by_origin = {(system.origin, system.own_name): name for name, system in systems.items()}
    own_names = {own_name for _, own_name in by_origin}
    if baseline is None:
        baseline = UNBIASED if UNBIASED in own_names else next(iter(systems))
    if baseline in systems:
        baselines = dict.fromkeys(systems, baseline)
    elif baseline in own_names:
        first = next(name for (_, own_name), name in by_origin.items() if own_name == baseline)
        baselines = {name: by_origin.get((system.origin, baseline), first) for name, system in systems.items()}
    elif baseline and any(origin == baseline for origin, _ in by_origin):
        baselines = {name: by_origin.get((baseline, system.own_name), name) for name, system in systems.items()}
    else:
        raise unknown_name("baseline", baseline, sorted({*systems, *(origin for origin, _ in by_origin if origin)}))
    return [
        (name, other)
        for name, other in baselines.items()
        if name != other and (systems[other].record.reference or not systems[name].record.reference)
    ]
