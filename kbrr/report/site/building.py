"""Writes the boards as a folder of pages, or as one file."""

import functools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kbrr.analysis.standings import Standings
from kbrr.errors import InputError
from kbrr.report.markup import render
from kbrr.report.site.board_data import texts_of
from kbrr.report.site.board_view import BoardPage, safe_name, view_of
from kbrr.report.site.downloads import data_address, markdown_of
from kbrr.report.site.embedding import ASSETS, Assets, embedded_json, inline_assets
from kbrr.report.standings import rank_text, title_of
from kbrr.storage import write_text

_MARK = ".kbrr-site"
_GENERATOR = b'<meta name="generator" content="kbrr">'
_SCRIPTS = ("dom", "address", "loading", "ranking", "plots", "marks", "browsing", "viewer", "board")


def require_place(out: Path) -> None:
    """Checked before any long work. Only what kbrr built is ever replaced."""
    if _is_one_file(out):
        is_free = not out.exists() or (out.is_file() and _GENERATOR in out.read_bytes())
    else:
        is_free = not out.exists() or (out / _MARK).exists() or (out.is_dir() and not any(out.iterdir()))
    if not is_free:
        raise InputError(f"{out} holds something that is not a kbrr site", "Choose another place with --out.")


def build_site(standings: Sequence[Standings], out: Path, tagger: str | None = None, title: str | None = None) -> Path:
    """If `out` ends in .html, it is one file that holds everything."""
    require_place(out)
    boards = list(_boards(standings))
    title = title or ("Leaderboard" if standings[0].is_board else "Report")
    if _is_one_file(out):
        write_text(out, _one_file(boards, title, tagger))
        return out
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    # An earlier site is replaced whole, so that nothing withdrawn lingers in it. Other files stay.
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out) as holder:
        draft = Path(holder, "new")
        _write_pages(boards, draft, title, tagger)
        for path in draft.iterdir():
            if (out / path.name).exists():
                (out / path.name).rename(Path(holder, path.name))
            path.rename(out / path.name)
    return out / "index.html"


def _is_one_file(out: Path) -> bool:
    return out.suffix.lower() == ".html"


def _boards(standings: Sequence[Standings]) -> Iterator[BoardPage]:
    names = [safe_name(board.setting.task or "") or "files" for board in standings]
    for number, (name, table) in enumerate(zip(names, standings, strict=True), start=1):
        yield BoardPage(f"{name}-{number}" if names.count(name) > 1 else name, title_of(table), table)


def _assets(loads_files: bool) -> Assets:
    return inline_assets([ASSETS / "site.css"], [ASSETS / f"{name}.js" for name in _SCRIPTS], loads_files)


def _one_file(boards: Sequence[BoardPage], title: str, tagger: str | None) -> str:
    views = []
    for board in boards:
        texts = {name: embedded_json(content) for name, content in texts_of(board.standings, tagger)}
        views.append(view_of(board, data_address) | {"texts": texts})
    links = {board.folder: f"#board={board.folder}" for board in boards}
    return render("board.html", title=title, boards=boards, links=links, home=None, views=views, assets=_assets(False))


def _write_pages(boards: Sequence[BoardPage], site: Path, title: str, tagger: str | None) -> None:
    markdown = markdown_of(title, [board.standings for board in boards])
    _publish(site, "leaderboard.md", markdown)
    page = functools.partial(render, title=title, boards=boards, assets=_assets(loads_files=True))
    links = {board.folder: f"boards/{board.folder}/index.html" for board in boards}
    tables = data_address("leaderboard.md", markdown)
    write_text(
        site / "index.html", page("index.html", links=links, home="index.html", tables=tables, rank_text=rank_text)
    )
    for board in boards:
        folder = site / "boards" / board.folder
        view = view_of(board, functools.partial(_publish, folder))
        beside = {name: f"../../{link}" for name, link in links.items()}
        write_text(folder / "index.html", page("board.html", links=beside, home="../../index.html", views=[view]))
        # As scripts: a page that is opened from disk may load those when it needs them, and may not fetch.
        for name, content in texts_of(board.standings, tagger):
            write_text(folder / f"{name}.js", f"kbrrLoaded({json.dumps(name)}, {embedded_json(content)});\n")


def _publish(folder: Path, name: str, content: bytes) -> str:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name
