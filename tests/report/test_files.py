import json
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

import kbrr
from tests.helpers import made_up_rows, write_jsonl

READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "xlsx": pd.read_excel,
    "parquet": pd.read_parquet,
    "json": pd.read_json,
    "jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.mark.parametrize("suffix", READERS)
def test_per_example_scores_have_the_format_of_their_name_and_score_again(cli, suffix):
    write_jsonl("a.jsonl", made_up_rows())
    options = ["--metrics", "recall_k,f1_tg,f1_src", "--json"]
    first = cli("score", "a.jsonl", *options, "--per-example", f"each.{suffix}", "--with-texts").json["systems"]
    assert READERS[suffix](f"each.{suffix}")["recall_k"].mean() == pytest.approx(first["a"]["recall_k"]["value"])
    assert cli("score", f"each.{suffix}", *options).json["systems"] == first


def test_drafts_stand_beside_their_reviews_as_text_and_overwrite_nothing(cli):
    rows = [{"review": "Cold pool.", "old": "=1+1", "new": "<think>Hm.</think>Sorry!"}]
    kbrr.score(rows, fields={"response": ["old", "new"]}, metrics="length", out="o")
    assert cli("data", "drafts", "o", "drafts.xlsx").code == 0
    header, cells = load_workbook("drafts.xlsx").active.rows
    found = {name.value: (cell.value, cell.data_type) for name, cell in zip(header, cells, strict=True)}
    assert [found[name] for name in ("context", "old", "new")] == [("Cold pool.", "s"), ("=1+1", "s"), ("Sorry!", "s")]
    assert cli("data", "drafts", "o", "drafts.xlsx").refused("--replace")


def test_unanswered_hotel_reviews_come_back_with_their_drafts(cli):
    assert cli("data", "import", "hotel", "hotel-demo", "--entity-model", "none").code == 0
    exported = [
        json.loads(line) for line in cli("data", "export", "hotel-od", "--split", "unanswered").out.splitlines()
    ]
    replies = [{"id": row["id"], "response": f"Reply to {row['id']}"} for row in exported]
    kbrr.score({"mine": replies}, task="hotel-od", split="unanswered", metrics="length", out="o")
    cli("data", "drafts", "o", "drafts.csv")
    drafts = pd.read_csv("drafts.csv", dtype=str)
    assert len(drafts) == len(exported) > 0 and list(drafts["mine"]) == [f"Reply to {each}" for each in drafts["id"]]
    assert all(review[-20:] in row["context"][0] for review, row in zip(drafts["review"], exported, strict=True))


@pytest.fixture
def report():
    return kbrr.score(
        {"weak": made_up_rows(), "strong": made_up_rows(9)}, metrics="recall_k,duplicates,length", out="o"
    )


def test_latex_has_its_caption_and_label_and_the_best_in_bold(report):
    latex = report.to_latex(caption="Recall, in %", label="tab:recall_k")
    assert r"Recall, in \%" in latex and r"\label{tab:recall_k}" in latex
    [weak], [strong] = ([line for line in latex.splitlines() if line.startswith(name)] for name in ("weak", "strong"))
    is_bold = [[r"\textbf" in cell for cell in line.split("&")] for line in (weak, strong)]
    assert [(own[1], own[3]) for own in is_bold] == [(False, False), (True, False)]


def test_any_two_metrics_can_be_plotted(report, cli):
    assert cli("compare", "o", "--tradeoff", "t.svg", "--axes", "length,recall_k").code == 0
    assert all(part in Path("t.svg").read_text() for part in ("length", "recall_k", "LineCollection"))
    assert cli("compare", "o", "--tradeoff", "t.svg", "--axes", "length,bleu_k").refused("bleu_k")


def test_a_bleu_of_zero_on_short_replies_is_explained():
    for text, is_explained in [("Paris", True), ("It is in Paris", False)]:
        assert ("four words" in kbrr.score([text], references=[text], metrics="bleu_tg").to_markdown()) == is_explained


def test_a_report_says_when_one_systems_input_was_cut(tiny_task):
    Path("short.toml").write_text(f'extends = "{tiny_task}"\nlayout.knowledge.bucket = 4\n')
    runs = [kbrr.run(task, ["unbiased"], limit=3, seeds=1) for task in (tiny_task, "short.toml")]
    assert "unequal input" in kbrr.compare(*runs).to_markdown()
    assert "unequal input" not in runs[1].to_markdown()
