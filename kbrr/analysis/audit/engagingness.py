"""The analyses of Kodama et al. (2023): do people rate responses by where their information comes from?"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import ttest_ind

from kbrr.analysis.audit.figures import Aspect
from kbrr.analysis.comparing import finite
from kbrr.data.ratings import Rated
from kbrr.metrics.base import mean_of
from kbrr.protocols import Floats, Mask
from kbrr.records import LABELS

SOURCE_METRICS = [f"source_{label}" for label in LABELS]
_MOST_LEVELS = 10


def engagingness(aspect: Aspect, rated: Sequence[Rated], statistics: Mapping[str, Floats]) -> dict[str, Any]:
    """`statistics` holds each source metric's rows, by response."""
    rows = {label: np.nan_to_num(statistics[f"source_{label}"][aspect.places]) for label in LABELS}
    levels = aspect.ratings if len(set(aspect.ratings)) <= _MOST_LEVELS else aspect.ratings.round()
    by_level = {
        f"{level:g}": {"responses": int((levels == level).sum())}
        | {label: finite(mean_of(label_rows[levels == level].sum(axis=0))) for label, label_rows in rows.items()}
        for level in np.unique(levels)
    }
    has_speaker = rows["speaker"][:, 0] > 0
    contrasts = {"with a speaker entity, against without": _contrast(aspect, has_speaker, ~has_speaker)}
    fields = [rated[place].example.fields.get("knowledge_type", []) for place in aspect.places]
    types = [{field} if isinstance(field, str) else set(field) for field in fields]
    subjective = np.array(["review" in kinds for kinds in types])
    objective = np.array([bool(kinds - {"none"}) for kinds in types]) & ~subjective
    contrasts["subjective knowledge, against objective"] = _contrast(aspect, subjective, objective)
    return {
        "shares_by_rating": by_level,
        "contrasts": {name: contrast for name, contrast in contrasts.items() if contrast},
    }


def _contrast(aspect: Aspect, first: Mask, second: Mask) -> dict[str, Any] | None:
    ratings = aspect.ratings
    if min(first.sum(), second.sum()) < 2:
        return None

    def gap(kept: Mask) -> float:
        sides = ratings[kept & first], ratings[kept & second]
        return sides[0].mean() - sides[1].mean() if all(map(len, sides)) else math.nan

    return {
        "means": [float(ratings[first].mean()), float(ratings[second].mean())],
        "responses": [int(first.sum()), int(second.sum())],
        "difference": aspect.figure(gap),
        "ttest_p": finite(ttest_ind(ratings[first], ratings[second]).pvalue),
    }
