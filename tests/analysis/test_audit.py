import random

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import kbrr
from kbrr.stats.correlation import auc, partial_spearman
from tests.helpers import made_up_rows, write_jsonl


@pytest.fixture
def rated():
    """Four systems, rated by three raters who follow recall, with noise."""
    draw = random.Random(0)
    rows = [row for copied in (1, 3, 5, 8) for row in made_up_rows(copied, seed=copied, system=f"s{copied}")]
    recalls = kbrr.score(rows, metrics="recall_k").per_example()["recall_k"]
    return [
        row | {"rating": [round(recall / 10 + draw.gauss(0, 1)) for _ in range(3)]}
        for row, recall in zip(rows, recalls, strict=True)
    ], recalls


def audited(cli, path, *arguments):
    return cli("audit", path, "--metrics", "recall_k,self_bleu,precision_k", *arguments, "--json").json["ratings"]


def without_each_group(frame, rows):
    groups = np.array([row["group"] for row in rows])
    return [frame[groups != group] for group in np.unique(groups)]


def test_correlations_equal_scipys(cli, rated):
    rows, recalls = rated
    frame = pd.DataFrame(
        {
            "system": [row["system"] for row in rows],
            "score": recalls,
            "rating": [np.mean(row["rating"]) for row in rows],
        }
    )
    found = audited(cli, write_jsonl("rated.jsonl", rows))["rating"]
    assert found["agreement"]["alpha"] == pytest.approx(krippendorff.alpha(np.array([row["rating"] for row in rows]).T))
    for level, table in [("response", frame), ("system", frame.groupby("system").mean())]:
        for name, oracle in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)]:
            figure = found["metrics"]["recall_k"][level][name]
            assert figure["value"] == pytest.approx(oracle(table.score, table.rating).statistic)
    left_out = [stats.spearmanr(rest.score, rest.rating).statistic for rest in without_each_group(frame, rows)]
    margin = stats.t.ppf(0.975, 9) * np.sqrt(9 * np.var(left_out))
    figure = found["metrics"]["recall_k"]["response"]["spearman"]
    assert figure["high"] - figure["low"] == pytest.approx(2 * margin, rel=0.05)
    spearmans = [found["metrics"][name]["response"]["spearman"]["value"] for name in ("recall_k", "precision_k")]
    assert found["metrics"]["recall_k"]["over_baseline"]["spearman"]["value"] == pytest.approx(
        spearmans[0] - spearmans[1]
    )
    assert found["metrics"]["self_bleu"].keys() == {"signature", "system"}


def test_raters_may_be_a_list_columns_or_rows(cli, rated):
    rows, _ = rated
    expected = audited(cli, write_jsonl("list.jsonl", rows))
    frame = pd.DataFrame(rows)
    frame.to_csv("list.csv", index=False)
    frame.drop(columns="rating").join(pd.DataFrame(list(frame.rating)).add_prefix("Rating ")).to_csv(
        "wide.csv", sep=";"
    )
    frame.explode("rating").assign(rater=list("abc") * len(rows)).to_csv("long.csv", index=False)
    assert all(audited(cli, name) == expected for name in ("list.csv", "wide.csv", "long.csv"))
    frame.explode("rating").to_csv("repeated.csv", index=False)
    assert cli("audit", "repeated.csv").refused("line 3", "`rater` column")
    assert cli("audit", "list.csv", "--rating", "stars").refused("no ratings under 'stars'")
    assert cli("audit", write_jsonl("words.jsonl", [rows[0] | {"rating": "good"}])).refused("line 1", "'good'")


def test_auc_equals_its_oracle():
    draw = np.random.default_rng(0)
    scores, labels = draw.integers(0, 9, 200).astype(float), draw.integers(0, 2, 200).astype(float)
    assert auc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))


def test_holding_length_constant_removes_what_length_explains():
    draw = np.random.default_rng(0)
    length = draw.normal(size=3000)
    score, rating = length + draw.normal(size=(2, 3000))
    assert stats.spearmanr(score, rating).statistic > 0.4 and abs(partial_spearman(score, rating, length)) < 0.06
    assert auc(score, 1.0 * (rating > 0)) > 0.7 and auc(score, 1.0 * (rating > 0), length) < 0.56


