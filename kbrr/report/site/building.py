"""Writes the site's pages, plots and data."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import regex

from kbrr.analysis.results import Comparison
from kbrr.analysis.standings import Standings
from kbrr.errors import InputError
from kbrr.metrics.names import describe, first_of_side
from kbrr.report.attention import attention_figure
from kbrr.report.bias_plot import curves_of, metric_figure
from kbrr.report.markup import render, to_markdown
from kbrr.report.standings import rank_text, score_cells, score_columns, standings_document, standings_notes, title_of
from kbrr.report.tradeoff_plot import tradeoff_figure
from kbrr.storage import write_text
from kbrr.tagging.taggers import load_tagger

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = ".kbrr-site"
_FORMATTERS = {"rank_text": rank_text, "score_cells": score_cells, "score_columns": score_columns}


@dataclass(frozen=True)
class Page:
    folder: str
    title: str
    standings: Standings


def build_site(boards: Sequence[Standings], out: Path, tagger: str | None = None) -> Path:
    """An earlier site is replaced whole, so that nothing withdrawn lingers in it. Other files stay."""
    if out.exists() and not (out / _MARK).exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} holds files that are not a kbrr site", "Choose another folder with --out.")
    pages = list(_pages(boards))
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out) as holder:
        draft = Path(holder, "new")
        shutil.copytree(Path(__file__).with_name("assets"), draft / "assets", copy_function=shutil.copyfile)
        write_text(draft / "index.html", render("index.html", pages=pages, **_FORMATTERS))
        write_text(draft / "leaderboard.md", "\n".join(to_markdown(standings_document(each)) for each in boards))
        for page in pages:
            _write_board(page, pages, draft / "boards" / page.folder, is_tagged=tagger is not None)
            _write_replies(page.standings, draft / "boards" / page.folder, tagger)
        for path in draft.iterdir():
            if (out / path.name).exists():
                (out / path.name).rename(Path(holder, path.name))
            path.rename(out / path.name)
    return out / "index.html"


def _pages(boards: Sequence[Standings]) -> Iterator[Page]:
    names = [regex.sub(r"[^A-Za-z0-9]+", "-", each.setting.task or "files")[:80] for each in boards]
    for number, (name, standings) in enumerate(zip(names, boards, strict=True), start=1):
        yield Page(f"{name}-{number}" if names.count(name) > 1 else name, title_of(standings), standings)


def _write_board(page: Page, pages: Sequence[Page], folder: Path, is_tagged: bool) -> None:
    standings = page.standings
    folder.mkdir(parents=True)
    estimates = {name: dict(each.estimates) for name, each in standings.contenders.items()}
    across, up = (first_of_side(standings.metrics, side) for side in ("k", "tg"))
    if across and up:
        unranked = [name for name, each in standings.contenders.items() if not each.is_ranked]
        _save(tradeoff_figure(estimates, unranked, across, up), folder / "tradeoff.svg")
    curves = curves_of({name: each.system for name, each in standings.contenders.items()})
    curved = standings.metrics if curves else []
    for number, metric in enumerate(curved):
        _save(metric_figure(curves, Comparison(estimates), metric), folder / f"bias-{number}.svg")
    if standings.attention:
        _save(attention_figure(standings.attention), folder / "attention.svg")
    context = {
        "page": page,
        "pages": pages,
        "tradeoff": (across, up) if across and up else None,
        "curved": curved,
        "is_tagged": is_tagged,
        "notes": standings_notes(standings),
        "meanings": {metric: describe(metric) for metric in standings.metrics},
    }
    write_text(folder / "index.html", render("board.html", **context, **_FORMATTERS))


def _save(figure: "Figure", path: Path) -> None:
    import matplotlib

    with matplotlib.rc_context({"svg.hashsalt": "kbrr"}):
        figure.savefig(path, metadata={"Date": None})


def _write_replies(standings: Standings, folder: Path, tagger: str | None) -> None:
    """As scripts, one per system: a page opened from disk may load those on demand, and may not fetch."""

    def write(name: str, content: Any) -> None:
        write_text(folder / f"{name}.js", f"kbrrLoaded({json.dumps(name)}, {json.dumps(content)});\n")

    examples = standings.examples
    write("examples", [{"id": each.id, "context": each.context, "knowledge": each.knowledge_text} for each in examples])
    for number, contender in enumerate(standings.contenders.values()):
        first_seed = contender.system.record.seeds[0]
        own = {each.id: each for each in contender.system.responses if each.seed == first_seed}
        replies: list[dict[str, Any]] = [
            {"text": own[each.id].text, "status": own[each.id].status}
            if each.id in own
            else {"text": "", "status": "failed"}
            for each in examples
        ]
        if tagger and examples:
            tagged = load_tagger(tagger, standings.setting.language).tag(examples, [each["text"] for each in replies])
            replies = [reply | {"entities": entities} for reply, entities in zip(replies, tagged, strict=True)]
        write(f"replies-{number}", replies)
