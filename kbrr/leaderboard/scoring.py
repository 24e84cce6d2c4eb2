"""Scores systems as a board does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.analysis.standings import Contender, contenders_of
from kbrr.data.corpora import spread_sample
from kbrr.leaderboard.boards import Board
from kbrr.metrics.names import is_neural
from kbrr.records import Example
from kbrr.runs.external import task_run
from kbrr.runs.run import Run, Setting, System
from kbrr.runs.scoring import Scorer


def scored_on(
    board: Board, examples: Sequence[Example], systems: Mapping[str, System], saved_in: Sequence[Path] | None = ()
) -> dict[str, Contender]:
    """Scores are reused from the shared cache and the run folders `saved_in`. With None, none is trusted."""
    if not systems:
        return {}
    sampled = [name for name in board.metrics if is_neural(name)] if board.neural_sample else []
    on_all = Run(board.setting, examples, systems, [name for name in board.metrics if name not in sampled])
    contenders = _contenders(on_all, saved_in)
    if not sampled:
        return contenders
    sample = spread_sample(examples, board.neural_sample or len(examples))
    identity = Setting.of(sample, "").model_dump(include={"examples", "examples_fingerprint"})
    on_sample = _contenders(Run(board.setting.model_copy(update=identity), sample, systems, sampled), saved_in)
    return {name: _joined(contenders[name], on_sample[name], board.metrics) for name in systems}


def reference_systems(board: Board, examples: Sequence[Example], taken: Mapping[str, System]) -> dict[str, System]:
    run = task_run(board.task(), board.setting.split, examples, taken, board.metrics)
    return {name: system for name, system in run.systems.items() if name not in taken}


def _contenders(run: Run, saved_in: Sequence[Path] | None) -> dict[str, Contender]:
    if saved_in is None:
        return contenders_of(Scorer(run).score(run))
    return contenders_of(Scorer(run).score_with_shared_cache(replace(run, folders=list(saved_in))))


def _joined(on_all: Contender, on_sample: Contender, order: Sequence[str]) -> Contender:
    estimates = {**on_all.estimates, **on_sample.estimates}
    sampled = {(reply.id, reply.seed): reply for reply in on_sample.replies}
    replies = []
    for reply in on_all.replies:
        more = sampled.get((reply.id, reply.seed))
        replies.append(more._replace(scores=reply.scores | more.scores) if more else reply)
    return replace(
        on_all,
        estimates={name: estimates[name] for name in order},
        totals={**on_all.totals, **on_sample.totals},
        replies=replies,
    )