@pytest.mark.parametrize(("source", "value"), [("begin-wow", 0.946), ("begin-tc", 0.926)])
def test_plain_precision_has_its_known_auc_on_begin(real_data, cli, source, value):
    real_data("begin")
    found = cli("audit", source, "--metrics", "precision_k", "--json").json["ratings"]["attributable"]
    assert found["metrics"]["precision_k"]["response"]["auc"]["value"] == pytest.approx(value, abs=0.002)


def test_usr_has_its_known_correlations(real_data, cli):
    real_data("usr")
    found = cli("audit", "usr", "--rating", "groundedness", "--metrics", "f1_k,length", "--json").json["ratings"]
    spearmans = [own["response"]["spearman"]["value"] for own in found["groundedness"]["metrics"].values()]
    assert spearmans == pytest.approx([0.365, 0.265], abs=0.03)


def test_no_conclusion_is_drawn_from_dstc11s_ratings(real_data, cli):
    real_data("dstc11")
    found = cli("audit", "dstc11", "--json").json["ratings"]
    assert [(own["agreement"]["alpha"] < 0.01, own["metrics"]) for own in found.values()] == [(True, {})] * 2
    assert "No conclusion" in cli("audit", "dstc11").out


def test_engagingness_relates_ratings_to_sources(cli):
    kinds = [("The pool is heated.", "plot", 2), ("The pool is heated. My cat sleeps.", "review", 4)]
    rows = [
        {"id": n, "knowledge": "A heated pool", "response": text, "knowledge_type": kind, "rating": rating + n % 4 // 2}
        for n, (text, kind, rating) in enumerate(kinds * 8)
    ]
    command = ["audit", write_jsonl("rated.jsonl", rows), "--engagingness"]
    found = cli(*command, "--json").json["ratings"]["rating"]["engagingness"]
    assert [own["speaker"] for own in found["shares_by_rating"].values()] == [0, 0, 50, 50]
    assert [(own["means"], own["difference"]["value"]) for own in found["contrasts"].values()] == [([4.5, 2.5], 2)] * 2
    assert "subjective knowledge" in cli(*command).out


def figures_in(value):
    if isinstance(value, dict):
        yield from [value] if "low" in value else (each for inner in value.values() for each in figures_in(inner))


def test_no_interval_passes_one_and_rounding_noise_has_no_correlation(cli):
    draw = random.Random(0)

    def text():
        return " ".join(f"w{draw.randrange(90)}" for _ in range(40))

    contexts = {(group, n): text() for group in range(8) for n in range(2)}
    replies = {(system, group): text() for system in range(5) for group in range(8)}
    rows = [
        {"id": f"{group}-{n}", "group": group, "system": system, "context": context, "knowledge": context}
        | {"response": replies[system, group], "rating": draw.randint(1, 5)}
        for system in range(5)
        for (group, n), context in contexts.items()
    ]
    result = cli("audit", write_jsonl("r.jsonl", rows), "--metrics", "specificity,recall_k", "--json").json
    metrics = result["ratings"]["rating"]["metrics"]
    # One reply to both reviews of a group is, on average, exactly as near to each.
    assert [figure["value"] for figure in metrics["specificity"]["system"].values()] == [None] * 3
    ends = [figure[end] for figure in figures_in(metrics) for end in ("low", "high") if figure[end] is not None]
    assert max(map(abs, ends)) == 1


@pytest.mark.parametrize("rating", [3, [3, 3]])
def test_ratings_that_do_not_vary_are_called_so(cli, rating):
    shown = " ".join(cli("audit", write_jsonl("r.jsonl", made_up_rows(rating=rating))).out.split())
    assert "do not vary" in shown and "noise" not in shown


def test_a_run_folder_and_a_column_of_scores_are_audited_as_their_file_is(cli):
    rows = [row | {"judge": row["rating"] * 2} for row in made_up_rows()]
    cli("score", write_jsonl("rated.jsonl", rows), "--out", "o")
    options = ["--metrics", "recall_k,column:name=judge"]
    of_file, of_folder = (cli("audit", source, *options, "--json").json["ratings"] for source in ("rated.jsonl", "o"))
    assert of_file == of_folder
    assert of_file["rating"]["metrics"]["column:name=judge"]["response"]["pearson"]["value"] == pytest.approx(1)
    for format, mark in {"csv": "recall_k,", "markdown": "| recall", "latex": r"\toprule"}.items():
        assert mark in cli("audit", "o", *options, "--format", format).out
