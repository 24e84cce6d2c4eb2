import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbrr.data.masking.masker import Masker, Text
from tests.data.masking_accuracy import accuracy

HOTEL = "Hotel 81 Aurora Oslo"


@pytest.fixture(scope="module")
def masker():
    return Masker()


@pytest.mark.parametrize(
    ("reply", "masked"),
    [
        ("Dear Sam,\nWe are glad.\nKind regards,\nAnna Berg\nGeneral Manager", "<GREETING> We are glad. <SALUTATION>"),
        ("Dear Mr. J. Smith, we are glad. Best wishes, Anna", "<GREETING> we are glad. <SALUTATION>"),
        ("Dear Sam Thank you for coming. Regards Anna", "<GREETING> Thank you for coming. <SALUTATION>"),
        ("Hello!\nGreetings from Aurora, Oslo!!\nWe are glad.\n- Anna", "<GREETING> We are glad. <SALUTATION>"),
        ("We are glad. Safe travels, Priya, Front Office", "We are glad. <SALUTATION>"),
        ("Thank you!", "Thank you!"),
        ("High praise! With regards to the pool, it is open.", "High praise! With regards to the pool, it is open."),
        ("We are glad. Best wishes for your trip.", "We are glad. Best wishes for your trip."),
        ("Write to a.b+c@example.org or see www.example.com/spa.", "Write to <EMAIL> or see <URL>."),
        ("Call +44 (0)20 7946 0958 or (555) 010-0100.", "Call <PHONE> or <PHONE>."),
        ("It was 1,200.50 on 2024-03-01 at 10:30.", "It was <DIGIT> on <DIGIT>-<DIGIT>-<DIGIT> at <DIGIT>."),
        ("The food was good.It is so.", "The food was good.It is so."),
        (
            "I will tell Maria and Mr Okafor that you loved Paris.",
            "I will tell <NAME> and Mr <NAME> that you loved <LOC>.",
        ),
        (
            f"We at {HOTEL} love Oslo, and Aurora has 81 rooms.",
            f"We at {HOTEL} love <LOC>, and Aurora has <DIGIT> rooms.",
        ),
    ],
)
def test_replies_are_masked_and_stay_so(masker, reply, masked):
    assert masker.mask([Text(reply, HOTEL), Text(masked, HOTEL)]) == [masked, masked]


def test_a_review_has_no_greeting_and_a_late_name_is_found(masker):
    review = "Hello from us. " + "the room was fine and " * 200 + "we thank John Miller."
    [masked] = masker.mask([Text(review, HOTEL, is_reply=False)])
    assert masked.startswith("Hello from us.") and masked.endswith("we thank <NAME>.")


@given(st.lists(st.sampled_from(["Dear", "Sam", ",", "\n", "12", "a@b.co", "Regards", "we", ".", "<NAME>", "Aurora"])))
def test_spans_never_overlap_and_no_contact_survives(parts):
    text = Text(" ".join(parts).strip(), HOTEL)
    [spans], [masked] = Masker("none").spans([text]), Masker("none").mask([text])
    edges = [edge for span in spans for edge in span[:2]]
    assert edges == sorted(edges)
    assert "@" not in masked and "12" not in masked


def test_masking_finds_the_labelled_spans_of_real_replies(real_data):
    real_data("hotels")
    counts = accuracy("test")
    for label in ("GREETING", "SALUTATION", "all"):
        labelled, found, equal = counts[label]
        assert 2 * equal / (labelled + found) > 0.85, label


@pytest.mark.parametrize("unit", ["a", "a.", "a-", "A ", "1 ", "1-", "a@a.", "Mr ", "Dear, ", "Aurora ", " "])
def test_a_long_run_of_anything_is_masked(unit):
    """With a pattern worse than linear, this would not end."""
    [masked] = Masker("none").mask([Text(unit * (100_000 // len(unit)) + "!, write to me@example.org", HOTEL)])
    assert masked.endswith("write to <EMAIL>")
