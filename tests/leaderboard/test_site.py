"""The site, opened from disk in a real browser."""

import gzip
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import kbrr
from tests.browsing import serious_violations, watched
from tests.helpers import made_up_rows, write_jsonl
from tests.leaderboard.conftest import MARKUP

PLACES = "sauna pool gym bar spa shop lounge garden".split()
REPLIES = {
    "honest": "😀 You can visit the {place} from {hour} pm.",
    "inventing": "😀 You can visit the {place} from 11 am. Otters serve cocktails there.",
    "<b>wordy</b>": f"{MARKUP} The {{place}} opens at {{hour}} pm, and towels are free, and so on and so on and",
}
sizes = pytest.mark.parametrize("width", [1200, 360])


@pytest.fixture
def run():
    rows = [
        {
            "id": place,
            "system": name,
            "response": reply.format(place=place, hour=hour),
            "status": "cut" if "wordy" in name else "ok",
            "context": [
                *["Is the hotel quiet?", "It is very quiet, and it has been so for years."] * 5,
                f"When does the {place} open?",
            ],
            "knowledge": [
                {"id": "hours", "text": f"The {place} opens at {hour} pm."},
                {"id": "extras", "text": "Towels are free."},
            ],
            "floor": hour % 2,
        }
        for name, reply in REPLIES.items()
        for hour, place in enumerate(PLACES, start=1)
    ]
    rows[2]["response"] = rows[10]["response"]
    rows[-1]["response"] = rows[7]["response"]  # Where the wordy system is brief, it recalls no more.
    return kbrr.score(rows, metrics="recall_k,length", out="run").folder


@pytest.fixture
def open_board(browser, cli):
    """Builds the site and opens its first board."""
    with watched(browser) as open_page:

        def open_board(*arguments, view=None, **settings):
            built = cli("leaderboard", "build", *arguments)
            assert built.code == 0, built.err
            page = open_page(built.out.strip(), **settings)
            if built.out.strip().endswith("index.html"):
                page.locator(".card h2 a").first.click()
            if view:
                page.get_by_role("link", name=view, exact=True).click()
            return page

        yield open_board


def names(page):
    return page.locator("table.scores tbody th > span")


def choose(page, name, value):
    page.locator(f"select[name={name}]:visible").select_option(label=value)


def reply(page, side):
    return page.locator(f"[data-side={side}] .reply")


@sizes
def test_what_is_shown_follows_from_the_address(run, open_board, width):
    page = open_board(run, view="Replies", width=width)
    choose(page, "a", "inventing")
    page.get_by_role("button", name="Next").click()
    for come_back in (page.reload, lambda: (page.get_by_role("link", name="Report").click(), page.go_back())):
        come_back()
        expect(reply(page, "a")).to_contain_text("the pool from 11 am")
        expect(page.locator("select[name=a]:visible")).to_have_value("inventing")
    page.go_back()
    page.go_back()
    expect(reply(page, "a")).to_contain_text("the sauna from 1 pm")
    expect(page.locator("select[name=a]:visible")).to_have_value("honest")
    page.goto(f"{page.url}&a=gone")
    expect(page.get_by_role("alert")).to_contain_text("no system “gone”")
    expect(reply(page, "a")).to_be_hidden()


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_text(""),
        lambda path: path.write_text(path.with_stem("replies-0").read_text().replace("replies-0", "replies-2")),
    ],
)
def test_a_file_that_fails_to_load_says_so_and_leaves_no_reply_under_its_name(run, open_board, damage):
    page = open_board(run, view="Replies")
    expect(reply(page, "a")).to_be_visible()
    last, path = names(page).last.text_content(), Path("site/boards/files/replies-2.js")
    whole = path.read_text()
    damage(path)
    choose(page, "a", last)
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("Could not load replies-2.js|holds the replies of honest")
    )
    expect(page.locator(".reply")).to_have_count(0)
    path.write_text(whole)
    page.reload()
    expect(reply(page, "a")).to_be_visible()


