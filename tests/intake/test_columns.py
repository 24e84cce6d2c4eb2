from pathlib import Path

import pytest

import kbrr
from tests.helpers import write_jsonl

WIDE = "knowledge,gpt_old,gpt_new,note\na big pool,pool spa,pool,x\na spa,gym,spa,y\n"


def values(result, metric):
    return {name: own[metric]["value"] for name, own in result.json["systems"].items()}


@pytest.mark.parametrize("fields", [["gpt_old", "gpt_new"], ["gpt_*"]])
def test_each_column_of_a_wide_file_is_a_system(cli, fields):
    Path("wide.csv").write_text(WIDE)
    result = cli("score", "wide.csv", *(f"--field=response={name}" for name in fields), "--json")
    assert values(result, "precision_k") == {"gpt_old": 25, "gpt_new": 100}


def test_a_misspelt_column_of_a_wide_file_is_not_dropped(cli):
    Path("wide.csv").write_text(WIDE)
    assert cli("score", "wide.csv", "--field=response=gpt_old", "--field=response=gtp_new").refused("'gtp_new'")


def test_a_list_of_responses_is_samples_of_one_system():
    report = kbrr.score([{"knowledge": "pool", "response": ["pool", "spa"]}], metrics="precision_k")
    assert report.per_example()[["seed", "precision_k"]].to_numpy().tolist() == [[0, 100], [1, 0]]


def test_a_gold_column_named_response_is_never_scored_unasked(cli):
    write_jsonl("a.jsonl", [{"knowledge": "pool", "response": "pool", "prediction": "spa"}])
    assert cli("score", "a.jsonl").refused("'response'", "'prediction'", "--field response=prediction")
    result = cli("score", "a.jsonl", "--field=response=prediction", "--field=reference=response", "--json")
    assert values(result, "precision_k") == values(result, "rougeL_tg") == {"a": 0}


def test_one_line_says_which_column_was_taken_and_which_might_be_knowledge(cli):
    write_jsonl("a.jsonl", [{"answer": "pool", "gold": "pool", "top_chunks": ["a pool"]}])
    [line] = [line for line in cli("score", "a.jsonl").err.splitlines() if "a.jsonl" in line]
    assert "response from 'answer', reference from 'gold'" in line and "--field knowledge=top_chunks" in line


def test_reviews_need_neither_knowledge_nor_groups_for_specificity():
    reviews = ["The pool was cold.", "Breakfast was late.", "Noisy street."]
    rows = {
        name: [{"review": review, "reply": review if name == "own" else "Thanks!"} for review in reviews]
        for name in ("own", "same")
    }
    report = kbrr.score(rows, metrics="specificity,length")
    assert report["same"]["specificity"].value == 0 and report["own"]["specificity"].value > 80


@pytest.mark.parametrize("missing", ["NA", "N/A", "nan", "#N/A", ""])
def test_a_missing_reference_in_a_table_is_left_out(missing):
    Path("a.csv").write_text(f"response,reference\npool,pool\nspa,{missing}\n")
    estimate = kbrr.score("a.csv", metrics="f1_tg")["a"]["f1_tg"]
    assert (estimate.value, estimate.n) == (100, 1)


def test_a_blank_line_in_a_file_of_one_column_shifts_nothing():
    Path("a.csv").write_text("response\npool\n\ngym\n")
    report = kbrr.score("a.csv", knowledge=["pool", "spa", "gym"], metrics="recall_k")
    assert list(report.per_example()["recall_k"]) == [100, 0, 100]


def test_a_stray_byte_changes_no_other_row(cli):
    Path("a.csv").write_bytes("response,knowledge\nCrème,Crème\n".encode() + b"caf\xe9,caf\xc3\xa9\n")
    result = cli("score", "a.csv", "--json")
    assert values(result, "recall_k") == {"a": 100} and "line 3" in result.err


@pytest.mark.parametrize("target", [["a spa", "a pool"], "['a spa', 'a pool']"])
def test_an_lm_eval_log_may_have_a_list_of_targets(target):
    sample = {"doc_id": 0, "doc": {}, "target": target, "resps": [["a pool"]], "filtered_resps": ["a pool"]}
    assert kbrr.score(write_jsonl("a.jsonl", [sample]), metrics="f1_tg")["a"]["f1_tg"].value == 100


def test_markup_is_counted_and_scored_only_on_request(cli):
    write_jsonl("a.jsonl", [{"knowledge": "pool", "response": "<think>spa</think>pool [1][^2]</s>"}])
    assert values(cli("score", "a.jsonl", "--json"), "precision_k") == {"a": 100}
    assert values(cli("score", "a.jsonl", "--keep-markup", "--json"), "precision_k")["a"] < 50
    shown = cli("score", "a.jsonl").out
    assert all(f"without their {kind}: a 1" in shown for kind in ("reasoning", "control tokens", "citations"))


def test_a_limit_needs_no_task(cli):
    write_jsonl("a.jsonl", [{"knowledge": f"pool {n}", "response": "pool"} for n in range(9)])
    assert cli("score", "a.jsonl", "--limit", 4, "--json").json["systems"]["a"]["recall_k"]["n"] == 4


class Longer(kbrr.MeanMetric):
    def __init__(self, words: int = 1):
        self.words = words

    def values(self, examples, responses):
        return [100.0 * (len(text.split()) > self.words) for text in responses]


def test_a_metric_may_be_a_file_a_class_or_an_object():
    metrics = [f"{__file__}:Longer:words=5", Longer, Longer(5)]
    for _ in range(2):
        report = kbrr.score(["a big pool"], knowledge=["pool"], metrics=metrics, out="o")
        assert [each.value for each in report["system"].values()] == [0, 100, 0]
    assert kbrr.score(["a big pool"], knowledge=["pool"], metrics=[Longer(2)], out="o")["system"]["Longer"].value == 100
