"""The site, opened from disk in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kbrr
from tests.leaderboard.conftest import MARKUP


@pytest.fixture
def open_board(browser, cli):
    """Builds the site and follows the link to its first board. Any error or network request fails the test."""
    faults, context = [], browser.new_context(offline=True)

    def open_board(*arguments, width=1200):
        index = Path(cli("leaderboard", "build", *arguments).out.strip())
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("requestfailed", faults.append)
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto(index.resolve().as_uri())
        page.locator(".card h2 a").first.click()
        expect(page.locator("#knowledge")).not_to_be_empty()
        return page

    yield open_board
    context.close()
    assert not faults


def names(page):
    return page.locator("table tbody th").all_inner_texts()


def test_markup_stays_text_and_shared_words_are_marked(board, open_board):
    page = open_board()
    reply = page.locator(".reply").first
    expect(reply).to_contain_text(MARKUP)
    assert "<b>weak</b>" in names(page) and page.locator("main b, main script, #viewer img").count() == 0
    assert page.title() == "demo (test) · kbrr"
    marked = reply.locator("mark").all_inner_texts()
    assert marked and "script" not in marked
    assert all(word in page.locator("#knowledge").inner_text() for word in marked)
    assert "&lt;b&gt;weak" in Path("site/leaderboard.md").read_text()


def test_sorting_and_the_viewer_work_by_keyboard(board, open_board):
    page = open_board()
    before = names(page)

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"{selector} cannot be reached")

    tab_to("th:nth-child(3) button")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    assert names(page) == [*before[3::-1], "human", "copy", "generic"]
    expect(page.locator("th[aria-sort=ascending]")).to_have_text("rouge1_k")

    tab_to("#next")
    page.keyboard.press("Enter")
    expect(page.locator("#example-id")).to_contain_text("demo-02")
    tab_to("select")
    page.keyboard.press("End")
    expect(page.locator(".reply").first).to_have_text("That is interesting. I did not know that.")


def test_a_private_report_has_its_plots_and_fits_a_phone(tiny_task, open_board):
    folder = kbrr.run(tiny_task, limit=8, seeds=1, metrics="rouge1_k,chrf_tg").folder
    page = open_board(folder, width=360)
    assert len(names(page)) == 9
    page.wait_for_load_state()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_building_replaces_only_an_earlier_site(board, cli):
    cli("leaderboard", "build")
    Path("site/CNAME").write_text("mine")
    shutil.rmtree("leaderboard/demo/strong")
    cli("leaderboard", "build")
    assert Path("site/CNAME").read_text() == "mine" and not Path("site/boards/demo/replies-6.js").exists()
    assert cli("leaderboard", "build", "--out", "run").refused("not a kbrr site")


def test_the_viewer_shows_sources_at_the_right_characters(open_board):
    reply = "😀😀 Hello! My cat loves the pool."
    folder = kbrr.score([reply], knowledge=["The hotel has a pool."], out="run").folder
    page = open_board(folder, "--tagger", "matching")
    page.get_by_label("Show sources").press("Space")
    shown = page.locator(".reply").first
    expect(shown.locator(".database")).to_have_text(["pool"])
    expect(shown.locator(".speaker")).to_have_text(["cat", "loves"])
    expect(shown).to_have_text(reply)
