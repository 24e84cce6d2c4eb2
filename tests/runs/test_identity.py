"""Nothing saved is reused once anything that decided it has changed, and nothing paid for is asked twice."""

import json
from pathlib import Path

import numpy as np
import pytest

import kbrr
from kbrr.specs import registry
from tests.helpers import made_up_rows, read_jsonl, write_jsonl

ASKED = []


class Longer(kbrr.MeanMetric):
    def __init__(self, words: int = 1):
        self.words = words

    def values(self, examples, responses):
        return [100 * (len(text.split()) > self.words) for text in responses]


class Stars(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [example.fields["stars"] for example in examples]


class ShareOfAllStars(Stars):
    def __init__(self, examples):
        self.total = sum(example.fields["stars"] for example in examples)

    def values(self, examples, responses):
        return [100 * value / self.total for value in super().values(examples, responses)]


class Ratio:
    def statistics(self, examples, responses):
        return [[len(text), len(text.split())] for text in responses]

    def score(self, totals):
        return totals[..., 0] / totals[..., 1]


class Echo:
    def __init__(self, task, count: int = 1, url: str = "", password: str = ""):
        self.words = task.instruction.split()[:count]

    def signature(self, options):
        return {"weights": "v1", "settings": "hidden"}

    def generate(self, requests):
        ASKED.extend(requests)
        for request in requests:
            yield request.answer(" ".join([*self.words, *["*"] * request.example.fields.get("stars", 0)]))


@pytest.fixture(autouse=True)
def plugins(install):
    ASKED.clear()
    install("metric", longer=Longer, stars=Stars, share_of_all=ShareOfAllStars, ratio=Ratio)
    install("generator", echo=Echo)


def own_task(*lines, stars=0):
    write_jsonl("rows.jsonl", [{"id": n, "knowledge": f"fact {n}", "stars": stars} for n in range(8)])
    Path("own.toml").write_text("\n".join(['extends = "demo"', 'corpus.files.test = "rows.jsonl"', *lines]))
    return "own.toml"


def length(task, settings="{}", **more):
    Path("mine.toml").write_text(f'generator = "echo"\nsettings = {settings}\n')
    return kbrr.run(task, "mine.toml", metrics="length", **{"seeds": 1} | more)["mine"]["length"].value


def test_one_metric_with_two_settings_makes_two_columns():
    found = kbrr.score(made_up_rows(), metrics="longer:words=1,longer:words=99", out=True)["system"]
    assert [each.value for each in found.values()] == [100, 0]
    assert len({each.signature for each in found.values()}) == 2


def test_a_metric_is_computed_again_when_a_field_that_it_reads_changes():
    values = [
        kbrr.score({name: made_up_rows(stars=stars)}, metrics="stars", out="run")[name]["stars"].value
        for name, stars in [("a", 1), ("a", 2), ("b", 5)]
    ]
    kbrr.score({"c": made_up_rows(stars=4)}, metrics="stars", out="other")
    assert values == [1, 2, 5]
    assert [own["stars"].value for own in kbrr.compare("run", "other").systems.values()] == [2, 5, 4]


def test_a_metric_that_reads_all_examples_is_computed_again_when_any_changes():
    rows = made_up_rows(stars=1, count=10)
    for last, share in [(1, 10), (11, 5)]:
        report = kbrr.score([*rows[:9], rows[9] | {"stars": last}], metrics="share_of_all", out="run")
        assert report.per_example()["share_of_all"][0] == share


def test_a_plugins_own_signature_hides_no_setting_task_or_field():
    assert length(own_task(), "{ count = 2 }") == 2
    assert length(own_task(), "{ count = 5 }") == 5
    assert length(own_task('instruction = "Be brief."'), "{ count = 5 }") == 2
    assert length(own_task('instruction = "Be brief."', stars=3), "{ count = 5 }") == 5


def test_editing_a_plugins_helper_starts_afresh():
    Path("mine.py").write_text(
        "class Mine:\n    def generate(self, requests):\n        import wording_helper\n"
        "        return [request.answer(wording_helper.TEXT) for request in requests]\n"
    )
    for text in ("one", "now three words"):
        Path("wording_helper.py").write_text(f"TEXT = {text!r}")
        report = kbrr.run("demo", "mine.py:Mine", metrics="length", limit=2)
        assert report["Mine"]["length"].value == len(text.split())


@pytest.mark.parametrize("folders", [[None] * 4, ["o"] * 4, ["a", "b", "b", "c"]])
def test_a_higher_limit_or_more_seeds_ask_only_for_what_is_new(folders):
    for out, (limit, seeds) in zip(folders, [(2, 1), (3, 1), (3, 2), (None, 2)], strict=True):
        length(own_task(f"seeds = {seeds}"), limit=limit, seeds=None, out=out)
    assert len(ASKED) == len({(request.example.id, request.seed) for request in ASKED}) == 16


def test_a_folder_does_not_grow_past_a_system_that_would_be_left_behind():
    kbrr.run(own_task(), "echo", limit=2, seeds=1, metrics="length", out="o")
    with pytest.raises(kbrr.InputError, match="echo has finished seeds there"):
        length(own_task(), limit=3, out="o")


def test_a_changed_system_does_not_cost_the_others_their_replies_and_a_replication_is_fresh():
    for count in (2, 3):
        Path("mine.toml").write_text(f'generator = "echo"\nsettings.count = {count}\n')
        kbrr.run(own_task(), ["echo", "mine.toml"], seeds=1, metrics="length")
    assert len(ASKED) == 3 * 8
    kbrr.run(own_task(), "echo", seeds=1, metrics="length", out="again")
    assert len(ASKED) == 4 * 8


def test_a_plugins_secrets_reach_no_run_folder_or_board(cli):
    settings = '{ url = "https://user:made-up@example.com/v1?key=made-up", password = "made-up", count = 2 }'
    length("demo", settings, out="o")
    assert cli("leaderboard", "add", "o").code == 0
    published = json.loads(Path("leaderboard/demo/mine/manifest.json").read_text())["generation"]["settings"]
    assert published == {"url": "https://example.com/v1", "password": "(withheld)", "count": 2}
    assert "made-up" not in Path("o/run.json").read_text()
    with pytest.raises(kbrr.InputError, match=r"settings\.url is"):
        length("demo", settings.replace("key=made-up", "key=other"), out="o")


def test_compare_needs_no_plugin_for_a_saved_mean_and_names_what_it_leaves_out(cli, install, monkeypatch):
    systems = {"a": made_up_rows(), "b": made_up_rows(8, seed=1)}
    whole = kbrr.score(systems, metrics="longer:words=12,ratio,recall_k", out="o").to_dict()
    install("metric")
    assert "longer" not in registry.installed("metric")
    result = cli("compare", "o", "--json")
    assert result.json["comparisons"] == [each for each in whole["comparisons"] if each["metric"] != "ratio"]
    assert "Leaving out ratio" in result.err
    for path in Path("o/scores").iterdir():
        path.unlink()
    assert list(cli("compare", "o", "--json").json["systems"]["a"]) == ["recall_k"]


def edit_lines(path, change):
    Path(path).write_text("".join(change(Path(path).read_text().splitlines(keepends=True))))


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("responses.jsonl", lambda lines: [lines[0].replace("fact", "fiction"), *lines[1:]]),
        ("responses.jsonl", lambda lines: lines[1:]),
        ("responses.jsonl", lambda lines: [*lines, json.dumps(json.loads(lines[0]) | {"response": "better"}) + "\n"]),
        ("examples.jsonl", lambda lines: [lines[0].replace('"rating": 1', '"rating": 5'), *lines[1:]]),
    ],
    ids=["edited", "deleted", "added", "a field"],
)
def test_compare_notices_a_changed_file(cli, file, change):
    kbrr.score(made_up_rows(), missing="skip", out="o")
    edit_lines(f"o/{file}", change)
    assert cli("compare", "o").refused(file, "changed")


