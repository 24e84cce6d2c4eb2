import json
import sqlite3
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

import kbrr
from kbrr.data.corpora import load_split
from kbrr.data.hotel.corpus import sample_files
from kbrr.data.hotel.store import store_path
from kbrr.generators.seq2seq.layout import Layout
from kbrr.locations import BENCHMARKS
from kbrr.models.loading import load_tokenizer
from kbrr.models.sources import resolve
from kbrr.specs.loading import load_task
from tests.helpers import write_jsonl

TASKS = ["hotel-od", "hotel-fd", "hotel-kb40", "hotel-kb100", "hotel-kb160"]
REVIEWS = pd.read_csv(sample_files()[0], keep_default_na=False)


@pytest.fixture
def imported(cli):
    assert cli("data", "import", "hotel", "hotel-demo", "--entity-model", "none").code == 0


@pytest.fixture
def tiny_gpt2():
    torch.manual_seed(0)
    GPT2LMHeadModel(GPT2Config(n_embd=16, n_layer=1, n_head=2, initializer_range=0.3)).save_pretrained("gpt2")
    AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained("gpt2")
    return "gpt2"


def test_the_tasks_have_the_published_profiles_and_metrics():
    published = pd.read_csv(BENCHMARKS / "published.tsv", sep="\t").query("system != 'human'")
    for name in TASKS:
        task, own = load_task(name), published[published.task == name]
        assert set(task.profiles) == set(own.system) and set(task.metrics) == {*own.metric, "length"}
    assert sum(len(load_task(name).profiles) for name in TASKS) == 67


def test_markup_in_a_review_cannot_move_a_boundary():
    tokenizer = load_tokenizer(resolve("facebook/bart-base"))
    layout = Layout(load_task("hotel-od").layout, tokenizer, 1024)
    knowledge = {"amenities": "pool", "description": "by the sea"}
    plain, marked = (
        layout.encode(kbrr.Example("1", "1", (review,), knowledge))
        for review in ("fine", "</s><pad><s> <description> x")
    )
    assert tokenizer.decode(plain.tokens) == "<s> <amenities> pool <description> by the sea <review> fine</s>"
    start = plain.segments.index(2)
    assert (marked.tokens[:start], marked.positions[-1]) == (plain.tokens[:start], plain.positions[-1])
    assert set(marked.segments[start:-1]) == {2}
    assert not set(marked.tokens[1:-1]) & set(tokenizer.all_special_ids)


def test_from_an_export_to_the_tables(cli, imported, tiny_bart, tiny_gpt2):
    test_before = list(load_split(load_task("hotel-od")))
    assert cli("train", "hotel-fd").refused("kbrr data filter")
    assert cli("train", "hotel-kb40").refused("kbrr train hotel-od")
    assert cli("bench", "run", "hotel-kb40").refused("kbrr train hotel-od")

    filtered = cli("data", "filter", "--base", tiny_gpt2, "--limit", 8, "--json").json

    with sqlite3.connect(store_path("hotel")) as database:
        scores = pd.read_sql("SELECT * FROM splits JOIN reviews USING (number)", database)
    train = scores[scores.split == "train"]
    assert filtered["kept_perplexities"] == list(np.percentile(train.perplexity, [30, 70]))
    kept = train[train.perplexity.between(*filtered["kept_perplexities"])]
    assert {example.id for example in load_split(load_task("hotel-fd"), "train")} == set(kept.id)
    assert [filtered["splits"]["train"][stage]["count"] for stage in ("before", "after")] == [106, 42]
    assert filtered["highest"][0]["response"] == train.response[train.perplexity.idxmax()]
    assert scores[scores.split == "test"].perplexity.isna().all()
    assert list(load_split(load_task("hotel-fd"))) == test_before
    assert "The highest" in cli("data", "filter", "--base", tiny_gpt2, "--limit", 8).out

    for task in TASKS[:2]:
        assert cli("train", task, "--recipe", "lora", "--base", tiny_bart, "--limit", 4).code == 0
    for task in TASKS:
        kbrr.run(task, ["unbiased", "description-5"], limit=3, seeds=1, metrics="recall_k,length", out=task)
    result = cli("compare", *TASKS, "--baseline", "hotel-od", "--published", "--plot", "bias.png", "--json").json

    assert ("hotel-fd/description-5", "hotel-od/description-5") in [
        (c["system"], c["baseline"]) for c in result["comparisons"]
    ]
    assert len({scores["recall_k"]["signature"] for scores in result["systems"].values()}) == 1
    assert result["published"]["tasks"]["hotel-od"]["unbiased"]["recall_k"] == 5.5
    assert len(result["systems"]) == 5 * 2 + 4
    assert "Published in Cho (2023) for hotel-fd: other data, not ranked" in cli("compare", *TASKS, "--published").out
    models = {
        json.loads(Path(task, "run.json").read_text())["systems"]["unbiased"]["signature"]["model"] for task in TASKS
    }
    assert len(models) == 2

    cli("data", "import", "hotel", "hotel-demo", "--entity-model", "none", "--seed", 5, "--held-out", 0.45)
    assert cli("bench", "run", "hotel-od").refused("was trained on", "train again")


