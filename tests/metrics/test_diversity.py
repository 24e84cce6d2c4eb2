import itertools
import math
import random

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from kbrr import Example
from kbrr.data import dstc11
from kbrr.metrics.binding import bind
from kbrr.metrics.self_bleu import sampled_references
from kbrr.text import near_copies
from kbrr.text.near_copies import are_near, have_near_copy, shingles
from tests.helpers import ascii_text, measure_set


def sacrebleu_against(responses, references):
    streams = list(itertools.zip_longest(*references))
    return pytest.approx(sacrebleu.corpus_bleu(responses, streams).score, abs=1e-6)


def all_others(responses):
    return [[other for place, other in enumerate(responses) if place != own and other] for own in range(len(responses))]


@given(st.lists(ascii_text, min_size=2, max_size=8).filter(lambda texts: sum(map(bool, texts)) > 1))
def test_self_bleu_equals_sacrebleu_against_all_the_others(responses):
    expected = sacrebleu_against(responses, all_others(responses))
    assert measure_set("self_bleu", responses) == expected
    assert measure_set("self_bleu_200", responses) == expected


def test_self_bleu_on_real_replies(real_data):
    real_data("dstc11")
    responses = [example.references[0] for example in dstc11.load("test")[:215]]
    drawn = sampled_references(215, np.arange(215), 200)
    assert all(len(set(others) - {own}) == 200 for own, others in enumerate(drawn.tolist()))
    references = [[responses[place] for place in others] for others in drawn]
    assert measure_set("self_bleu_200", responses) == sacrebleu_against(responses, references)
    assert measure_set("self_bleu", responses[:60]) == sacrebleu_against(responses[:60], all_others(responses[:60]))


def test_self_bleu_of_one_response_is_undefined():
    assert math.isnan(measure_set("self_bleu", ["only this", ""]))


def test_duplicates_shows_the_collapse_that_self_bleu_hides():
    assert (measure_set("self_bleu", ["ok"] * 5), measure_set("duplicates", ["ok"] * 5)) == (0, 100)
    assert measure_set("duplicates", ["a b", "a  b", "c", "d"]) == 50


def test_distinct_ngrams_do_not_cross_responses():
    responses = ["The pool, the spa", "the pool"]
    assert (measure_set("distinct_1", responses), measure_set("distinct_2", responses)) == (50, 75)


def test_near_duplicates_sets_names_aside():
    responses = [
        "Dear Sam, thank you for 3 nights in Agra.",
        "Dear Ms. Priya Rao, thank you for 12 nights in New Delhi.",
        "We are sorry that the lift was broken.",
        "Breakfast starts at seven.",
    ]
    assert measure_set("near_duplicates", responses) == 50


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=12).map(" ".join), min_size=1, max_size=15))
def test_near_copies_are_found_as_if_all_pairs_were_compared(texts):
    pairs = [shingles(text) for text in texts]
    expected = [any(are_near(own, other) for other in pairs[:n] + pairs[n + 1 :]) for n, own in enumerate(pairs)]
    assert have_near_copy(texts) == expected


def test_specificity_is_own_similarity_less_that_to_the_rest_of_the_group():
    contexts = ["cold pool water", "noisy street room", "cold room", "slow wifi"]
    examples = [Example(str(n), "a" if n < 3 else "b", (text,)) for n, text in enumerate(contexts)]
    responses = ["sorry the pool was cold", "thank you", "the street is noisy", "wifi"]
    vectorizer = TfidfVectorizer().fit(contexts)
    cosines = (vectorizer.transform(responses) @ vectorizer.transform(contexts).T).toarray()
    expected = [100 * (cosines[n, n] - np.delete(cosines[n, :3], n).mean()) for n in range(3)]

    values = bind("specificity", examples, "en").implementation.values(examples, responses)

    assert values[:3] == pytest.approx(expected, abs=1e-6)
    assert values[0] > 0 == values[1] > values[2]
    assert values[3] == pytest.approx(100 * (cosines[3, 3] - cosines[3, :3].mean()))  # It is alone in its group.


@pytest.mark.parametrize("columns", [8, 512])
def test_near_copies_among_templated_texts_are_exact_too(monkeypatch, columns):
    monkeypatch.setattr(near_copies, "_COMMON_COLUMNS", columns)
    monkeypatch.setattr(near_copies, "_ROWS_AT_ONCE", 100)
    draw = random.Random(0)
    slots = [[" ".join(f"w{chr(97 + s)}{chr(97 + p)}{k}" for k in "abc") for p in range(3)] for s in range(9)]
    texts = [" ".join(map(draw.choice, slots)) + " rare words here" * (n % 50 == 0) for n in range(400)]
    shingled = [near_copies.shingles(text) for text in texts]
    expected = [
        any(near_copies.are_near(own, other) for m, other in enumerate(shingled) if m != n)
        for n, own in enumerate(shingled)
    ]
    assert near_copies.have_near_copy(texts) == expected and 50 < sum(expected) < 350
