import math

import pytest

from kbrr import Example, InputError
from kbrr.metrics.binding import bind

KNOWLEDGE = "The hotel has 42 rooms. Maria Lopez runs the spa. Dogs are allowed in the garden."
FILLER = "Trains leave the old station every hour, and a market fills the square on most mornings. " * 60


@pytest.fixture(scope="module")
def faithfulness():
    metric = bind("faithfulness_k", [], "en").implementation
    return lambda response, knowledge=KNOWLEDGE: metric.statistics(
        [Example("1", "1", knowledge={"k": knowledge})], [response]
    )[0, 0]


@pytest.mark.parametrize("knowledge", [KNOWLEDGE, FILLER + KNOWLEDGE], ids=["short", "past the window"])
@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("The hotel has 42 rooms.", "The hotel has 24 rooms."),
        ("Maria Lopez runs the spa.", "John Carter runs the spa."),
        ("You can bring dogs into the garden.", "Dogs are not allowed in the garden."),
    ],
)
def test_a_changed_number_a_swapped_name_or_a_negation_lowers_it(faithfulness, knowledge, true, false):
    assert faithfulness(true, knowledge) > 60 > 30 > faithfulness(false, knowledge)


def test_greetings_and_questions_claim_nothing(faithfulness):
    claim = "The hotel has 42 rooms."
    framed = f"Dear Sam,\nThank you for your kind review! {claim} Would you like a sea view? "
    framed += "We hope to see you soon.\nRegards, Anna"
    assert faithfulness(framed) == faithfulness(claim)
    assert all(math.isnan(faithfulness(text)) for text in ("Hello! Do you like dogs?", "Yes. Thanks!", ""))


def test_it_is_the_share_of_claims(faithfulness):
    claims = ["The hotel has 42 rooms.", "The hotel has 7 pools."]
    assert faithfulness(" ".join(claims)) == pytest.approx(sum(map(faithfulness, claims)) / 2)


def test_another_language_is_refused():
    with pytest.raises(InputError, match="does not know the language 'ja'"):
        bind("faithfulness_k", [], "ja")