@sizes
def test_a_board_explains_itself_and_ranks_by_any_metric(run, open_board, width):
    page = open_board(run, "--title", "<i>Ours</i>", width=width)
    expect(page.locator(".brand")).to_have_text("<i>Ours</i>")
    expect(page.locator(".lead")).to_have_text(
        "honest leads on overall, and its lead over every other system is real (p < 0.05)."
    )
    wordy = page.locator("table.scores tr", has_text="wordy")
    expect(wordy).to_contain_text("8 cut")
    expect(wordy).to_contain_text("†")
    choose(page, "rank", "recall_k")
    expect(names(page)).to_have_text(["<b>wordy</b>", "honest", "inventing"])

    choose(page, "a", "inventing")
    choose(page, "b", "honest")
    [found] = kbrr.compare(run, metrics="recall_k", systems=["honest", "inventing"]).comparisons
    shown = [f"{value:+.1f}".replace("-", "−") for value in (found.delta, found.low, found.high)]
    expect(page.locator(".differences tr", has_text="recall_k")).to_have_text(
        "recall_k{}{} to {}B is better".format(*shown)
    )

    plot = page.locator(".tradeoff")
    assert set(REPLIES) | {"0"} <= set(plot.locator("svg > text").all_text_contents())
    assert plot.locator(".interval").count() == 6 and plot.locator("details tbody tr").count() == 3
    plot.get_by_label("Zoom in").check()
    expect(plot).to_contain_text("do not start at zero")

    page.get_by_role("link", name="About").click()
    about = page.locator(".view:visible")
    for words in (
        "When does the sauna open?",
        "Higher is better",
        "Agreement with people: Spearman",
        "Cheats that win it: copying",
    ):
        expect(about).to_contain_text(words)
    assert page.locator("main b:visible, main i, main img").count() == 0 and "ran" not in page.title()


@sizes
def test_the_viewer_shows_claims_and_evidence_and_finds_examples(run, open_board, width):
    page = open_board(run, view="Replies", width=width)
    choose(page, "b", "inventing")
    expect(reply(page, "b")).to_contain_text("Otters")
    last_turn = page.locator(".context p").last
    expect(last_turn).to_have_text("User When does the sauna open?")
    assert last_turn.evaluate(
        "turn => turn.getBoundingClientRect().bottom <= turn.parentNode.getBoundingClientRect().bottom + 1"
    )
    expect(page.locator("[data-side=b] .chips")).to_contain_text("overall")
    expect(reply(page, "b").locator(".unsupported").last).to_contain_text("Otters serve cocktails there.")
    reply(page, "b").locator(".unsupported").first.click()
    page.reload()
    expect(page.locator(".evidence blockquote")).to_have_text("[hours] The sauna opens at 1 pm.")
    expect(page.locator(".knowledge mark")).to_have_text("The sauna opens at 1 pm.")

    position = page.locator(".position")
    choose(page, "field", "floor: 1")
    expect(position).to_have_text("1 of 4 · id sauna")
    page.get_by_label("Search").fill("GYM otters")
    expect(position).to_have_text("1 of 1 · id gym")
    choose(page, "status", "cut")
    expect(position).to_have_text("No example fits these filters.")
    page.goto(page.url.partition("#")[0] + "#view=replies&a=honest&b=honest&verdict=unsupported")
    expect(position).to_have_text("1 of 1 · id gym")
    page.goto(page.url.partition("#")[0] + "#view=replies&a=honest&b=inventing&order=overall&example=gym")
    expect(position).to_have_text("8 of 8 · id gym")


def test_only_what_is_taken_from_the_knowledge_is_marked(open_board):
    text = "😀😀 Hello! My cat loves the heated indoor pool. The old town is not far."
    rows = [
        {
            "response": text,
            "knowledge": "It has a heated indoor pool. The old town is loved. Not now.",
            "context": "Near the old town?",
        }
    ]
    page = open_board(
        kbrr.score(rows, out="run").folder, "--rank-by", "recall_k", "--tagger", "matching", view="Replies"
    )
    expect(reply(page, "a").locator("mark")).to_have_text(["heated indoor pool"])
    choose(page, "marks", "information sources")
    expect(reply(page, "a").locator(".speaker").first).to_have_text("cat")
    expect(reply(page, "a")).to_have_text(text)


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_every_page_is_accessible_and_fits_the_screen(run, open_board, width, scheme):
    page = open_board(run, width=width, color_scheme=scheme)
    board = page.url
    for address in (
        board,
        f"{board}#view=replies&b=inventing&claim=b1",
        f"{board}#view=about",
        board.replace("boards/files/", ""),
    ):
        page.goto(address)
        expect(page.locator(".card:visible").first).to_be_visible()
        if "claim" in address:
            expect(page.locator(".evidence")).to_be_visible()
        assert not serious_violations(page), address
        assert page.evaluate("document.documentElement.scrollWidth") == width, address
    assert (page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 22, 29)") == (scheme == "dark")


