import json
from pathlib import Path

import pytest
import sacrebleu

import kbrr
from kbrr.data import jmrd
from kbrr.generators.seq2seq.layout import Layout
from kbrr.models.loading import load_tokenizer
from kbrr.models.sources import resolve
from kbrr.specs.loading import load_task


def test_the_splits_have_typed_knowledge_and_four_turns(real_data):
    real_data("jmrd")
    valid, test = jmrd.load("valid"), jmrd.load("test")
    assert (len(valid), len(test)) == (2244, 3347)
    assert max(len(example.context) for example in test) == 4
    types = {kind for example in test for kind in example.fields["knowledge_type"]}
    assert types == {"title", "year", "director", "cast", "genre", "review", "plot", "none"}
    assert all(bool(example.knowledge) == (example.fields["knowledge_type"] != ("none",)) for example in test)


def test_the_layout_is_the_papers_and_keeps_the_end_of_a_long_dialogue():
    tokenizer = load_tokenizer(resolve("facebook/bart-base"))
    layout = Layout(load_task("jmrd").layout, tokenizer, 1024)
    example = kbrr.Example("1", "1", ("a", "b"), {"plot": "c", "plot 2": "d"})
    assert tokenizer.decode(layout.encode(example).tokens) == "<s> a</s> b</s><s> plot</s> c</s><s> plot</s> d</s></s>"
    long = layout.encode(kbrr.Example("1", "1", ("a " * 400, "last")))
    assert len(long.tokens) == 258 and tokenizer.decode(long.tokens[-3:]) == " last</s></s>"


def test_a_tiny_model_trains_and_is_scored_with_japanese_bleu(real_data, tiny_bart, cli):
    real_data("jmrd")
    Path("small.toml").write_text(
        'extends = "jmrd"\ncorpus.train_split = "valid"\ndecoding.max_tokens = 8\nlayout.dialog.bucket = 24\n'
        "layout.knowledge.bucket = 24\nrecipes.full = { batch_size = 8, accumulation = 1, warmup_steps = 0 }\n"
    )
    folder = cli("train", "small.toml", "--base", tiny_bart, "--limit", 8, "--epochs", 2).out.strip()
    assert json.loads(Path(folder, "card.json").read_text())["results"]["steps"] == 2

    report = kbrr.run("small.toml", model=folder, limit=12, by="knowledge_type")

    examples = report.findings.scored.run.examples
    assert report["unbiased"]["length"].n == 12 and "none" in report.findings.breakdowns["knowledge_type"]
    assert sum(report["human"][f"source_{label}"].value for label in ("database", "speaker", "other")) == pytest.approx(
        100
    )
    for order in range(1, 5):
        bleu = sacrebleu.BLEU(tokenize="ja-mecab", max_ngram_order=order)
        expected = bleu.corpus_score(
            [each.knowledge_text for each in examples], [[each.references[0] for each in examples]]
        )
        assert report["copy"][f"bleu{order}_tg"].value == pytest.approx(expected.score)
