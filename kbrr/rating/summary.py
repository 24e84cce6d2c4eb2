"""How a study went: agreement, each rater's checks and speed, and win rates."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from kbrr.metrics.base import counted, mean_of
from kbrr.rating.importing import is_one_answer
from kbrr.rating.study import Study
from kbrr.runs.ratings import Rating, Ratings
from kbrr.runs.run import Run
from kbrr.stats.agreement import agreement_of
from kbrr.stats.resampling import group_sizes, jackknife_interval, sum_by_group
from kbrr.text.words import word_spans

K = TypeVar("K", bound=Hashable)


def summary_of(run: Run, saved: Ratings, studies: Mapping[str, Study]) -> dict[str, Any]:
    answers = list(filter(is_one_answer, saved.counted))
    by_question = grouped(answers, lambda rating: rating.question)
    return {
        "questions": {name: _agreement(ratings, studies) for name, ratings in by_question.items()},
        "raters": _raters(saved, studies),
        "win_rates": _win_rates([rating for rating in answers if rating.against], run),
    }


def grouped(ratings: Iterable[Rating], key: Callable[[Rating], K]) -> dict[K, list[Rating]]:
    groups = defaultdict(list)
    for rating in ratings:
        groups[key(rating)].append(rating)
    return dict(groups)


def _agreement(ratings: Sequence[Rating], studies: Mapping[str, Study]) -> dict[str, Any]:
    """Of marked spans, the unit is the word."""
    by_response = grouped(ratings, lambda rating: (rating.system, rating.id, rating.seed, rating.against)).values()
    is_of_spans = all(rating.spans is not None for rating in ratings)
    if is_of_spans:
        labels = sorted({label for rating in ratings for *_, label in rating.spans or ()})
        units = [unit for same in by_response for unit in _labels_by_word(same, labels, studies)]
    else:
        units = [[rating.value for rating in same if rating.value is not None] for same in by_response]
    found = agreement_of(units, is_nominal=is_of_spans)
    return {"ratings": len(ratings), "unit": "word" if is_of_spans else "reply", **found._asdict()}


def _labels_by_word(ratings: Sequence[Rating], labels: list[str], studies: Mapping[str, Study]) -> list[list[float]]:
    def label_at(rating: Rating, place: int) -> float:
        return next((labels.index(label) for start, end, label in rating.spans or () if start <= place < end), -1)

    text = studies[ratings[0].study].items[ratings[0].item].replies[0].text
    return [[label_at(rating, start) for rating in ratings] for start, _ in word_spans(text)]


def _raters(saved: Ratings, studies: Mapping[str, Study]) -> dict[str, Any]:
    """Those who have sent nothing yet are listed too."""
    by_rater = grouped(filter(is_one_answer, saved.ratings), lambda rating: rating.rater)
    planned = [rater for study in studies.values() for rater in study.assignments]
    raters = {}
    for rater in dict.fromkeys([*planned, *by_rater]):
        items = grouped(
            by_rater.get(rater, []), lambda rating: (rating.study, rating.item, rating.system, rating.id, rating.seed)
        )
        checks = [
            all(rating.passes_check for rating in same) for same in items.values() if same[0].passes_check is not None
        ]
        seconds = [same[0].seconds for same in items.values() if same[0].seconds is not None]
        raters[rater] = {
            "items": len(items),
            "assigned": sum(len(study.assignments.get(rater, ())) for study in studies.values()) or None,
            "checks": len(checks),
            "checks_passed": sum(checks),
            "median_seconds": statistics.median(seconds) if seconds else None,
            "is_excluded": rater in saved.excluded,
        }
    return raters


def _win_rates(preferences: Sequence[Rating], run: Run) -> list[dict[str, Any]]:
    """A tie is half a win. An example counts once, however many rated it."""
    group_of, rates = {example.id: example.group for example in run.examples}, []
    by_pair = grouped(preferences, lambda rating: (rating.question, rating.system, str(rating.against)))
    for (question, system, against), ratings in sorted(by_pair.items()):
        by_example = grouped(ratings, lambda rating: rating.id)
        means = np.array([statistics.fmean(rating.value or 0 for rating in same) for same in by_example.values()])
        groups = np.array([group_of[identifier] for identifier in by_example])
        interval = jackknife_interval(sum_by_group(counted(means), groups), mean_of, group_sizes(groups))
        low, high = (max(0.0, interval[0]), min(100.0, interval[1])) if interval else (None, None)
        ties = sum(rating.value == 50 for rating in ratings)
        pair = {"question": question, "system": system, "against": against}
        rates.append(pair | {"value": float(means.mean()), "low": low, "high": high, "n": len(means), "ties": ties})
    return rates
