"""The work of `kbrr audit --cheats`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.analysis.audit.cheating import cheats_against, standing_of
from kbrr.analysis.audit.cheats import CHEATS, cheating_replies
from kbrr.api.options import Metrics, chosen_metrics
from kbrr.api.responses import RATED_RUNS, run_of
from kbrr.data.corpora import spread_sample
from kbrr.errors import InputError
from kbrr.intake.options import IntakeOptions
from kbrr.leaderboard.boards import BOARD_FILE
from kbrr.leaderboard.loading import board_run
from kbrr.metrics.base import targets_of
from kbrr.metrics.names import spelt_out
from kbrr.metrics.overall import OVERALL, can_rank
from kbrr.records import Request
from kbrr.runs.external import external_systems
from kbrr.runs.run import Run, Setting, System
from kbrr.runs.scoring import Scorer
from kbrr.specs import registry

_DEFAULT_METRICS = ("precision_k", "recall_k", "rouge1_k", "chrf_k", "chrf_tg", "specificity")


def audit_cheats(source: str, metrics: Metrics | None, options: IntakeOptions, root: Path) -> dict[str, Any]:
    """`source` is a task, a board, a rated set, a file or a run folder. `root` holds the boards."""
    run = _sampled(_real_run(source, options, root), options.limit)
    chosen = chosen_metrics(metrics or _default_metrics(run))
    run = replace(run, metrics=chosen.names, own_metrics=chosen.own)
    scorer = Scorer(run)
    directed = [name for name in run.metrics if scorer.metrics[name].better]
    if not directed:
        raise InputError("None of these metrics is better when higher or lower", "Name one that can rank systems.")
    standing = standing_of(scorer.score_with_shared_cache(run), directed[0])
    best = max(run.systems, key=lambda name: standing.get(name, float("-inf")))
    # A cheat that is made from the best system's replies is the hardest to resist.
    replies = {response.id: response.text for response in run.systems[best].responses}
    cheats = {
        f"cheat:{name}": [Request(example, name, 0).answer(texts[example.id]) for example in run.examples]
        for name, texts in cheating_replies(run.examples, replies)
    }
    scored = scorer.score_with_shared_cache(
        replace(run, systems={**run.systems, **external_systems(cheats, "error", {})})
    )
    built = [name.removeprefix("cheat:") for name in cheats]
    return {
        "source": source,
        "examples": len(run.examples),
        "made_from": best,
        "cheats": {name: {"kind": CHEATS[name].kind, "description": CHEATS[name].description} for name in built},
        "metrics": {name: cheats_against(scored, name, run.systems) for name in directed},
    }


def _real_run(source: str, options: IntakeOptions, root: Path) -> Run:
    """A task's real systems are the entries of its board. With no board, its gold replies stand in."""
    is_task = source in registry.spec_files("task") or source.endswith(".toml")
    folders = [Path(source)]
    if is_task and options.split is None:
        folders.append(root / source)
    for folder in folders:
        if (folder / BOARD_FILE).is_file():
            return board_run(folder)
    if is_task and source not in RATED_RUNS:
        return run_of([], replace(options, task=source), ())
    run = run_of(source, options, ())
    real = {name: system for name, system in run.systems.items() if not _is_given(system, run)}
    return replace(run, systems=real or run.systems)


def _is_given(system: System, run: Run) -> bool:
    """A reference row, or the gold replies under another name."""
    gold = {example.id: example.references for example in run.examples}
    return system.record.reference or all(response.text.strip() in gold[response.id] for response in system.responses)


def _sampled(run: Run, limit: int | None) -> Run:
    """Each system's first seed, as a cheat has one."""
    examples = spread_sample(run.examples, limit or len(run.examples))
    ids, systems = {example.id for example in examples}, {}
    for name, system in run.systems.items():
        seed = system.record.seeds[0]
        responses = [response for response in system.responses if response.seed == seed and response.id in ids]
        record = system.record.model_copy(update={"seeds": [seed], "missing": "empty", "reference": False})
        systems[name] = replace(system, record=record, responses=responses)
    identity = Setting.of(examples, "").model_dump(include={"examples", "examples_fingerprint"})
    return replace(run, setting=run.setting.model_copy(update=identity), examples=examples, systems=systems)


def _default_metrics(run: Run) -> Sequence[str]:
    def has_its_side(name: str) -> bool:
        side = spelt_out(name).side or "src"
        return any(targets_of(example, side) for example in run.examples)

    lexical = list(filter(has_its_side, _DEFAULT_METRICS))
    return [OVERALL, *lexical] if can_rank(run.examples, run.setting.language) else lexical
