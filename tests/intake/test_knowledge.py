from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kbrr
from kbrr import Passage


def example_of(knowledge):
    return kbrr.score([{"response": "x", "knowledge": knowledge}], metrics="length").findings.scored.examples[0]


def test_passages_keep_their_borders_ids_and_titles_but_not_their_metadata():
    given = [{"id": "a", "title": "Pool", "text": "It is heated.", "url": "x.org"}, {"doc_id": 7, "content": "Bikes."}]
    example = example_of(given)
    assert example.passages == (Passage("a", "Pool", "It is heated."), Passage("7", "", "Bikes."))
    assert example.knowledge_text.split() == ["Pool", "It", "is", "heated.", "Bikes."]


def test_a_title_with_its_sentences_is_one_passage():
    example = example_of([["Pool", ["It is heated.", "It is big."]], ["Spa", ["None."]]])
    assert example.passages == (Passage("1", "Pool", "It is heated. It is big."), Passage("2", "Spa", "None."))


def test_passages_survive_a_run_folder():
    kbrr.score([{"response": "x", "knowledge": ["a b", "c"]}], metrics="length", out="o")
    assert [passage.text for passage in kbrr.compare("o").findings.scored.examples[0].passages] == ["a b", "c"]


def test_a_record_keeps_its_keys_and_the_meaning_of_its_values():
    record = {"Parking": False, "wifi": True, "spa": None, "hours": {"Monday": "9-17"}, "outdoorSeats": 12.0}
    assert [(passage.id, passage.text) for passage in example_of(record).passages] == [
        ("Parking", "Parking: no"),
        ("wifi", "wifi: yes"),
        ("spa", "spa: unknown"),
        ("hours.Monday", "hours Monday: 9-17"),
        ("outdoorSeats", "outdoor Seats: 12"),
    ]


def test_the_keys_of_a_record_count_and_the_names_of_sections_do_not():
    assert example_of({"pool": "yes", "rooms": "12"}).knowledge_text.split() == ["pool:", "yes", "rooms:", "12"]
    assert example_of({"amenities": "pool", "description": "By the lake."}).knowledge_text == "pool By the lake."


def test_numpys_lists_have_no_commas():
    Path("a.csv").write_text("response,knowledge,reference\nheated pool,\"['heated pool'\n 'free bikes']\",['a' 'b']\n")
    [example] = kbrr.score("a.csv", metrics="length").findings.scored.examples
    assert (example.knowledge_text, example.references) == ("heated pool free bikes", ("a", "b"))


def test_a_list_that_numpy_shortened_is_refused(cli):
    pd.DataFrame({"response": ["x"], "knowledge": [np.array(["word"] * 2000, object)]}).to_csv("a.csv")
    assert cli("score", "a.csv").refused("a.csv", "...")


@pytest.mark.parametrize("text", ["[New] The pool [heated]", "['Tis the season] for pools", "(see below) a pool (big)"])
def test_text_that_only_starts_like_a_list_stays_text(text):
    pd.DataFrame({"response": [text], "knowledge": [text]}).to_csv("a.csv")
    assert kbrr.score("a.csv", metrics="length").findings.scored.examples[0].knowledge_text == text


def test_each_system_is_scored_against_the_knowledge_that_it_retrieved():
    rows = [
        {"id": number, "system": system, "question": f"q{number}", "knowledge": known, "response": said}
        for number in range(8)
        for system, known, said in [("sparse", f"pool {number}", "pool gym"), ("dense", f"spa {number}", "spa")]
    ]
    for report in (kbrr.score(rows, metrics="precision_k", out="o"), kbrr.compare("o")):
        assert [report[name]["precision_k"].value for name in ("sparse", "dense")] == [50, 100]
        assert (report.comparisons[0].delta, report.comparisons[0].n) == (50, 8)
        assert "different knowledge on 8 examples" in report.to_markdown()


@pytest.mark.parametrize(("documents", "groups"), [(6, 6), (5, 30)])
def test_examples_that_share_their_knowledge_are_a_group_if_six_remain(documents, groups):
    rows = [{"knowledge": f"pool {n % documents}", "response": "pool" if n % documents else "no"} for n in range(30)]
    report = kbrr.score(rows, metrics="precision_k")
    told = kbrr.score([row | {"group": n % groups} for n, row in enumerate(rows)], metrics="precision_k")
    assert report["system"]["precision_k"].low == pytest.approx(told["system"]["precision_k"].low)
    assert ("share their knowledge" in report.to_markdown()) == (groups == 6)
