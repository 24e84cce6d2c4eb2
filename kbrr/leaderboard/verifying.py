"""Recomputes entries from their outputs, trusting nothing that they claim."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from kbrr.analysis.judged_replies import JudgedReply, PlacedClaim
from kbrr.analysis.silence import UNPRICED
from kbrr.analysis.standings import Contender
from kbrr.data.corpora import load_split
from kbrr.errors import InputError, first_few
from kbrr.leaderboard.boards import BOARD_FILE, FORMAT, Board, board_folders, entry_folders, read_board
from kbrr.leaderboard.entries import (
    MANIFEST,
    OUTPUTS,
    REPLIES,
    SCORES,
    STATISTICS,
    EntryManifest,
    read_entry,
    read_manifest,
    read_outputs,
)
from kbrr.leaderboard.references import saved_reference_rows
from kbrr.leaderboard.rescoring import is_outdated
from kbrr.leaderboard.scoring import scored_on
from kbrr.metrics.names import is_neural
from kbrr.records import DECISION_LINE
from kbrr.specs.systems import curve_of

LEXICAL = "lexical"
_LEXICAL_TOLERANCE, _NEURAL_TOLERANCE, _REPLY_TOLERANCE = 1e-6, 0.01, 0.1


@dataclass
class Verdict:
    entry: str
    verified: list[str]
    skipped: list[str]
    problems: list[str] = field(default_factory=list)


def verify(root: Path, paths: Sequence[Path], metrics: Sequence[str] | None) -> list[Verdict]:
    """Verify the named boards and entries, or all. `metrics` may hold the word `lexical`."""
    wanted: dict[Path, list[Path]] = {}
    for path in paths or board_folders(root):
        is_board = (path / BOARD_FILE).is_file()
        if not (is_board or (path.is_dir() and (path.parent / BOARD_FILE).is_file())):
            raise InputError(f"{path} is neither a board nor an entry", f"Name a folder under {root}.")
        wanted.setdefault(path if is_board else path.parent, []).extend(entry_folders(path) if is_board else [path])
    verdicts = [
        verdict
        for board, entries in wanted.items()
        for verdict in _verify_board(board, list(dict.fromkeys(entries)), metrics)
    ]
    if not any(verdict.verified or verdict.problems for verdict in verdicts):
        raise InputError("No entry has any of these metrics, so nothing was verified", "Name others, or none.")
    return verdicts


def _verify_board(folder: Path, entries: Sequence[Path], only: Sequence[str] | None) -> list[Verdict]:
    board = read_board(folder)
    metrics = [
        name for name in board.metrics if only is None or name in only or (LEXICAL in only and not is_neural(name))
    ]
    skipped = [name for name in board.metrics if name not in metrics]
    examples, whole_split = board.examples(), load_split(board.task(), board.setting.split)
    verdicts, claims = {str(entry): Verdict(str(entry), metrics, skipped) for entry in entries}, {}
    for entry in entries:
        try:
            claims[str(entry)] = read_entry(entry, read_outputs(entry, examples, whole_split))
        except InputError as error:
            verdicts[str(entry)] = Verdict(str(entry), [], board.metrics, [error.cause])
    rows = saved_reference_rows(folder, board, examples) if list(entries) == entry_folders(folder) else {}
    claims |= {str(row): claim for row, claim in rows.items()}
    systems = {name: claim.system for name, claim in claims.items()}
    for name, true in scored_on(board.model_copy(update={"metrics": metrics}), examples, systems, None).items():
        if Path(name) in rows:
            if problems := list(_false_scores(claims[name], true, board, FORMAT)):
                verdicts[name] = Verdict(name, metrics, skipped, problems)
            continue
        manifest = read_manifest(Path(name))
        problems = [*_false_settings(Path(name), manifest), *_false_scores(claims[name], true, board, manifest.format)]
        if problems and is_outdated(Path(name), claims[name]):
            problems.append("its scores have an earlier definition, which `kbrr leaderboard rescore` updates")
        verdicts[name].problems += problems
    return list(verdicts.values())


def _false_settings(folder: Path, manifest: EntryManifest) -> Iterator[str]:
    """How the outputs were made cannot be checked, but what is drawn from the settings can."""
    expected = {MANIFEST, SCORES, STATISTICS, REPLIES} | (set() if manifest.address else {OUTPUTS})
    if stray := sorted(path.name for path in folder.iterdir() if path.name not in expected and path.name[0] != "."):
        yield f"it holds other files: {first_few(stray)}"
    try:
        curve = curve_of(manifest.system, manifest.generation)
    except InputError as error:
        yield error.cause
        return
    if manifest.curve != curve:
        yield f"its curve is given as {manifest.curve}, and its settings give {curve}"


def _false_scores(claimed: Contender, true: Contender, board: Board, format: int) -> Iterator[str]:
    if list(claimed.estimates) != board.metrics or not claimed.totals.keys() <= set(board.metrics):
        yield f"it has scores for {list(claimed.estimates)}, and the board's metrics are {board.metrics}"
        return
    if claimed.counts != true.counts:
        yield f"it counts its responses as {dict(claimed.counts)}, and they are {dict(true.counts)}"
    # Format 1 counted no silences. Where there are any, a board with the data ranks by new statistics.
    unstated = ("coverage", "silent", "reason") if format == 1 else ()
    for metric, estimate in true.estimates.items():
        tolerance = _NEURAL_TOLERANCE if is_neural(metric) else _LEXICAL_TOLERANCE
        stated = asdict(claimed.estimates[metric])
        wrong = [
            name
            for name, value in asdict(estimate).items()
            if name not in unstated and not _agree(stated[name], value, tolerance)
        ]
        if wrong:
            yield f"{metric}: its {wrong[0]} is given as {stated[wrong[0]]}, and is {getattr(estimate, wrong[0])}"
        elif (metric in true.totals or metric in claimed.totals) and not (format == 1 and estimate.silent):
            saved, rows = claimed.totals.get(metric, np.empty(0)), true.totals.get(metric, np.empty(0))
            if format == 1:
                saved, rows = saved[..., :UNPRICED], rows[..., :UNPRICED]
            if saved.shape != rows.shape or not np.allclose(saved, rows, rtol=tolerance / 100, atol=tolerance):
                yield f"{metric}: its statistics by group, which decide the ranks, do not follow from its outputs"
    if format > 1 and not _replies_agree(claimed.replies, true.replies):
        yield "the scores or verdicts of its single replies do not follow from its outputs"


def _replies_agree(claimed: Sequence[JudgedReply], true: Sequence[JudgedReply]) -> bool:
    if [(reply.id, reply.seed) for reply in claimed] != [(reply.id, reply.seed) for reply in true]:
        return False
    for stated, reply in zip(claimed, true, strict=True):
        if not all(_agree(stated.scores.get(name), value, _REPLY_TOLERANCE) for name, value in reply.scores.items()):
            return False
        if reply.claims is not None and not _claims_agree(stated.claims or [], reply.claims):
            return False
    return True


def _claims_agree(claimed: Sequence[PlacedClaim], true: Sequence[PlacedClaim]) -> bool:
    """On another machine, a claim at the decision line may fall on its other side."""
    if [(claim.start, claim.end) for claim in claimed] != [(claim.start, claim.end) for claim in true]:
        return False
    return all(
        _agree(stated.support, claim.support, _NEURAL_TOLERANCE)
        and (stated.verdict == claim.verdict or _agree(claim.support, DECISION_LINE, _NEURAL_TOLERANCE))
        for stated, claim in zip(claimed, true, strict=True)
    )


def _agree(stated: object, true: object, tolerance: float) -> bool:
    if isinstance(stated, float) and isinstance(true, float):
        return math.isclose(stated, true, rel_tol=tolerance / 1000, abs_tol=tolerance)
    return stated == true
