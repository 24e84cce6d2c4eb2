import csv

import pytest

import kbrr
from kbrr.data import dstc11
from kbrr.data.corpora import load_split
from kbrr.data.scored_knowledge import token_ends
from kbrr.specs.loading import load_task

METRICS = ["bleu_tg", "rouge1_tg", "rouge2_tg", "rougeL_tg"]
OFFICIAL = ["generation_bleu", "generation_rouge_1", "generation_rouge_2", "generation_rouge_l"]


def test_every_submission_gives_its_official_scores(real_data):
    results = real_data("dstc11") / "dstc11/results"
    with (results / "score.csv").open() as file:
        official = {f"team{int(row['team_id']):02}/entry{row['entry_id']}": row for row in csv.DictReader(file)}
    files = {name: results / f"{name}.json" for name in official if (results / f"{name}.json").exists()}
    assert len(files) == 15
    scored = kbrr.score(files, task="dstc11", missing="skip", metrics=METRICS)
    for name in files:
        ours = [scored[name][metric].value / 100 * float(official[name]["detection_f1"]) for metric in METRICS]
        assert ours == pytest.approx([float(official[name][column]) for column in OFFICIAL], abs=1e-8), name
    for name, n, values in [
        ("team00/entry0", 2792, [10.0628, 35.2680, 14.3238, 27.5803]),
        ("team07/entry4", 2796, [10.7632, 35.9025, 14.6126, 27.9791]),
    ]:
        assert [(each.n, round(each.value, 4)) for each in scored[name].values()] == [(n, each) for each in values]


def test_the_test_split_scores_without_its_logs(real_data, cli):
    path = real_data("dstc11") / "dstc11/results/team00/entry0.json"
    command = ["score", path, "--task", "dstc11", "--metrics", "rouge1_src,recall_k", "--json"]
    assert cli(*command).refused("6 missing", "--missing skip")
    assert cli(*command, "--split", "valid").refused("5,475 turns", "4,173")

    result = cli(*command, "--missing", "skip")

    assert "ignored 5 responses to turns that are not targets" in result.err
    assert result.json["systems"]["entry0"]["rouge1_src"]["value"] is None
    assert result.json["systems"]["copy"]["recall_k"]["value"] == 100
    assert result.json["responses"]["entry0"]["coverage"] == pytest.approx(2792 / 2798)


def test_examples_are_grouped_by_the_lowest_entity_cited(real_data):
    real_data("dstc11")
    test, first_valid = dstc11.load("test"), dstc11.load("valid")[0]
    assert len(test) == 2798
    assert sum(example.group.startswith("hotel-") for example in test) == 1652
    assert sum(example.fields["entities"] > 1 for example in test) == 436
    assert (first_valid.id, first_valid.group, len(first_valid.context)) == ("1", "hotel-20", 5)


def test_the_long_task_gives_a_hotels_whole_knowledge_and_keeps_hotels_apart(real_data):
    real_data("dstc11")
    splits = {name: load_split(load_task("dstc11-long"), name) for name in ("train", "valid", "test")}
    with_snippets = {example.id: example for example in load_split(load_task("dstc11"), "valid")}

    assert [len(own) for own in splits.values()] == [649, 149, 568]
    assert [len({example.group for example in own}) for own in splits.values()] == [13, 8, 12]
    seen = [{text for example in own for text in example.knowledge.values()} for own in splits.values()]
    assert sum(map(len, seen)) == len(set().union(*seen)) == 2 * 33
    for example in splits["test"]:
        short = with_snippets[example.id]
        assert (example.context, example.references) == (short.context[-1:], short.references)
        assert set(short.knowledge_text.split()) <= set(example.knowledge_text.split())
    single = {example.knowledge_text for own in splits.values() for example in own if example.fields["entities"] == 1}
    assert min(len(token_ends(text, "facebook/bart-base")) for text in single) > 1024
