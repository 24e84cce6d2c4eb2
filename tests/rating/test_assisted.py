import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

import kbrr
from tests.stats.assisted import simulated

ASSISTED = "column:name=rating:assist=column:name=guess"


def rows_of(ratings, guesses, is_rated, system="a"):
    return [
        {"id": n, "group": n, "system": system, "knowledge": "k", "response": "r", "guess": guess}
        | ({"rating": rating} if known else {})
        for n, (rating, guess, known) in enumerate(zip(ratings.tolist(), guesses.tolist(), is_rated, strict=True))
    ]


@pytest.mark.parametrize(("slope", "offset"), [(1, 0), (0, 0), (0.3, 5), (20, -40), (-1, 0)])
def test_without_groups_it_agrees_with_ppi_py(slope, offset):
    draw = np.random.default_rng(1)
    ratings, is_rated = draw.normal(3, 1, 1000), draw.random(1000) < 0.2
    guesses = offset + slope * ratings + draw.normal(0, 0.2 + abs(slope) / 3, 1000)
    found = kbrr.score(rows_of(ratings, guesses, is_rated), metrics=[ASSISTED])["a"][ASSISTED]
    given = ratings[is_rated], guesses[is_rated], guesses[~is_rated]
    low, high = (float(end[0]) for end in ppi_mean_ci(*given, alpha=0.05))
    assert found.value == pytest.approx(ppi_mean_pointestimate(*given)[0], abs=1e-9)
    assert found.high - found.low == pytest.approx(high - low, rel=0.03)


@pytest.mark.parametrize(("assistant", "widest"), [("good", 0.8), ("useless", 1.02), ("biased", 0.8)])
def test_in_groups_its_intervals_cover_and_a_useless_assistant_costs_next_to_nothing(assistant, widest):
    coverage, coverage_of_a_difference, width = simulated(assistant, trials=1500)
    assert 0.93 <= coverage <= 0.97 and 0.93 <= coverage_of_a_difference <= 0.97
    assert width < widest


def test_a_difference_follows_the_ratings_when_the_assistant_favours_the_other_system():
    draw = np.random.default_rng(2)
    is_rated, rows = np.arange(500) % 5 == 0, []
    for name, mean, flattery in (("worse", 3, 2), ("better", 3.5, 0)):
        ratings = draw.normal(mean, 1, 500)
        rows += rows_of(ratings, ratings + flattery + draw.normal(0, 0.3, 500), is_rated, name)
    report = kbrr.score(rows, metrics=["column:name=rating", ASSISTED, "column:name=guess"])
    alone, assisted, guessed = report.comparisons
    assert guessed.delta < -1 and assisted.low < 0.5 < assisted.high and assisted.is_significant
    assert assisted.high - assisted.low < 0.65 * (alone.high - alone.low)
    assert (assisted.ttest_p, report.per_example()[ASSISTED].count()) == (alone.ttest_p, 200)


def test_few_ratings_give_no_interval_however_many_rows_the_assistant_has():
    values = np.random.default_rng(3).normal(size=100)
    rows = rows_of(values, values, np.arange(100) < 5) + rows_of(values + 1, values, np.arange(100) < 5, "b")
    report = kbrr.score(rows, metrics=[ASSISTED])
    assert report["a"][ASSISTED].low is None and "only 5" in report["a"][ASSISTED].reason
    assert report.comparisons[0].p is None


def test_a_metric_without_a_score_per_response_cannot_assist():
    with pytest.raises(kbrr.InputError, match="self_bleu cannot assist"):
        kbrr.score(["r"], knowledge=["k"], metrics="column:name=rating:assist=self_bleu")


def test_an_assistant_that_is_better_when_lower_helps_as_much():
    draw = np.random.default_rng(4)
    ratings, is_rated = draw.normal(3, 1, 200), np.arange(200) % 5 == 0
    guesses, by_errors = ratings + draw.normal(0, 0.3, 200), f"{ASSISTED}:better=lower"
    expected = kbrr.score(rows_of(ratings, guesses, is_rated), metrics=[ASSISTED])["a"][ASSISTED]
    found = kbrr.score(rows_of(ratings, -guesses, is_rated), metrics=[by_errors])["a"][by_errors]
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
