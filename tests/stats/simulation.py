"""Simulates two equally good systems on grouped examples. `python -m tests.stats.simulation` prints the rates."""

import numpy as np
from scipy.stats import wilcoxon

from kbrr.metrics.base import counted, mean_of
from kbrr.stats.resampling import draws_for, jackknife_interval, paired, randomisation_p, sum_by_group

DESIGNS = {
    "50 groups of 20": [20] * 50,
    "10 groups of 20": [20] * 10,
    # Shaped like a real export: the largest hotel has a fifth of the replies.
    "17 unequal groups": [100, 62, 50, 45, 40, 35, 30, 28, 24, 20, 17, 14, 12, 9, 7, 4, 3],
    "a group of 70% and 9 small": [210] + [10] * 9,
    "2 groups of 40% and 20 small": [200, 200] + [5] * 20,
}
TRUE_SCORE = 30


def simulate(sizes, trials, seed=0):
    """Percent of trials in which each thing happened. Groups hold a fifth of the variance of a difference."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def noise(by_group, by_example):
        return random.normal(0, by_group, len(sizes))[groups] + random.normal(0, by_example, len(groups))

    pairs, score_covered, difference_covered, wilcoxon_rejects = [], [], [], []
    for _ in range(trials):
        difficulty = TRUE_SCORE + noise(4, 4)
        first, second = difficulty + noise(2, 4), difficulty + noise(2, 4)
        pairs.append((sum_by_group(counted(first), groups), sum_by_group(counted(second), groups)))
        low, high = jackknife_interval(pairs[-1][0], mean_of, np.array(sizes))
        score_covered.append(low <= TRUE_SCORE <= high)
        low, high = jackknife_interval(np.hstack(pairs[-1]), paired(mean_of), np.array(sizes))
        difference_covered.append(low <= 0 <= high)
        wilcoxon_rejects.append(wilcoxon(first - second).pvalue < 0.05)
    happened = {
        "kbrr rejects": np.array(randomisation_p(pairs, mean_of, draws_for(1))) < 0.05,
        "Wilcoxon rejects": wilcoxon_rejects,
        "score covered": score_covered,
        "difference covered": difference_covered,
    }
    return {name: round(100 * float(np.mean(each)), 1) for name, each in happened.items()}


if __name__ == "__main__":
    for design, sizes in DESIGNS.items():
        print(design, simulate(sizes, trials=2000))