def test_a_deleted_response_is_made_again_and_other_line_endings_are_no_change():
    length(own_task(), out="o")
    whole = read_jsonl("o/responses.jsonl")
    edit_lines("o/responses.jsonl", lambda lines: [line.replace("\n", "\r\n") for line in lines[1:]])
    length(own_task(), out="o")
    assert len(ASKED) == 9 and whole[0] in read_jsonl("o/responses.jsonl")


def test_changed_scores_are_noticed_and_computed_again(cli):
    write_jsonl("a.jsonl", made_up_rows())
    whole = cli("score", "a.jsonl", "--out", "o", "--json").json
    for path in Path("o/scores").glob("*-2.bin"):
        records = np.fromfile(path, [("head", "V16"), ("sum", "<f8"), ("count", "<f8")])
        records["sum"] = 0
        records.tofile(path)
    result = cli("compare", "o", "--json")
    assert result.json == whole and "were changed" in result.err
    assert "were changed" in cli("score", "a.jsonl", "--out", "o").err
    assert cli("compare", "o").err == ""


def test_replies_are_not_reused_when_a_plugins_options_change(install):
    install("generator", echo=Echo)

    def run(tone):
        Path("mine.toml").write_text(f'generator = "echo"\noptions.tone = "{tone}"\n')
        return kbrr.run("demo", "mine.toml", limit=1, seeds=1, metrics="length").folder

    assert run("warm") == run("warm") != run("curt")
