import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kbrr.metrics.base import counted, mean_of
from kbrr.stats.classical import classical_tests
from kbrr.stats.corrections import holm
from kbrr.stats.resampling import draws_for, jackknife_interval, randomisation_p
from tests.stats.simulation import DESIGNS, simulate


def samples(count, shift=0.0, seed=0):
    first, second = np.random.default_rng(seed).normal(30, 5, (2, count))
    return first + shift, second


def p_of(first, second, draws=10_000):
    return randomisation_p([(counted(first), counted(second))], mean_of, draws)[0]


@pytest.mark.parametrize("design", DESIGNS)
def test_a_true_null_is_rarely_rejected_and_intervals_cover_the_truth(design):
    rates = simulate(DESIGNS[design], trials=2000)
    assert 3.5 <= rates["kbrr rejects"] <= 6.5
    most = 100 if "small" in design else 97  # With a dominant group, the interval errs on the wide side.
    assert 93 <= rates["score covered"] <= most
    assert 93 <= rates["difference covered"] <= most
    assert rates["Wilcoxon rejects"] > 20


def test_the_interval_of_a_mean_is_students():
    values, _ = samples(12)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife_interval(counted(values), mean_of) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("count", "tolerance"), [(9, 1e-12), (16, 0.01)])
def test_p_equals_scipys_exact_permutation_test(count, tolerance):
    first, second = samples(count, shift=3)
    exact = stats.permutation_test((first - second,), np.mean, permutation_type="samples", n_resamples=np.inf)
    assert p_of(first, second) == pytest.approx(exact.pvalue, abs=tolerance)


def test_p_is_seeded_and_does_not_depend_on_the_other_comparisons():
    pairs = [tuple(map(counted, samples(count, 1, seed))) for seed, count in enumerate([100, 100, 70, 5])]
    together = randomisation_p(pairs, mean_of, 10_000)
    assert together == [randomisation_p([pair], mean_of, 10_000)[0] for pair in pairs]
    assert together[3] is None


def test_identical_systems_and_rounding_differences_give_p_one():
    values, _ = samples(50)
    for first, second in [(values, values), (np.full(50, 0.1 + 0.2), np.full(50, 0.3))]:
        assert p_of(first, second) == 1
        assert classical_tests(first, second) == (1, 1, 0)


def test_there_are_enough_draws_for_many_comparisons_to_be_rejected():
    p = p_of(*samples(60, shift=50), draws_for(1000))
    assert max(holm([p] * 1000)) < 0.01


def test_classical_tests_equal_scipys():
    first, second = samples(80, shift=1)
    pooled = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    expected = stats.wilcoxon(first, second).pvalue, stats.ttest_rel(first, second).pvalue
    assert classical_tests(first, second) == pytest.approx((*expected, (first - second).mean() / pooled))


def test_unequal_samples_are_refused_and_a_nan_loses_only_its_pair():
    first, second = samples(20, shift=1)
    with pytest.raises(ValueError, match="equal sizes"):
        classical_tests(first[:3], second[:1])
    assert classical_tests(np.append(first, np.nan), np.append(second, 1)) == classical_tests(first, second)


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    for p, adjusted in zip(p_values, holm(p_values), strict=True):
        assert p <= adjusted <= min(1, len(p_values) * p)


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxons_p_on_many_tied_scores_is_scipys(seed):
    first, second = np.random.default_rng(seed).integers(6, size=(2, 51 + 40 * seed)).astype(float)
    assert classical_tests(first, second).wilcoxon_p == pytest.approx(stats.wilcoxon(first - second).pvalue)


def test_a_p_from_random_draws_is_never_zero():
    assert p_of(*samples(60, shift=50)) == 1 / 10_001


def test_a_swap_under_which_a_score_is_undefined_counts_against_rejecting():
    first, second = np.zeros((2, 6, 2))
    first[0], second[1] = (9, 1), (1, 1)
    assert randomisation_p([(first, second)], mean_of, 10_000) == [1]
