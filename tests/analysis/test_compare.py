import random
from pathlib import Path

import numpy as np
import pytest

import kbrr
from kbrr.metrics.base import counted, mean_of
from kbrr.metrics.overall import Overall
from kbrr.stats.resampling import jackknife_interval, sum_by_group
from tests.helpers import made_up_rows


def saved(folder, name, rows, **settings):
    return kbrr.score({name: rows}, out=folder, **{"metrics": "recall_k,length"} | settings).folder


def test_separate_runs_compare_as_if_scored_together(cli):
    weak, strong = made_up_rows(), made_up_rows(8, seed=1)
    folders = saved("one", "weak", weak), saved("two", "strong", strong[::-1], metrics="recall_k,bleu_k")
    before = sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*"))
    together = kbrr.score({"weak": weak, "strong": strong}, metrics="recall_k,chrf_k").to_dict()

    assert list(cli("compare", *folders, "--json").json["systems"]["weak"]) == ["recall_k"]
    assert cli("compare", *folders, "--metrics", "recall_k,chrf_k", "--json").json == together
    assert sorted((path, path.stat().st_mtime_ns) for path in Path().rglob("*")) == before


def test_a_models_scores_that_a_folder_lacks_are_computed_once(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KBRR_DATA", str(tmp_path_factory.mktemp("data")))
    folder = saved("one", "weak", made_up_rows()[:4])
    before = sorted(Path().rglob("*"))
    first = kbrr.compare(folder, metrics="natural").to_dict()
    monkeypatch.delattr(Overall, "value")
    assert kbrr.compare(folder, metrics="natural").to_dict() == first
    assert sorted(Path().rglob("*")) == before


def test_runs_on_other_examples_are_not_compared(cli):
    rows = made_up_rows()
    changed = [rows[0] | {"knowledge": "other"}, *rows[1:]]
    first = saved("one", "a", rows)
    assert cli("compare", first, saved("two", "b", rows[:30])).refused("examples is 40 there and 30 here")
    assert cli("compare", first, saved("three", "b", changed)).refused("not scored on the same examples")
    assert cli("compare", "nowhere").refused("not a run folder")


def test_rivals_for_one_name_are_named_by_their_folders():
    report = kbrr.compare(saved("old", "out", made_up_rows()), saved("new", "out", made_up_rows(8)))
    assert (report.comparisons[0].system, report.comparisons[0].baseline) == ("new/out", "old/out")


def test_several_tasks_are_named_and_paired_by_profile(tiny_task):
    Path("small.toml").write_text(f'extends = "{tiny_task}"\nlayout.knowledge.bucket = 4\n')
    runs = [kbrr.run(task, ["unbiased", "knowledge-5"], limit=8, seeds=1).folder for task in (tiny_task, "small.toml")]

    def pairs(**settings):
        return [(each.system, each.baseline) for each in kbrr.compare(*runs, metrics="length", **settings).comparisons]

    assert pairs(baseline="tiny") == [("small/unbiased", "tiny/unbiased"), ("small/knowledge-5", "tiny/knowledge-5")]
    assert pairs() == [("tiny/knowledge-5", "tiny/unbiased"), ("small/knowledge-5", "small/unbiased")]
    assert len(pairs(baseline="tiny/human")) == 6
    kbrr.compare(*runs).plot("both.svg")
    assert "<svg" in Path("both.svg").read_text()


def test_breakdowns_score_each_slice_and_correct_over_all_of_them():
    systems = {"a": made_up_rows(count=80), "b": made_up_rows(8, 80, seed=1)}
    systems = {name: [row | {"group": row["id"] // 8} for row in rows] for name, rows in systems.items()}
    slices = kbrr.score(systems, metrics="recall_k", by="rating").to_dict()["breakdowns"]["rating"]
    alone = kbrr.score({name: rows[1::2] for name, rows in systems.items()}, metrics="recall_k")

    assert list(slices) == ["1", "2"]
    assert slices["2"]["systems"]["b"]["recall_k"]["low"] == pytest.approx(alone["b"]["recall_k"].low)
    assert slices["2"]["comparisons"][0]["p_adjusted"] == 2 * alone.comparisons[0].p


def test_knowledge_length_is_cut_at_its_quartiles():
    report = kbrr.score(["a"] * 8, knowledge=["a " * size for size in range(1, 9)], by="knowledge_length")
    assert list(report.findings.breakdowns["knowledge_length"]) == ["1 to 2", "3 to 4", "5 to 6", "7 to 8"]


def test_the_largest_differences_are_listed_with_their_texts():
    rows = made_up_rows()
    changed = [*rows[:7], rows[7] | {"response": rows[7]["knowledge"]}, rows[8] | {"response": "nothing"}, *rows[9:]]
    report = kbrr.compare(saved("a", "a", rows), saved("b", "b", changed), largest=5)
    listed = report.to_dict()["largest_differences"]
    assert [(each["id"], each["delta"] > 0) for each in listed] == [("7", True), ("8", False)]
    assert (listed[1]["response"], listed[1]["baseline_response"]) == ("nothing", rows[8]["response"])


def replies(rate, sizes, seed):
    """Each word comes from the knowledge with probability `rate`, whatever the length."""
    draw = random.Random(seed)
    rows = []
    for number in range(300):
        knowledge = [f"fact{number}x{place}" for place in range(80)]
        words = [fact if draw.random() < rate else "filler" for fact in knowledge[: draw.randint(*sizes)]]
        rows.append({"id": number, "knowledge": " ".join(knowledge), "response": " ".join(words)})
    return rows


def test_a_gain_that_is_only_length_is_named_and_vanishes_at_equal_length():
    systems = {
        "base": replies(0.3, (10, 40), 0),
        "longer": replies(0.3, (20, 60), 1),
        "better": replies(0.5, (10, 40), 2),
    }
    report = kbrr.score(systems, metrics="recall_k")
    longer, better = report.comparisons

    assert longer.is_significant and longer.delta > 4
    assert longer.at_equal_length.low < 0 < longer.at_equal_length.high
    assert better.is_significant and better.at_equal_length is None
    assert "words longer. At equal length" in " ".join(repr(report).split())


def test_precision_gained_by_saying_less_is_named():
    draw = random.Random(0)
    systems = {
        name: [
            {"id": n, "knowledge": "big pool", "response": "big pool" + " so" * draw.randint(*sizes)}
            for n in range(200)
        ]
        for name, sizes in [("base", (8, 24)), ("shorter", (4, 16))]
    }
    [found] = kbrr.score(systems, metrics="precision_k").comparisons
    assert found.at_equal_length.length_delta < -4
    assert abs(found.at_equal_length.delta) < found.delta / 5


def test_chance_levels_use_another_groups_knowledge_and_the_same_groups_context():
    rows = [
        {
            "id": n,
            "group": n % 6,
            "knowledge": f"k{n % 6} own{n}",
            "context": f"c{n % 6} c{n}x",
            "response": f"k{n % 6} c{n % 6} c{n}x",
        }
        for n in range(18)
    ]
    found = kbrr.score(rows, metrics="recall_k,recall_src,length", chance=True)["system"]
    assert {name: each.value for name, each in found.items()} == {
        "recall_k": 50,
        "recall_k_chance": 0,
        "recall_src": 100,
        "recall_src_chance": 50,
        "length": 3,
    }


def test_a_dominant_group_widens_the_interval_and_the_report_says_so():
    rows = [row | {"group": max(0, row["id"] - 70)} for row in made_up_rows(count=80)]
    report = kbrr.score(rows, metrics="recall_k")
    scores = report.per_example()["recall_k"].to_numpy()
    totals = sum_by_group(counted(scores), np.array([row["group"] for row in rows]))
    low, high = jackknife_interval(totals, mean_of)
    assert report["system"]["recall_k"].high - report["system"]["recall_k"].low > 5 * (high - low)
    assert "largest group has 89%" in repr(report)


def test_copies_within_a_group_do_not_narrow_the_interval_at_equal_length():
    def at_equal_length(copies):
        systems = {
            name: [row | {"id": f"{row['id']}-{n}", "group": row["id"]} for row in rows[:40] for n in range(copies)]
            for name, rows in {"base": replies(0.3, (10, 40), 0), "longer": replies(0.3, (20, 60), 1)}.items()
        }
        found = kbrr.score(systems, metrics="recall_k").comparisons[0].at_equal_length
        return found.low, found.high

    assert at_equal_length(copies=4) == pytest.approx(at_equal_length(copies=1))
