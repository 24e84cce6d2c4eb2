"""The mean of a column that few rows have, made tighter by a metric that all have (PPI++, Angelopoulos et al. 2023)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbrr.metrics.base import ratio
from kbrr.protocols import Floats, Judgements, Metric
from kbrr.records import Example

_RATED, _RATING, _GUESS_IF_RATED, _PRODUCT, _ALL, _GUESS, _GUESS_SQUARED = range(7)


class Assisted(Metric):
    """Its weight is a function of the summed rows, so intervals and tests tune it again in every resample."""

    no_value_is_silence = False
    reads_ratings = True
    evidence_column = _RATED

    def __init__(self, column: Metric, assistant: Metric, assistant_signature: str, reads_masked: bool) -> None:
        self._column, self._assistant = column, assistant
        self._sign = -1 if {column.better, assistant.better} == {"higher", "lower"} else 1
        self.better, self.reads_masked = column.better, reads_masked
        self.is_neural, self.stays_local = assistant.is_neural, assistant.stays_local
        self.signature = f"{column.signature}|assist:({assistant_signature})"

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        ratings = self._column.statistics(examples, responses)[:, 0]
        judged = self._assistant.judge(examples, responses)
        rows = np.asarray(judged.rows, float)
        # Any guess keeps the estimate unbiased, as long as rated and unrated rows get the same.
        guesses = np.where(np.isnan(rows).any(axis=1), 0, self._assistant.score_each(np.nan_to_num(rows)))
        return replace(judged, rows=assisted_rows(ratings, self._sign * np.nan_to_num(guesses)), reasons={})

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        return self.judge(examples, responses).rows

    def score(self, totals: Floats) -> Floats:
        return assisted_mean(totals)

    def score_each(self, rows: Floats) -> Floats:
        return ratio(rows[..., _RATING], rows[..., _RATED], undefined=np.nan)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats | None:
        zeros = np.zeros(len(examples))
        return assisted_rows(zeros, zeros) if self.better == "higher" else None


def assisted_rows(ratings: Floats, guesses: Floats) -> Floats:
    """A rating of NaN is absent."""
    is_rated, known = ~np.isnan(ratings), np.nan_to_num(ratings)
    columns = [is_rated, known, is_rated * guesses, known * guesses, np.ones(len(guesses)), guesses, guesses**2]
    return np.column_stack(columns).astype(float)


def assisted_mean(totals: Floats) -> Floats:
    rated, everything = totals[..., _RATED], totals[..., _ALL]
    unrated = everything - rated
    mean_rating = ratio(totals[..., _RATING], rated, undefined=np.nan)
    guess_if_rated = ratio(totals[..., _GUESS_IF_RATED], rated)
    guess_if_unrated = ratio(totals[..., _GUESS] - totals[..., _GUESS_IF_RATED], unrated)
    covariance = ratio(totals[..., _PRODUCT], rated) - mean_rating * guess_if_rated
    variance = ratio(totals[..., _GUESS_SQUARED] - ratio(totals[..., _GUESS] ** 2, everything), everything - 1)
    weight = np.clip(ratio(covariance * unrated, variance * everything), 0, 1)
    return mean_rating + weight * (guess_if_unrated - guess_if_rated)
