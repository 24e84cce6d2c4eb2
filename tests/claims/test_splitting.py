import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbrr.claims.splitting import parts_of

FACT = "The gym opens daily."


def statements(response, question=""):
    return [part.statement or part.kind for part in parts_of(response, question)]


@pytest.mark.parametrize(
    "response",
    [
        *("The gym opens daily [3].", "The gym opens daily (Source 1).", "The gym opens daily (Miller et al., 2019)."),
        *(
            "The gym opens daily ([hours](https://example.org/7)).",
            "2) The gym opens daily.",
            "- The **gym** opens daily",
        ),
        *(
            "3️⃣ The gym opens daily 💪",
            "<think>It has 9 gyms.</think>The gym opens daily.</s>",
            "## Hours:\n* The gym opens daily",
        ),
        *(
            "According to passage 2, the gym opens daily.",
            "Sure! Here is the answer:\n\nThe gym opens daily. I hope this helps!",
        ),
        *("Did you know that the gym opens daily?", "Thanks for asking, the gym opens daily. Anything else?"),
        "Dear Sam,\nWe are glad you liked it. Your kind words will be shared. The gym opens daily.\nRegards, Anna",
    ],
)
def test_markup_citations_and_courtesy_are_no_claims(response):
    [part] = parts_of(response)
    assert (part.statement, response[part.start : part.end].count("gym")) == (FACT, 1)


@pytest.mark.parametrize(
    "response",
    [
        *("Good news!", "Take your time!", "Safe travels!", "Don't worry.", "No problem at all.", "Fair enough."),
        *("We truly loved hosting you.", "Your praise motivates our entire team.", "Thanking you for our rating."),
        *("We hope that our constant endeavour pleased you.", "In case of need, feel free to contact reception."),
    ],
)
def test_courtesy_in_any_wording_claims_nothing(response):
    assert statements(response) == []


@pytest.mark.parametrize(
    "response",
    [
        *("Free parking.", "Great views.", "We will refund you.", "You can stay two days.", "We have a hospital."),
        *("The service is great.", "Guests love the staff.", "They need help.", "We are closed."),
    ],
)
def test_one_concrete_word_or_a_third_party_makes_a_claim(response):
    assert statements(response) == [response]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("Enjoy our heated lagoon!", ["There is a heated lagoon."]),
        ("Enjoy our shuttle service and our friendly service!", ["There is a shuttle service."]),
        ("Have you tried our tennis courts?", ["There are tennis courts."]),
        ("We strive to keep the bar open until 2 am.", ["We strive to keep the bar open until 2 am."]),
        ("The gym is new and the bar is small.", ["The gym is new.", "The bar is small."]),
        ("It has a gym and a bar.", ["It has a gym and a bar."]),
        ("The gym is new. It is free.", ["The gym is new.", "The gym is free."]),
        ("The gym is new. It is wise to book.", ["The gym is new.", "It is wise to book."]),
        ("The text does not say when, but the gym is free.", ["abstention", "The gym is free."]),
        ("The gym is free, which the documents do not mention.", ["The gym is free.", "abstention"]),
    ],
)
def test_each_fact_is_a_claim_that_stands_alone(response, expected):
    assert statements(response) == expected


@pytest.mark.parametrize(
    ("question", "response", "expected"),
    [
        ("Hi. Is the car park free?", "Yes.", ["The car park is free."]),
        ("Does the inn have a gym?", "No, it doesn't.", ["The inn does not have a gym."]),
        ("Do you allow dogs?", "Yes!", ["We allow dogs."]),
        ("Where is it?", "Yes.", []),
    ],
)
def test_a_bare_answer_is_read_with_its_question(question, response, expected):
    assert statements(response, question) == expected


def test_opinion_and_experience_are_personal_and_hearsay_is_not():
    text = 'I love gyms. That is so cool! I heard that the gym is free. He wrote "I am here" after World War I ended.'
    assert [part.kind for part in parts_of(text)] == ["personal", "personal", "fact", "fact"]


def test_no_word_of_an_endless_sentence_is_lost():
    words = [f"item{number}x" for number in range(500)]
    assert " ".join(statements(" ".join(words))).lower().replace(".", "").split() == words


PIECES = (
    'Yes|, |. |? |\n| |and |the gym |is |free|I |thanks |our |[1]|**|1) |😀|猫|é|do not say |the text |<think>|"|it |:'
)


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=25), st.sampled_from(["en", "de"]))
def test_claims_lie_in_order_inside_the_response(pieces, language):
    response = "".join(pieces)
    parts = parts_of(response, "Is it?", language)
    assert all(0 <= part.start < part.end <= len(response) for part in parts)
    assert all(first.end <= second.start for first, second in itertools.pairwise(parts))


def test_offsets_hold_after_very_long_reasoning():
    response = f"<think>{'Hm. ' * 20_000}</think>  The gym   opens daily."
    [part] = parts_of(response)
    assert (part.statement, response[part.start : part.end]) == (FACT, "The gym   opens daily.")
