import json
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer, RobertaConfig, RobertaModel

import kbrr
from kbrr.tagging.bio import entities_of, tags_of, windows_of
from kbrr.tagging.span_files import span_scores
from tests.helpers import write_jsonl

TEXT = "Hi, the pool is for my 猫 cats"
SPANS = [
    kbrr.Entity(0, 2, "other"),
    kbrr.Entity(8, 12, "database"),
    kbrr.Entity(23, 24, "speaker"),
    kbrr.Entity(25, 29, "speaker"),
]
ROW = {"id": 1, "knowledge": "a pool", "response": TEXT, "spans": [each._asdict() for each in SPANS]}


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained("FacebookAI/roberta-base")


def test_the_input_is_the_papers_and_tags_give_back_their_spans(tokenizer):
    example = kbrr.Example("1", "1", knowledge={"plot": "one", "plot 2": "two"})
    [window] = windows_of(example, TEXT, tokenizer)
    assert tokenizer.decode(window.tokens) == f"<s>{TEXT}</s><s>plot</s>one</s><s>plot</s>two</s>"
    assert entities_of(window.offsets, tags_of(window.offsets, SPANS)) == SPANS
    long = windows_of(kbrr.Example("1", "1", knowledge={"plot": "word " * 900}), "a" + " word" * 199, tokenizer)
    assert [(len(each.offsets), len(each.tokens)) for each in long] == [(126, 512), (74, 76 + 384)]


def test_a_span_is_right_only_with_its_ends_and_label():
    found = [SPANS[0], SPANS[1]._replace(end=11), SPANS[2]._replace(label="other")]
    scores = span_scores([SPANS], [found])
    assert scores["other"] == pytest.approx({"precision": 50, "recall": 100, "f1": 200 / 3, "spans": 1})
    assert scores["micro"]["f1"] == pytest.approx(200 / 7)


def test_training_stops_early_and_the_result_plugs_in(cli, tokenizer, monkeypatch):
    from kbrr.training.tagger import RECIPES

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    RobertaModel(RobertaConfig(**sizes)).save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    quick = {"learning_rate": 0.02, "warmup_steps": 1, "batch_size": 2, "accumulation": 1}
    monkeypatch.setitem(RECIPES, "full", RECIPES["full"].model_copy(update=quick))
    write_jsonl("spans.jsonl", [ROW | {"id": number} for number in range(16)])

    result = cli(
        "train", "tagger", "--data", "spans.jsonl", "--valid", "spans.jsonl", "--base", "tiny", "--out", "mine"
    )

    results = json.loads(Path("mine/card.json").read_text())["results"]
    assert results["valid_speaker_f1"] == 100 and "micro      precision 100.0" in result.err
    assert 4 * 8 <= results["steps"] < 20 * 8
    tagged = json.loads(cli("tag", "spans.jsonl", "--tagger", "mine", "--limit", 1, "--json").out)
    assert [kbrr.Entity(span["start"], span["end"], span["label"]) for span in tagged["spans"]] == SPANS
    assert (
        kbrr.score("spans.jsonl", metrics="source_speaker:tagger=mine")["spans"]["source_speaker:tagger=mine"].value
        == 50
    )
    assert cli("tag", "spans.jsonl", "--tagger", "tiny").refused("not an information-source classifier")


@pytest.mark.parametrize(
    ("spans", "phrase"),
    [
        ([[0, 5, "other"], [4, 8, "speaker"]], "overlaps"),
        ([[20, 99, "other"]], "outside"),
        ([[-1, 2, "other"]], "outside"),
        ([[0, 2, "knowledge"]], "not one of"),
        ([["0", 2, "other"]], "cannot read"),
        ([{"start": 0, "end": 2, "label": "other", "text": "pool"}], "is not 'pool'"),
    ],
)
def test_bad_spans_are_refused_with_their_line(cli, spans, phrase):
    write_jsonl("spans.jsonl", [ROW, ROW | {"spans": spans}])
    assert cli("train", "tagger", "--data", "spans.jsonl", "--valid", "spans.jsonl").refused(
        "spans.jsonl, line 2", phrase
    )
