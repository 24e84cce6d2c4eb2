"""Raters' pages, opened from disk in a real browser."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kbrr.tagging.span_files import read_spans
from tests.browsing import serious_violations, watched
from tests.leaderboard.conftest import MARKUP


@pytest.fixture
def pages(browser, cli, run):
    with watched(browser) as open_page:

        def pages(*arguments, **settings):
            made = cli("rate", run, *arguments)
            assert made.code == 0, made.err
            return [open_page(path, **settings) for path in made.out.split() if path.endswith(".html")]

        yield pages


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my results").click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def rate_by_keys(page, items):
    for _ in range(items):
        reply = page.locator(".reply").inner_text()
        key = reply.split("choose ")[1][0] if "you are reading" in reply else "5" if "sauna" in reply else "2"
        page.keyboard.type(key * 3 + "n")


def test_two_raters_with_a_reload_reach_a_latex_table(pages, cli, run):
    first, second = pages("--examples", 8, "--overlap", 0.5, "--checks", 1)
    expect(first.locator("#count")).to_have_text("Item 1 of 13, 0 done")
    first.keyboard.type("1n")
    expect(first.get_by_role("alert")).to_contain_text("Please answer first: How much useful")
    first.keyboard.type("11n")
    rate_by_keys(first, 4)
    first.reload()
    expect(first.locator("#count")).to_have_text("Item 6 of 13, 5 done")
    first.keyboard.type("ppppp")
    assert first.locator("input:checked").evaluate_all("all => all.map(input => input.value)") == ["1"] * 3
    rate_by_keys(first, 13)
    rate_by_keys(second, 13)

    summary = cli("rate", "import", run, saved(first), saved(second), "--json").json
    assert summary["questions"]["faithfulness"] == {
        **{"ratings": 24, "unit": "reply", "alpha": 1, "raw": 1, "units": 8, "reason": None}
    }
    assert [(each["items"], each["checks_passed"]) for each in summary["raters"].values()] == [(13, 1)] * 2
    table = cli("compare", run, "--format", "latex").out
    assert r"column:name=engagingness" in table and r"\textbf{5.0}" in table
    [found] = [each for each in cli("compare", run, "--json").json["comparisons"] if "engaging" in each["metric"]]
    assert (found["delta"], found["n"], found["p"]) == (-3, 8, 2 / 2**8)


def test_a_page_is_blind_keeps_text_as_text_and_fits_a_phone(pages):
    page, _ = pages("--out", "study", width=360, color_scheme="dark")
    for path in Path("study").iterdir():
        assert not any(word in path.read_text() for word in ("alpha-model", "omega-model", "secret"))
    expect(page.locator(".reply")).to_contain_text(MARKUP)
    expect(page.locator("#knowledge")).to_contain_text(MARKUP)
    assert page.title() == "Rate replies" and page.locator("main img, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not serious_violations(page)


def test_preferences_give_a_win_rate_whichever_side_a_system_is_on(pages, cli, run):
    [page] = pages("--questions", "preference", "--raters", "ann")
    sides = []
    for number in range(12):
        sides.append("Reply A" if "sauna" in page.locator(".reply").first.inner_text() else "Reply B")
        page.get_by_label("Neither" if number < 3 else sides[-1]).check()
        page.get_by_role("button", name="Next").click()
    [rate] = cli("rate", "import", run, saved(page), "--json").json["win_rates"]
    assert len(set(sides)) == 2
    assert (rate["system"], rate["value"], rate["ties"], rate["high"]) == ("alpha-model", 87.5, 3, 100)
    assert rate["low"] == pytest.approx(73.1, abs=0.1)


def test_marked_spans_become_the_taggers_gold_labels(pages, cli, run):
    [page] = pages("--questions", "sources", "--raters", 1, "--examples", 3, "--system", "alpha-model")
    word = lambda text: page.get_by_role("button", name=text, exact=True).first  # noqa: E731
    for _ in range(3):
        for text in ("The", "says", "opens", "opens", "sauna"):  # The second "opens" starts anew, as the first unmarks.
            word(text).click()
        page.keyboard.press("2")
        word("says").focus()
        for key in ("ArrowRight", "Space", "Space", "n"):
            page.keyboard.press(key)
    results = Path(saved(page))
    cli("rate", "import", run, results)
    assert cli("rate", "spans", run).code == 0
    labelled = read_spans(Path("spans/train.jsonl")) + read_spans(Path("spans/valid.jsonl"))
    marks = [[(each.response[start:end], label) for start, end, label in each.entities] for each in labelled]
    assert marks == [[("sauna opens", "database"), ("Ann", "speaker")]] * 3

    content = json.loads(results.read_text())
    next(iter(content["answers"].values()))["values"]["sources"] = [[0, 9999, "database"]]
    results.write_text(json.dumps(content))
    assert cli("rate", "import", run, results).refused("do not fit the reply")
