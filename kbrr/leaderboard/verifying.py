"""Recomputes entries from their outputs, trusting nothing that they claim."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from kbrr.analysis.silence import UNPRICED
from kbrr.analysis.standings import Contender, contenders_of
from kbrr.data.corpora import load_split
from kbrr.errors import InputError, first_few
from kbrr.leaderboard.boards import BOARD_FILE, Board, board_folders, entry_folders, read_board
from kbrr.leaderboard.entries import (
    MANIFEST,
    OUTPUTS,
    SCORES,
    STATISTICS,
    EntryManifest,
    read_entry,
    read_manifest,
    read_outputs,
)
from kbrr.leaderboard.rescoring import is_outdated
from kbrr.metrics.names import is_neural
from kbrr.runs.run import Run
from kbrr.runs.scoring import Scorer
from kbrr.specs.systems import curve_of

LEXICAL = "lexical"
_LEXICAL_TOLERANCE, _NEURAL_TOLERANCE = 1e-6, 0.01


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
        each for board, own in wanted.items() for each in _verify_board(board, list(dict.fromkeys(own)), metrics)
    ]
    if not any(each.verified or each.problems for each in verdicts):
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
    if claims:
        run = Run(board.setting, examples, {name: claim.system for name, claim in claims.items()}, metrics)
        for name, true in contenders_of(Scorer(run).score(run)).items():
            manifest = read_manifest(Path(name))
            problems = [*_false_settings(Path(name), manifest), *_false_scores(claims[name], true, board, manifest)]
            if problems and is_outdated(Path(name), claims[name]):
                problems.append("its scores have an earlier definition, which `kbrr leaderboard rescore` updates")
            verdicts[name].problems += problems
    return list(verdicts.values())


def _false_settings(folder: Path, manifest: EntryManifest) -> Iterator[str]:
    """How the outputs were made cannot be checked, but what is drawn from the settings can."""
    expected = {MANIFEST, SCORES, STATISTICS} | (set() if manifest.address else {OUTPUTS})
    if stray := sorted(path.name for path in folder.iterdir() if path.name not in expected and path.name[0] != "."):
        yield f"it holds other files: {first_few(stray)}"
    try:
        curve = curve_of(manifest.system, manifest.generation)
    except InputError as error:
        yield error.cause
        return
    if manifest.curve != curve:
        yield f"its curve is given as {manifest.curve}, and its settings give {curve}"


def _false_scores(claimed: Contender, true: Contender, board: Board, manifest: EntryManifest) -> Iterator[str]:
    if list(claimed.estimates) != board.metrics or not claimed.totals.keys() <= set(board.metrics):
        yield f"it has scores for {list(claimed.estimates)}, and the board's metrics are {board.metrics}"
        return
    if claimed.counts != true.counts:
        yield f"it counts its responses as {dict(claimed.counts)}, and they are {dict(true.counts)}"
    # Format 1 counted no silences. Where there are any, a board with the data ranks by new statistics.
    unstated = ("coverage", "silent", "reason") if manifest.format == 1 else ()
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
        elif (metric in true.totals or metric in claimed.totals) and not (manifest.format == 1 and estimate.silent):
            saved, rows = claimed.totals.get(metric, np.empty(0)), true.totals.get(metric, np.empty(0))
            if manifest.format == 1:
                saved, rows = saved[..., :UNPRICED], rows[..., :UNPRICED]
            if saved.shape != rows.shape or not np.allclose(saved, rows, rtol=tolerance / 100, atol=tolerance):
                yield f"{metric}: its statistics by group, which decide the ranks, do not follow from its outputs"


def _agree(stated: object, true: object, tolerance: float) -> bool:
    if isinstance(stated, float) and isinstance(true, float):
        return abs(stated - true) <= tolerance
    return stated == true