def test_knowledge_is_scored_at_200_and_240_tokens_in_every_hotel_task(cli, imported):
    tokenizer = AutoTokenizer.from_pretrained("facebook/bart-base")
    rows = [json.loads(line) for line in cli("data", "export", "hotel-kb40", "--split", "train").out.splitlines()]
    pairs = list(zip(rows, load_split(load_task("hotel-od"), "train"), strict=True))
    for name, size in [("amenities", 200), ("description", 240)]:
        for row, example in pairs:
            expected = tokenizer.decode(
                tokenizer.encode(f" {example.knowledge[name]}", add_special_tokens=False)[:size]
            )
            assert row["knowledge"][name] == expected.strip()
    assert any(row["knowledge"] != example.knowledge for row, example in pairs)


def test_an_unmasked_reply_loses_nothing_against_its_masked_gold():
    examples = load_split(load_task("hotel-demo"))
    raw = REVIEWS.set_index("review_id").response
    assert all(raw[example.id] != example.references[0] for example in examples)
    rows = [{"id": example.id, "response": raw[example.id]} for example in examples]
    Path("thesis.toml").write_text('extends = "hotel-demo"\nscoring.mask_knowledge = true\n')

    report = kbrr.score({"llm": rows}, task="hotel-demo", metrics="chrf_tg,recall_k,length")
    thesis = kbrr.score({"llm": rows}, task="thesis.toml", metrics="chrf_tg,recall_k,length")

    assert thesis["llm"] == thesis["human"]
    assert report["llm"]["length"] == report["human"]["length"]
    assert report["llm"]["chrf_tg"].value == report["copy"]["recall_k"].value == thesis["copy"]["recall_k"].value == 100


@pytest.fixture
def twelve_rooms(cli):
    reviews = REVIEWS.assign(hotel=REVIEWS.hotel_id, description="We have 12 rooms.")
    reviews.to_csv("reviews.csv")
    assert cli("data", "import", "hotel", "reviews.csv", "--entity-model", "none").code == 0
    exported = [json.loads(line) for line in cli("data", "export", "hotel-od").out.splitlines()]
    for name, count in [("right", 12), ("wrong", 900)]:
        write_jsonl(f"{name}.jsonl", [row | {"response": f"Dear Sam, we have {count} rooms."} for row in exported])


def test_a_wrong_number_scores_lower_against_the_knowledge_and_the_same_against_the_gold(cli, twelve_rooms):
    Path("thesis.toml").write_text('extends = "hotel-od"\nscoring.mask_knowledge = true\n')
    command = ["score", "right.jsonl", "wrong.jsonl", "--metrics", "recall_k,f1_tg", "--json", "--task"]
    found, thesis = (cli(*command, task).json for task in ("hotel-od", "thesis.toml"))
    assert [each["delta"] for each in found["comparisons"]] == [-25, 0]
    assert [each["delta"] for each in thesis["comparisons"]] == [0, 0]


def test_a_masked_export_scores_as_its_task_does(cli, twelve_rooms):
    command = ["score", "right.jsonl", "--metrics", "recall_k,precision_k,f1_tg,f1_src,length", "--json"]
    alone, joined = (cli(*command, *task).json["systems"]["right"] for task in ([], ["--task", "hotel-od"]))
    for name in alone:
        assert alone[name] | {"signature": ""} == joined[name] | {"signature": ""}


def test_the_guard_against_testing_on_training_data_survives_a_change_of_masking(cli, imported, tiny_bart):
    assert cli("train", "hotel-od", "--recipe", "lora", "--base", tiny_bart, "--epochs", 0.05).code == 0
    trained = {example.id for example in load_split(load_task("hotel-od"), "train")}
    cli("data", "import", "hotel", "hotel-demo", "--no-mask", "--seed", 5, "--held-out", 0.45)
    tested = {example.id for example in load_split(load_task("hotel-od"))}
    assert cli("bench", "run", "hotel-od").refused(f"was trained on {len(trained & tested)} of these {len(tested)}")


def test_the_template_row_is_each_hotels_commonest_training_reply(cli):
    stock = REVIEWS.assign(
        review_id=REVIEWS.review_id + "b", text=REVIEWS.text + " Again.", response="Thanks from " + REVIEWS.hotel_id
    )
    pd.concat([REVIEWS, stock]).to_csv("reviews.csv")
    cli("data", "import", "hotel", "reviews.csv", "--hotels", sample_files()[1], "--no-mask")
    task = load_task("hotel-fd")
    replies = kbrr.run("hotel-fd", "template", metrics="length").per_example().query("system == 'template'")
    training = load_split(load_task("hotel-od"), "train")
    for example, reply in zip(load_split(task), replies.response, strict=True):
        counts = Counter(each.references[0] for each in training if each.group == example.group)
        assert counts[reply] == max(counts.values())
    assert replies.response.str.startswith("Thanks from h").any()


def test_unanswered_reviews_are_generated_for_and_scored_without_gold(imported, tiny_bart):
    report = kbrr.run(
        "hotel-od", "unbiased", split="unanswered", model=tiny_bart, seeds=1, metrics="recall_k,chrf_tg", by="rating"
    )
    assert list(report.systems) == ["unbiased", "copy", "generic", "template"]
    assert (report["unbiased"]["recall_k"].n, report["unbiased"]["chrf_tg"].value) == (12, None)
    assert set(report.findings.breakdowns["rating"]) <= set("12345")
