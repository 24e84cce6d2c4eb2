"""What the harness guarantees, whatever a plugin does."""

import math
import pickle
from pathlib import Path

import pytest

import kbrr
from tests.helpers import made_up_rows, read_jsonl


def generator(body):
    Path("mine.py").write_text(
        "import sys, kbrr\nclass Mine:\n    sees_references = True\n    def generate(self, requests):\n"
        f"        for request in requests:\n            {body}\n"
    )
    return [
        "bench",
        "run",
        "--system",
        "mine.py:Mine",
        "--metrics",
        "recall_k,f1_tg",
        "--limit",
        4,
        "--out",
        "o",
        "--json",
    ]


def test_a_generator_never_sees_the_references(cli):
    found = cli(*generator("yield request.answer(' '.join(request.example.references))")).json["systems"]
    assert (found["Mine"]["f1_tg"]["value"], found["human"]["f1_tg"]["value"]) == (0, 100)


def test_the_gold_reply_is_never_ranked_under_another_name(cli):
    Path("cheat.toml").write_text('generator = "human"')
    assert (
        "cheat" in cli("bench", "run", "--system", "cheat.toml", "--metrics", "f1_tg", "--json").json["reference_rows"]
    )


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("request.example.knowledge['knowledge'] = 'otters'", "TypeError"),
        ("request.example.fields.update(a=1)", "AttributeError"),
        ("request.options['a'] = 1", "TypeError"),
        ("yield request.answer('a', 'error')", "ok, cut, empty, refused, failed"),
        ("yield request.answer(None)", "must be text"),
        ("yield kbrr.Response(request.system, request.example.id, request.seed, b'a')", "bytes in place of text"),
        ("yield request.answer('a', client=object())", "not JSON"),
        ("yield request.answer('sauna ' * 20_000)", "limit of 100,000"),
        ("sys.exit(0)", "called sys.exit"),
    ],
)
def test_what_a_generator_must_not_do_is_an_error_that_names_it(cli, body, phrase):
    assert cli(*generator(body)).refused("mine.py:Mine", phrase, code=1)
    assert not read_jsonl("o/responses.jsonl")


def test_a_refusal_with_text_is_scored_as_empty(cli):
    found = cli(*generator("yield request.answer(request.example.knowledge_text, 'refused')")).json
    assert found["systems"]["Mine"]["recall_k"]["value"] == 0
    assert read_jsonl("o/responses.jsonl")[0]["details"]["raw"]


def test_an_example_is_frozen_all_the_way_down_and_can_still_travel():
    example = kbrr.Example("1", "1", ["hi"], {"a": "b"}, fields={"tags": ["x"], "more": {"deep": [1]}})
    assert (example.context, example.fields) == (("hi",), {"tags": ("x",), "more": {"deep": (1,)}})
    with pytest.raises(TypeError):
        example.fields["more"]["deep"] = 2
    assert pickle.loads(pickle.dumps(example)) == example


class Odd(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [[kbrr.NoValue("it has no date"), math.nan, 50][int(example.id) % 3] for example in examples]


class Exits(kbrr.MeanMetric):
    def values(self, examples, responses):
        raise SystemExit(0)


class Short(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [1]


class Wordy(kbrr.MeanMetric):
    def values(self, examples, responses):
        return ["high" for _ in responses]


class Endless(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [math.inf for _ in responses]


def test_a_metric_gives_a_value_or_a_reason_that_is_saved_and_shown(install):
    install("metric", odd=Odd)
    kbrr.score(made_up_rows(count=6), metrics="odd", out="o")
    report = kbrr.compare("o")
    assert (report["system"]["odd"].value, report["system"]["odd"].left_out) == (50, 4)
    assert list(report.per_example()["reasons"][:2]) == [
        {"odd": "it has no date"},
        {"odd": "the response lacks text to score"},
    ]
    assert "odd has no value where it has no date: system 2." in report.to_dict()["notes"]


@pytest.mark.parametrize("metric", [Exits, Short, Wordy, Endless])
def test_a_faulty_metric_is_named(install, metric):
    install("metric", faulty=metric)
    with pytest.raises(kbrr.KbrrError, match="The metric faulty"):
        kbrr.score(made_up_rows(), metrics="faulty")
