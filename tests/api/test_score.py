import subprocess
import sys
import tracemalloc
import unicodedata

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from scipy import stats

import kbrr
from tests.helpers import made_up_rows, read_jsonl, write_jsonl


def one(metric, responses, references, **settings):
    return kbrr.score(responses, references=references, metrics=metric, **settings)["system"][metric]


def test_an_empty_reference_is_left_out_and_counted():
    found = one("chrf_tg", ["a fine pool", "garbage garbage"], ["a fine pool", " "])
    assert (found.value, found.n, found.left_out) == (100, 1, 1)


def test_a_second_reference_padded_with_nothing_is_absent():
    response, reference = "the pool is big", "the pool is big and it is open all day"
    assert round(one("bleu_tg", [response], [[reference, ""]]).value, 1) == 22.3


@pytest.mark.parametrize("metric", ["chrf_tg", "bleu_tg", "rouge2_tg"])
def test_composed_and_decomposed_text_are_equal(metric):
    text = "Le café est très près d'ici"
    assert one(metric, [unicodedata.normalize("NFD", text)], [text]).value == pytest.approx(100)


def test_rouge_keeps_letters_outside_ascii():
    assert one("rouge1_tg", ["猫が好きです"], ["猫が好きです"]).value == 100
    assert one("rouge1_tg", ["schön"], ["schän"]).value == 0


def test_japanese_gets_its_tokenizer_without_being_asked():
    found = one("bleu_tg", ["猫が好きです"], ["猫が好きです"])
    assert found.value == pytest.approx(100)
    assert "ja-mecab" in found.signature


def test_only_english_is_stemmed():
    german = "Das Frühstück war sehr gut und die Zimmer waren sauber. "
    german += "Wir kommen gerne wieder in dieses schöne Hotel am See, vielen Dank."
    assert "stem:no" in one("rouge1_tg", ["Hotels"], [german]).signature
    assert "stem:porter" in one("rouge1_tg", ["cafés"], ["We liked the café by the lake very much. " * 5]).signature


def test_scores_repeat_exactly_whatever_the_order_of_rows():
    rows = made_up_rows(system="a") + made_up_rows(5, seed=1, system="b")
    first, second = (kbrr.score(each, baseline="a", chance=True).to_dict() for each in (rows, rows[::-1]))
    assert (first["systems"], first["comparisons"]) == (second["systems"], second["comparisons"])


def test_seeds_are_averaged_and_never_add_to_n():
    by_seed = [made_up_rows(copied, seed=copied) for copied in (3, 6, 9)]
    alone = [kbrr.score(rows, metrics="recall_k")["system"]["recall_k"].value for rows in by_seed]
    rows = [row | {"seed": seed} for seed, own in enumerate(by_seed) for row in own]

    found = kbrr.score(rows, metrics="recall_k,bleu_k,chrf_k,self_bleu")["system"]

    assert (found["recall_k"].value, found["recall_k"].seed_sd) == pytest.approx(
        (np.mean(alone), np.std(alone, ddof=1))
    )
    assert {each.n for each in found.values()} == {40}
    pooled = sacrebleu.corpus_chrf(
        [row["response"] for row in rows], [[row["knowledge"] for row in rows]], word_order=2
    )
    assert found["chrf_k"].value == pytest.approx(pooled.score)
    assert found["self_bleu"].seed_sd > 0 and found["self_bleu"].low is None


def test_repeating_one_seed_does_not_narrow_the_interval():
    once = kbrr.score(made_up_rows(), metrics="recall_k")["system"]["recall_k"]
    rows = [row | {"seed": seed} for seed in range(5) for row in made_up_rows()]
    five_times = kbrr.score(rows, metrics="recall_k")["system"]["recall_k"]
    assert (five_times.low, five_times.high, five_times.seed_sd) == pytest.approx((once.low, once.high, 0))


def test_the_json_follows_the_contract(cli):
    write_jsonl("strong.jsonl", made_up_rows(9, seed=1, padding=1))
    write_jsonl("unbiased.jsonl", made_up_rows())
    write_jsonl("twin.jsonl", made_up_rows())
    files = ["strong.jsonl", "unbiased.jsonl", "twin.jsonl"]

    result = cli("score", *files, "--metrics", "recall_k,duplicates", "--json", "--per-example", "each.jsonl").json

    assert result["systems"]["strong"]["recall_k"].keys() >= {"value", "low", "high", "seed_sd", "n", "signature"}
    strong, twin, of_a_set, _ = result["comparisons"]
    assert (strong["system"], strong["baseline"], strong["metric"]) == ("strong", "unbiased", "recall_k")
    recalls = pd.DataFrame(read_jsonl("each.jsonl")).pivot(index="id", columns="system", values="recall_k")
    group_of = {str(row["id"]): row["group"] for row in made_up_rows()}
    gains = (recalls["strong"] - recalls["unbiased"]).groupby(group_of).mean()
    assert (strong["low"], strong["high"]) == pytest.approx(tuple(stats.ttest_1samp(gains, 0).confidence_interval()))
    assert (strong["p"], strong["p_adjusted"]) == (2 / 1024, 4 / 1024)
    assert strong["wilcoxon_p"] < 1e-6 and strong["ttest_p"] < 1e-6 and strong["cohens_d"] > 2
    assert [twin[key] for key in ("delta", "p", "p_adjusted", "wilcoxon_p", "ttest_p", "cohens_d")] == [
        0,
        1,
        1,
        1,
        1,
        0,
    ]
    assert (of_a_set["delta"], of_a_set["p"], of_a_set["low"]) == (0, None, None)
    each = [row for row in read_jsonl("each.jsonl") if row["system"] == "strong"]
    assert each[0].keys() >= {"system", "id", "seed", "recall_k"}
    assert np.mean([row["recall_k"] for row in each]) == pytest.approx(result["systems"]["strong"]["recall_k"]["value"])


