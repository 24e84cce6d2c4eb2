"""Self-BLEU: corpus BLEU of each response, with other responses as its references."""

import math
from collections.abc import Sequence

import numpy as np

from kbrr.metrics.bleu import bleu_score
from kbrr.metrics.ngrams import Ints, Packed, count_pairs, ngram_totals, word_packer
from kbrr.protocols import SetMetric
from kbrr.text.words import bleu_tokenizer_name, bleu_tokens

_ORDERS = 4


class SelfBleu(SetMetric):
    """Corpus BLEU of each response against all the others."""

    better = "lower"
    reads_masked = True
    sample: int | None = None

    def __init__(self, language: str = "en") -> None:
        self._language = language
        self.signature = f"tok:{bleu_tokenizer_name(language)}|case:mixed|smooth:exp|refs:{self.sample or 'all'}"

    def score_set(self, responses: Sequence[str]) -> float:
        packed = word_packer(lambda text: bleu_tokens(text, self._language))(responses)
        usable = np.flatnonzero(packed.lengths)  # An empty response is nobody's reference.
        if len(usable) < 2:
            return math.nan
        owners, features, orders = _shared_features(packed)
        if self.sample is None or len(usable) <= self.sample + 1:
            matches = np.bincount(orders, minlength=_ORDERS)
            reference_length = _closest_other_lengths(packed.lengths).sum()
        else:
            references = sampled_references(len(responses), usable, self.sample)
            matches = _matches_among(references, owners, features, orders)
            reference_length = _closest(packed.lengths, packed.lengths[references]).sum()
        ngrams = ngram_totals(packed.lengths, _ORDERS).sum(axis=0)
        return float(bleu_score(np.array([packed.lengths.sum(), reference_length, *matches, *ngrams], float)))


class SelfBleu200(SelfBleu):
    """Corpus BLEU of each response against 200 seeded others."""

    sample = 200


def sampled_references(count: int, usable: Ints, size: int) -> Ints:
    """For each of `count` responses, `size` of the usable ones other than itself."""
    random = np.random.default_rng(0)
    drawn = (usable[random.choice(len(usable), size + 1, replace=False)] for _ in range(count))
    return np.array([others[others != place][:size] for place, others in enumerate(drawn)])


def _shared_features(packed: Packed) -> tuple[Ints, Ints, Ints]:
    """The owner, number and order of each feature that two responses have.

    A feature is "at least k of this n-gram". A response's clipped matches are then simply those of
    its features that one of its references has too.
    """
    base, all_owners = int(packed.tokens.max()) + 1, packed.owners()
    at, grams = np.arange(len(packed.tokens)), np.zeros(len(packed.tokens), np.int64)
    found, numbered = [], 0
    for order in range(_ORDERS):
        going_on = packed.tokens[at] > 0
        at = at[going_on]
        known, grams = np.unique(grams[going_on] * base + packed.tokens[at], return_inverse=True)
        owners, owned, counts = count_pairs(all_owners[at], grams, len(known))
        most = np.zeros(len(known), np.int64)
        np.maximum.at(most, owned, counts)
        repeat = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        features = np.repeat((most.cumsum() - most)[owned], counts) + repeat
        shared = np.bincount(features)[features] > 1
        found.append((np.repeat(owners, counts)[shared], features[shared] + numbered, np.full(shared.sum(), order)))
        at, numbered = at + 1, numbered + int(most.sum())
    owners, features, orders = map(np.concatenate, zip(*found, strict=True))
    return owners, features, orders


def _matches_among(references: Ints, owners: Ints, features: Ints, orders: Ints) -> Ints:
    by_owner = np.argsort(owners, kind="stable")
    edges = np.searchsorted(owners[by_owner], np.arange(1, len(references)))
    numbers = np.unique(features, return_inverse=True)[1]
    own_features, own_orders = np.split(numbers[by_owner], edges), np.split(orders[by_owner], edges)
    seen_by = np.full(len(features), -1, np.int32)
    matches = np.zeros(_ORDERS, np.int64)
    for place, others in enumerate(references.tolist()):
        seen_by[np.concatenate([own_features[other] for other in others])] = place
        matches += np.bincount(own_orders[place][seen_by[own_features[place]] == place], minlength=_ORDERS)
    return matches


def _closest(lengths: Ints, candidates: Ints) -> Ints:
    """The candidate nearest to each length; of two, the shorter."""
    distance = 2 * np.abs(candidates - lengths[:, None]) + (candidates > lengths[:, None])
    return np.take_along_axis(candidates, distance.argmin(axis=1)[:, None], axis=1)[:, 0]


def _closest_other_lengths(lengths: Ints) -> Ints:
    ordered = np.sort(lengths[lengths > 0])
    place = np.searchsorted(ordered, lengths)
    far = 4 * ordered[-1]
    edged = np.concatenate([[far], ordered, [far]])
    return _closest(lengths, np.column_stack([edged[place], edged[place + 1 + (lengths > 0)]]))
