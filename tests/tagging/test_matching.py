import itertools
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import kbrr
from kbrr.tagging import english
from kbrr.tagging.taggers import load_tagger, span_fault
from tests.helpers import any_text, write_jsonl
from tests.tagging.accuracy import accuracy


def labels(response, knowledge, language="en"):
    sections = knowledge if isinstance(knowledge, dict) else {"knowledge": knowledge}
    [entities] = load_tagger("matching", language).tag([kbrr.Example("1", "1", knowledge=sections)], [response])
    return {response[start:end]: label for start, end, label in entities}


def test_english_entities_get_their_sources():
    found = labels("Hello! Did you know otters hold hands? My old dog hates water.", "Sea otters hold hands asleep.")
    assert found == {
        **{"Hello": "other", "know": "other", "otters": "database", "hold": "database", "hands": "database"},
        **{"old dog": "speaker", "hates": "speaker", "water": "speaker"},
    }


@pytest.mark.parametrize(
    ("response", "entity", "label"),
    [
        ("He has written a film.", "written", "database"),
        ("Tolkien made a movie.", "movie", "database"),
        ("Tolkien had twelve.", "twelve", "database"),
        ("Tolkien had １２.", "１２", "database"),
        ("Tolkien wrote 13 films.", "13 films", "speaker"),
        ("Tolkien ate a sandwich.", "sandwich", "speaker"),
    ],
)
def test_inflection_paraphrase_numbers_and_width(response, entity, label):
    assert labels(response, "Tolkien wrote 12 films.")[entity] == label


def test_japanese_entities_match_across_inflection_script_and_width():
    knowledge = {"title": "未来のミライ", "year": "２０１８年", "plot": "ネコが３匹の子どもを助ける。"}
    found = labels(
        "こんにちは。未来のミライは2018年です。猫が三匹を助けました。私はとても面白い俳優が好きです。", knowledge, "ja"
    )
    assert [text for text, label in found.items() if label == "database"] == [
        "未来のミライ",
        "2018年",
        "猫",
        "三匹",
        "助け",
    ]
    assert (found["こんにちは"], found["とても面白い俳優"]) == ("other", "speaker")


@pytest.mark.parametrize("language", ["en", "ja"])
@given(any_text)
def test_spans_are_always_in_order_and_inside_the_text(language, text):
    text += " and so we saw the pool" * 6
    [entities] = load_tagger("matching", language).tag(
        [kbrr.Example("1", "1", knowledge={"k": "The staff and the pool"})], [text]
    )
    assert span_fault(entities, text) is None


@pytest.mark.parametrize(("language", "stated"), [("en", 78.7), ("ja", 86.6)])
def test_on_labels_that_it_was_not_tuned_on_the_tagger_has_the_accuracy_in_the_manual(real_data, language, stated):
    real_data("topical-chat", "begin", "dstc11", "jmrd")
    assert accuracy(language, "test")["micro"]["f1"] == pytest.approx(stated, abs=0.3)


def test_the_command_and_the_metrics_agree_and_count_empty_responses(cli):
    responses = ["Hi! The pool is heated.", "My cat sleeps.", ""]
    write_jsonl(
        "a.jsonl", [{"id": n, "knowledge": "A heated pool", "response": text} for n, text in enumerate(responses)]
    )
    result = cli("tag", "a.jsonl", "--json")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [[span["text"] for span in row["spans"]] for row in rows] == [
        ["Hi", "pool", "heated"],
        ["cat", "sleeps"],
        [],
    ]
    assert "Responses with none: 1" in result.err
    assert "[Hi|other]! The [pool|database]" in cli("tag", "a.jsonl").out

    shares = kbrr.score("a.jsonl", metrics="source_database,source_speaker,source_other")["a"]
    assert [(each.value, each.left_out) for each in shares.values()] == [(40, 1), (40, 1), (20, 1)]


@pytest.mark.parametrize(
    ("knowledge", "response"),
    [
        ("Das Hotel hat einen Pool und eine Sauna.", "Wir freuen uns sehr auf Ihren Besuch."),
        ("В отеле есть бассейн", "Спасибо"),
    ],
)
def test_another_language_is_refused(cli, knowledge, response):
    write_jsonl("a.jsonl", [{"id": 1, "knowledge": knowledge, "response": response}])
    assert cli("tag", "a.jsonl").refused("knows English and Japanese")


@given(st.lists(st.sampled_from(["Haha", "thanks", "hello", "pool", "big", ".", "-", "/", " ", " "]), max_size=10))
@example(["Sure .Haha !"])
def test_a_formula_that_is_joined_to_other_text_overlaps_nothing(parts):
    chunks = english.chunks_of("".join(parts))
    assert all(first.end <= second.start for first, second in itertools.pairwise(chunks))


def test_english_with_uncapitalised_names_is_not_foreign():
    assert not english.is_foreign("saul hudson is a british-american musician")


@pytest.mark.parametrize(
    ("response", "invented"),
    [
        ("The inn has a rooftop pool.", "rooftop pool"),
        ("The inn has a free airport shuttle.", "free airport shuttle"),
        ("The inn has a pool, a sauna, a garden and a jacuzzi.", "jacuzzi"),
    ],
)
def test_what_the_checker_calls_invented_is_the_speakers(response, invented):
    knowledge = "The inn is near the airport. It has a pool, a sauna and a garden."
    assert labels(response, knowledge)[invented] == "speaker"
    assert kbrr.check([response], knowledge=[knowledge]).responses[0].claims[0].verdict == "unsupported"
