import json
from pathlib import Path

import pytest

from kbrr.analysis.tuning import Goal, tune
from kbrr.data.corpora import load_split
from kbrr.specs.loading import load_task
from tests.helpers import read_jsonl, write_jsonl

METRICS = ("recall_k", "chrf_tg", "ppl")
SCORES = {
    "unbiased": (10, 30, 20),
    "a-1": (11, 30, 20),
    "a-2": (12, 29, 23),
    "a-3": (14, 28.9, 20),
    "a-4": (15, 31, 23.1),
    "b-1": (9, 40, 10),
    "b-2": (20, None, 20),
    "c-1": (13, 35, 10),
}


def test_the_choice_is_the_most_informative_within_every_margin():
    asked = []

    def measure(system, metric):
        asked.append((system, metric))
        return SCORES[system][METRICS.index(metric)]

    families = {family: [name for name in SCORES if name.startswith(f"{family}-")] for family in "abc"}
    tuning = tune(families, Goal("recall_k", {"chrf_tg": 1, "ppl": 3}, frozenset({"ppl"})), measure)

    assert (tuning.chosen, tuning.best) == ({"a": "a-2", "b": None, "c": "c-1"}, "c-1")
    assert [each.verdict for each in tuning.candidates] == [
        *("gains less", "chosen", "costs chrf_tg", "costs ppl"),
        *("no gain", "costs chrf_tg", "chosen"),
    ]
    assert ("a-1", "ppl") not in asked


@pytest.fixture
def two_splits(tiny_task):
    rows = [example.as_row() for example in load_split(load_task("demo"))]
    write_jsonl("valid.jsonl", rows[:12])
    write_jsonl("test.jsonl", rows[12:20])
    Path("split.toml").write_text(
        f'extends = "{tiny_task}"\nseeds = 1\n[corpus]\nsplits = ["valid", "test"]\nvalid_split = "valid"\n'
        'files = { valid = "valid.jsonl", test = "test.jsonl" }\n'
    )
    return rows


def test_only_the_choice_is_run_on_test_and_the_test_data_cannot_change_it(cli, two_splits):
    command = ["bench", "tune", "split.toml", "--system", "knowledge", "--system", "share", "--system", "contrast"]
    command += ["--maximise", "chrf_k", "--margin", "chrf_tg=100", "--json"]

    result = cli(*command, "--attention", "--out", "tuned").json

    valid = cli("compare", "tuned/valid", "--json").json["systems"]
    best = max(
        (name for name in valid if not valid[name]["chrf_k"]["silent"]), key=lambda name: valid[name]["chrf_k"]["value"]
    )
    chosen = set(filter(None, result["tuning"]["chosen"].values()))
    assert len(valid) == 1 + 4 + 5 + 4
    assert best == result["tuning"]["best"] in chosen
    on_test = {row["system"] for row in read_jsonl("tuned/test/responses.jsonl")}
    assert on_test == {"unbiased", *chosen, "human", "copy", "generic"} == set(result["systems"])
    assert set(result["attention"]) == {"unbiased", *chosen}
    assert json.loads(Path("tuned/test/report.json").read_text())["tuning"] == result["tuning"]
    write_jsonl("test.jsonl", two_splits[20:])
    assert cli(*command).json["tuning"] == result["tuning"]


def test_tuning_that_would_be_unsound_is_refused_before_any_work(cli, two_splits, tiny_task):
    assert cli("bench", "tune", tiny_task).refused("no validation split")
    assert cli("bench", "tune", "split.toml", "--split", "valid").refused("cannot be reported on valid")
    assert cli("bench", "tune", "split.toml", "--margin", "chrf_tg").refused("chrf_tg=1")
    assert cli("bench", "tune", "split.toml", "--margin", "chrf_tg=-1").refused("0 or more")
    assert cli("bench", "tune", "split.toml", "--margin", "length=3").refused("Neither more nor less")
    assert not Path("runs").exists()


def test_attention_is_plotted_in_the_report_and_recorded_once(cli, tiny_task, monkeypatch):
    command = ["bench", "run", tiny_task, "--limit", 6, "--seeds", 1, "--attention", "--out", "run"]
    command += ["--system", "unbiased", "--system", "share-0.7"]

    attention = cli(*command, "--json").json["attention"]

    assert attention["share-0.7"]["mean"][1] == pytest.approx(70, abs=0.01)
    assert sum(attention["unbiased"]["mean"]) == pytest.approx(100, abs=0.01)
    assert Path("run/attention.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setattr("kbrr.generators.seq2seq.engine.Engine", None)
    assert "Share of attention" in cli(*command).out
    assert cli("leaderboard", "build", "run", "--rank-by", "rouge1_k").code == 0
    assert '<img src="data:image/png' in Path("site/boards/tiny/index.html").read_text()
    assert cli("bench", "run", tiny_task, "--system", "copy", "--attention").refused("no beam search")
