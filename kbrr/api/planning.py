"""`kbrr.power`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.analysis.comparing import Comparer
from kbrr.analysis.pairing import baseline_pairs
from kbrr.analysis.planning import plan
from kbrr.api.options import as_list, chosen_metrics
from kbrr.errors import InputError
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.scoring import Scorer


def power(
    *runs: str | Path,
    metric: str,
    delta: float | None = None,
    baseline: str | None = None,
    systems: str | Sequence[str] = (),
) -> dict[str, Any]:
    """Say how many examples and groups it takes to find a difference 80% of the time.

    Args:
        runs: The run folders of a pilot, with two systems or more.
        metric: A metric that has a score per response.
        delta: The difference to find. With None, the answer is the smallest that the pilot could find.
        baseline: The system that the others are tested against.
        systems: Take only these.

    Example:
        kbrr.power("runs/pilot", metric="overall", delta=2)["examples"]
    """
    if delta is not None and not 0 < abs(delta) < math.inf:
        raise InputError(f"The difference to find is {delta}", "Give one above 0, on the metric's own scale.")
    run = merge([read_run(Path(folder)) for folder in runs], as_list(systems))
    chosen = chosen_metrics(metric, saved=run.metrics)
    if len(chosen.names) > 1:
        raise InputError("A plan is for one metric", "Name the one that decides.")
    run = replace(run, metrics=chosen.names, own_metrics=chosen.own)
    pairs = baseline_pairs(run.systems, baseline)
    if not pairs:
        raise InputError("The pilot has no two systems to compare", "Add one, or name a reference row as --baseline.")
    scored = Scorer(run).score(run, caches_neural=True)
    bound = scored.metrics[chosen.names[0]]
    if not bound.is_additive:
        raise InputError(f"{bound.name} is not a sum over examples, and so has no test", "Plan for another metric.")
    return plan(Comparer(scored), pairs, bound, delta and abs(delta))