def test_five_groups_give_no_interval_or_p_and_say_why():
    systems = {name: [row | {"group": row["id"] % 5} for row in made_up_rows(n)] for name, n in [("a", 2), ("b", 8)]}
    report = kbrr.score(systems, metrics="recall_k")
    assert (report["a"]["recall_k"].low, report.comparisons[0].p, report.comparisons[0].low) == (None, None, None)
    assert "only 5" in report["a"]["recall_k"].reason and "only 5" in repr(report)


def test_missing_responses_are_refused_scored_as_empty_or_skipped():
    whole = made_up_rows()
    systems = {"whole": whole, "part": [*whole[:29], whole[29] | {"response": None}]}
    with pytest.raises(kbrr.InputError, match=r"part has 11 missing or failed .*--missing empty"):
        kbrr.score(systems)
    empty, skipped = (kbrr.score(systems, metrics="recall_k,self_bleu", missing=rule) for rule in ("empty", "skip"))

    assert (empty["part"]["recall_k"].n, skipped["part"]["recall_k"].n, skipped["whole"]["recall_k"].n) == (40, 29, 40)
    assert empty["part"]["recall_k"].value == pytest.approx(skipped["part"]["recall_k"].value * 29 / 40)
    shared, unequal_n = skipped.comparisons
    assert (shared.delta, shared.p, shared.n) == (0, 1, 29)
    assert unequal_n.delta is None and "number of responses" in unequal_n.reason
    assert "coverage 29 of 40" in repr(skipped)


def test_empty_responses_are_counted_and_left_out_of_perplexity():
    report = kbrr.score(["Yes", "", "Yes"], knowledge=["k"] * 3, metrics="ppl")
    found = report["system"]["ppl"]
    assert (found.value, found.median) == pytest.approx((1836.0, 1836.0), abs=0.1)
    assert (found.n, found.left_out) == (2, 1)
    assert report.to_dict()["responses"]["system"]["empty"] == 1


def test_lists_and_data_frames_give_the_same_report():
    frame = pd.DataFrame(made_up_rows(system="a") + made_up_rows(8, seed=1, system="b"))
    first = frame[frame["system"] == "a"]
    responses = {name: list(own["response"]) for name, own in frame.groupby("system")}
    from_lists = kbrr.score(responses, knowledge=first["knowledge"], groups=first["group"].to_numpy(), metrics="f1_k")
    columns = ["system", "value", "low", "delta", "p"]
    pd.testing.assert_frame_equal(
        from_lists.to_frame()[columns], kbrr.compare(frame, metrics="f1_k").to_frame()[columns]
    )


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--metrics", "rouge_k"], "Did you mean 'rouge"),
        (["--metrics", "bleu"], "bleu_k"),
        (["--metrics", "length_k"], "Unknown metric"),
        (["--metrics", ","], "No metric"),
        (["--metrics", "bleu_tg"], "needs the reference"),
        (["--baseline", "b"], "Unknown baseline"),
        (["--by", "stars"], "knowledge_length"),
        (["--split", "test"], "needs a task"),
        (["--per-example", "a.jsonl"], "would overwrite"),
        (["nowhere.jsonl"], "No such file"),
    ],
)
def test_bad_usage_is_refused(cli, arguments, phrase):
    write_jsonl("a.jsonl", [{"id": 1, "knowledge": "pool", "response": "pool"}])
    assert cli("score", "a.jsonl", *arguments).refused(phrase)


def modules_after(*arguments):
    script = "import sys, kbrr.cli\ntry: kbrr.cli.main()\nfinally: print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_help_imports_nothing_heavy():
    assert not modules_after("--help") & {"numpy", "pydantic", "scipy", "pandas", "torch"}


def test_lexical_scoring_never_imports_torch(real_data):
    real_data("nltk_data")
    write_jsonl("a.jsonl", made_up_rows(system="a") + made_up_rows(6, system="b"))
    metrics = "bleu_k,chrf_tg,rougeL_k,meteor_k,f1_src,self_bleu,near_duplicates,distinct_2,specificity,length"
    assert not modules_after("score", "a.jsonl", "--metrics", metrics) & {"torch", "transformers", "spacy"}


def test_long_knowledge_takes_a_small_multiple_of_its_size():
    rows = [{"id": n, "knowledge": f"word{n} and other words " * 500, "response": "some words"} for n in range(300)]
    kbrr.score(rows[:8])
    tracemalloc.start()
    kbrr.score(rows, metrics="chrf_k,rouge1_k")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * sum(len(row["knowledge"]) for row in rows)