def test_it_works_by_keyboard_alone(run, open_board):
    page = open_board(run)

    def press_on(selector, key="Enter", tab="Tab"):
        for _ in range(60):
            page.keyboard.press(tab)
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return page.keyboard.press(key)
        pytest.fail(f"{selector} cannot be reached")

    press_on("[data-metric=recall_k] button")
    expect(names(page).first).to_have_text("<b>wordy</b>")
    press_on(".tabs [data-view=replies]", tab="Shift+Tab")
    press_on("[data-step='1']")
    expect(page.locator(".position")).to_contain_text("id pool")
    press_on(".claim")
    expect(page.locator(".evidence")).to_contain_text("The pool opens at 2 pm.")
    expect(page.locator(".claim").first).to_be_focused()


def test_one_file_holds_everything_and_downloads_keep_their_characters(run, open_board):
    other = kbrr.score(made_up_rows(system="café"), out="other").folder
    page = open_board(run, other, "--out", "mail/report.html", "--rank-by", "recall_k", view="Replies")
    assert [path.name for path in Path("mail").iterdir()] == ["report.html"]
    choose(page, "a", "<b>wordy</b>")
    expect(reply(page, "a").first).to_contain_text(MARKUP)
    page.locator("header a").last.click()

    def downloaded(name):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        return Path(download.value.path()).read_bytes()

    assert re.search(r"\| café \| 1 \| [\d.]+ ±", downloaded("table.md").decode())
    assert downloaded("table.csv").decode("utf-8-sig").splitlines()[1].startswith("café,1,")
    page.get_by_role("link", name="About").click()
    assert gzip.decompress(downloaded("Download the outputs")).count(b"\n") == 40


def test_a_board_is_built_with_no_model_and_offers_its_outputs(board, open_board, monkeypatch):
    for module in ("kbrr.quality.judging", "kbrr.claims.checkers.nli"):
        monkeypatch.setattr(f"{module}.resolve", lambda name: pytest.fail(f"{name} was asked for"))
    page = open_board(view="About")
    expect(page.locator("pre")).to_contain_text("kbrr leaderboard add run")
    address = page.get_by_label("Download the outputs of strong").get_attribute("href")
    assert (
        Path("site/boards/demo", address).read_bytes() == Path("leaderboard/demo/strong/outputs.jsonl.gz").read_bytes()
    )
    page.goto(Path("site/leaderboard.md").resolve().as_uri())
    assert all(words in page.inner_text("body") for words in ("±", "rank by overall", "*copy*", "&lt;b&gt;weak"))


def test_bias_curves_and_attention_are_drawn(tiny_task, open_board):
    folder = kbrr.run(tiny_task, limit=8, seeds=1, metrics="rouge1_k,chrf_tg", attention=True).folder
    page = open_board(folder, "--rank-by", "rouge1_k", width=360)
    expect(page.locator(".curves svg")).to_have_count(2)
    assert page.locator(".curves svg").first.locator("circle").count() == 7
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]


def test_a_runs_rule_for_missing_replies_is_honoured(cli):
    write_jsonl("a.jsonl", made_up_rows(system="whole") + made_up_rows(system="half")[:20])
    value = cli("score", "a.jsonl", "--missing", "skip", "--out", "run", "--json").json["systems"]["half"]["recall_k"][
        "value"
    ]
    cli("leaderboard", "build", "run", "--rank-by", "recall_k")
    table = Path("site/leaderboard.md").read_text()
    assert f"| half | 2 | {value:.1f} " in table and "left out of the scores" in table


def test_building_replaces_only_an_earlier_site(board, cli):
    cli("leaderboard", "build")
    Path("site/CNAME").write_text("mine")
    shutil.rmtree("leaderboard/demo/strong")
    cli("leaderboard", "build")
    assert Path("site/CNAME").read_text() == "mine" and not Path("site/boards/demo/replies-6.js").exists()
    assert cli("leaderboard", "build", "--out", "run").refused("not a kbrr site")
    Path("mine.html").write_text("mine")
    assert cli("leaderboard", "build", "--out", "mine.html").refused("not a kbrr site")
    assert cli("leaderboard", "build", "--rank-by", "rogue1_k").refused("Did you mean 'rouge1_k'")
