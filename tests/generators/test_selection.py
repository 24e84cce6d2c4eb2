from dataclasses import replace

import pytest
from hypothesis import given

from kbrr.errors import InputError
from kbrr.generators.seq2seq.generator import RELEVANCE_MODEL
from kbrr.generators.seq2seq.inputs import Inputs
from kbrr.models.sources import resolve
from kbrr.records import Example
from kbrr.specs.loading import load_task
from kbrr.specs.schema import Profile
from kbrr.text.pieces import whole_pieces
from tests.helpers import any_text

HOTEL = Example(
    "1",
    "inn",
    context=("The internet kept dropping, and I could not get any work done.",),
    knowledge={
        "amenities": "Outdoor pool, Free parking, Pets allowed, Free Wi-Fi, Laundry (wash, dry), Garden",
        "description": "The inn stands by the lake. Breakfast is cooked to order. Is there a connection in the rooms? "
        "Yes, fibre broadband. Dogs are welcome.",
    },
    references=("We have a lovely garden by the lake, and breakfast is cooked to order.",),
)


@pytest.fixture(scope="module")
def inputs(tiny_bart):
    return Inputs(resolve(str(tiny_bart)), load_task("hotel-od").layout, lambda: resolve(RELEVANCE_MODEL))


def buckets(inputs, example, **select):
    encoded = inputs.encode(example, Profile(select=select))
    own = [[token for token, part in zip(encoded.tokens, encoded.segments, strict=True) if part == n] for n in (0, 1)]
    return [inputs.layout.tokenizer.decode(tokens).strip() for tokens in own]


def test_whole_pieces_are_chosen_by_meaning_and_never_by_the_gold_reply(inputs):
    chosen = buckets(inputs, HOTEL, amenities=5, description=14)

    assert chosen == ["Free Wi-Fi", "Is there a connection in the rooms? Yes, fibre broadband."]
    assert buckets(inputs, replace(HOTEL, references=()), amenities=5, description=14) == chosen
    hungry = replace(HOTEL, context=("The eggs were cold this morning.",))
    assert buckets(inputs, hungry, description=8)[1] == "Breakfast is cooked to order."


def test_selection_moves_no_other_segment_and_leaves_knowledge_that_fits(inputs):
    plain, selected = (inputs.encode(HOTEL, Profile(select=select)) for select in ({}, {"knowledge": 8}))

    assert len(selected.tokens) < len(plain.tokens)
    assert selected.positions[-15:] == plain.positions[-15:]
    assert inputs.encode(HOTEL, Profile(select={"knowledge": 9999})) == plain


def test_selection_reaches_past_the_bucket_and_never_cuts_a_sentence(inputs):
    filler = " ".join(f"Room {number} has a view of the lake." for number in range(60))
    example = replace(HOTEL, knowledge={"amenities": "Garden", "description": f"{filler} The Wi-Fi is fast."})

    assert "Wi-Fi" not in buckets(inputs, example)[1]
    assert buckets(inputs, example, description=9999)[1].endswith("lake. The Wi-Fi is fast.")


def test_selection_needs_something_to_be_relevant_to(inputs):
    with pytest.raises(InputError, match="needs a review or question"):
        inputs.encode(replace(HOTEL, context=()), Profile(select={"knowledge": 8}))


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("Spa, Laundry (wash, dry), 1,000 books.", ["Spa,", "Laundry (wash, dry),", "1,000 books."]),
        ("The inn is small and quiet, and it stands by the lake.", None),
        ("Pets? No. Parking? Yes. It is free.", ["Pets? No.", "Parking? Yes.", "It is free."]),
        ("Ask for room No. 5. It is quiet.", ["Ask for room No. 5.", "It is quiet."]),
        ("a b c d e f g h i j k l m", ["a b c d e f", "g h i j k l", "m"]),
    ],
)
def test_pieces(text, pieces):
    assert whole_pieces(text) == (pieces or [text])


@given(any_text)
def test_pieces_lose_no_text(text):
    assert "".join("".join(whole_pieces(text)).split()) == "".join(text.split())
