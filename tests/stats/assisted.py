"""What an assistant does to intervals: python -m tests.stats.assisted

It is simulated in groups, and then measured on RAGTruth and MTRAG with most of the labels hidden.
"""

import numpy as np

import kbrr
from kbrr.data.ratings import public_ratings
from kbrr.metrics.assisted import assisted_mean, assisted_rows
from kbrr.stats.resampling import jackknife_interval, paired, sum_by_group

RATED_SHARE = 0.2
ASSISTANTS = {
    "good": lambda ratings, noise: ratings + 0.4 * noise,
    "useless": lambda ratings, noise: noise,
    "biased": lambda ratings, noise: 30 + 12 * ratings + 6 * noise,
}


def interval(ratings, guesses, groups):
    totals = sum_by_group(assisted_rows(ratings, guesses), groups)
    return jackknife_interval(totals, assisted_mean, totals[totals[:, 0] > 0, 0])


def simulated(assistant, trials, groups=60, size=10):
    """Coverage of a mean and of a difference, and the interval's width against that of the ratings alone."""
    draw, group_of = np.random.default_rng(0), np.repeat(np.arange(groups), size)
    covered, covered_difference, widths = [], [], []
    for _ in range(trials):
        is_rated = draw.random(len(group_of)) < RATED_SHARE
        systems = []
        for mean, favour in ((3.0, 0), (2.7, 1)):
            ratings = mean + 0.5 * draw.normal(size=groups)[group_of] + draw.normal(size=len(group_of))
            noise = 0.5 * draw.normal(size=groups)[group_of] + draw.normal(size=len(group_of))
            # The assistant flatters the worse system.
            systems.append((np.where(is_rated, ratings, np.nan), ASSISTANTS[assistant](ratings, noise + favour)))
        low, high = interval(*systems[0], group_of)
        covered.append(low <= 3 <= high)
        widths.append([high - low, np.ptp(interval(systems[0][0], np.zeros(len(group_of)), group_of))])
        totals = sum_by_group(np.hstack([assisted_rows(*system) for system in systems]), group_of)
        low, high = jackknife_interval(totals, paired(assisted_mean), totals[totals[:, 0] > 0, 0])
        covered_difference.append(low <= 0.3 <= high)
    assisted, alone = np.mean(widths, axis=0)
    return np.mean(covered), np.mean(covered_difference), assisted / alone


def with_hidden_labels(name, split, aspect, metric, trials=1000):
    """How many ratings alone would give the error that a fifth gives with the assistant."""
    rated = public_ratings(name, split)
    ratings = np.array([np.mean(each.ratings[aspect]) for each in rated])
    rows = [
        {"knowledge": [passage._asdict() for passage in each.example.cited_passages], "response": each.response}
        | {"context": each.example.context}
        for each in rated
    ]
    guesses = kbrr.score(rows, metrics=metric).per_example()[metric].to_numpy(float)
    draw, count, errors = np.random.default_rng(0), round(RATED_SHARE * len(rated)), []
    for _ in range(trials):
        # Drawn with replacement, so that the set stands for a population whose mean is known.
        rows = draw.integers(len(rated), size=len(rated))
        seen = np.where(np.arange(len(rows)) < count, ratings[rows], np.nan)
        estimate = assisted_mean(assisted_rows(seen, np.nan_to_num(guesses[rows])).sum(axis=0))
        errors.append([estimate - ratings.mean(), np.nanmean(seen) - ratings.mean()])
    assisted, alone = np.mean(np.square(errors), axis=0)
    return len(rated), count, count * alone / assisted


if __name__ == "__main__":
    for assistant in ASSISTANTS:
        print(
            "{}: coverage {:.1%}, of a difference {:.1%}, width {:.3f}".format(assistant, *simulated(assistant, 4000))
        )
    for case in [("ragtruth-qa", "odd", "supported"), ("mtrag", None, "faithfulness")]:
        for metric in ("precision_k", "faithfulness_k", "fully_supported_k"):
            responses, count, worth = with_hidden_labels(*case, metric, trials=20_000)
            print(f"{case[0]}, {metric}: {count} of {responses} rated are worth {worth:.0f} ({1 - count / worth:.0%})")
