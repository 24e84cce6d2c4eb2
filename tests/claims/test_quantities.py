import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbrr.text.quantities import quantities_in


def is_stated(claimed, known):
    found = quantities_in(claimed)
    assert found
    return all(any(map(quantity.is_stated_by, quantities_in(known))) for quantity in found)


@pytest.mark.parametrize(
    "spellings",
    [
        ("$2,500.00", "2500 dollars", "USD 2,500", "2 500 dollars", "$2.5k", "two thousand five hundred dollars"),
        ("3,000,000", "3 million", "three million"),
        ("4pm", "4:00 p.m.", "16:00", "4 PM", "four o'clock"),
        ("noon", "12 pm", "12:00"),
        ("2021-06-09", "9 June 2021", "June 9th, 2021", "09.06.2021"),
        ("1.5 km", "1500m", "1 1/2 kilometres", "1,500 metres"),
        ("100 °C", "212 degrees Fahrenheit"),
        ("-7 degrees", "minus seven degrees", "−7°"),
        ("8-10 km", "8 km to 10 km"),
    ],
)
def test_a_figure_is_the_same_in_any_spelling(spellings):
    assert all(is_stated(f"It is {one} now", f"It is {other} now") for one in spellings for other in spellings)


@pytest.mark.parametrize(
    ("claimed", "known"),
    [
        *[
            ("7 degrees", "at -7 degrees"),
            ("8 miles", "8 km"),
            ("8 kg", "8 km"),
            ("$20", "€20"),
            ("4 stars", "4.5 stars"),
        ],
        *[("4 am", "16:00"), ("4:30 pm", "4 pm"), ("9 July 2021", "2021-06-09"), ("9 June 2021", "June 2021")],
        *[("3 billion", "3 million"), ("about 90 rooms", "40 rooms"), ("8-10 km", "8-10 miles")],
    ],
)
def test_another_sign_unit_or_value_is_another_figure(claimed, known):
    assert not is_stated(claimed, known)


@pytest.mark.parametrize(("claimed", "known"), [("about 40", "42"), ("5 miles", "8 km"), ("in 2021", "2021-06-09")])
def test_a_figure_may_be_rounded_or_a_part_of_a_date(claimed, known):
    assert is_stated(claimed, known)


@given(
    st.lists(st.sampled_from("0 12 99 3.5 1/2 : - , . / $ € pm may May km one hundred million ½ ٣".split() + [" "] * 4))
)
def test_any_text_gives_figures_that_are_in_order_and_equal_to_themselves(parts):
    found = quantities_in("".join(parts))
    assert [each.start for each in found] == sorted({each.start for each in found})
    assert all(each.is_stated_by(each) for each in found)
