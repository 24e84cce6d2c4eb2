"""Where a system's information comes from: each label's share of all its entities."""

from collections.abc import Sequence

import numpy as np

from kbrr.metrics.base import mean_of
from kbrr.protocols import Floats, Metric
from kbrr.records import Example, Label
from kbrr.tagging.taggers import DEFAULT_TAGGER, load_tagger

_ENTITIES_IN_A_LONG_REPLY = 20


class SourceDatabase(Metric):
    """Share of entities that come from the given knowledge."""

    label: Label = "database"
    version = 2
    is_neural = True
    needs = "an entity"

    def __init__(self, language: str = "en", tagger: str = DEFAULT_TAGGER) -> None:
        self._tagger = load_tagger(tagger, language)
        self.signature = f"tagger:{self._tagger.signature}"

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        tagged = self._tagger.tag(examples, responses)
        rows = np.array(
            [[100 * sum(entity.label == self.label for entity in entities), len(entities)] for entities in tagged],
            float,
        )
        rows[rows[:, 1] == 0] = np.nan
        return rows

    def score(self, totals: Floats) -> Floats:
        return mean_of(totals)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats:
        return np.tile([0.0, _ENTITIES_IN_A_LONG_REPLY], (len(examples), 1))


class SourceSpeaker(SourceDatabase):
    """Share of entities that come from the speaker's own knowledge, experience or opinion."""

    label = "speaker"


class SourceOther(SourceDatabase):
    """Share of entities that carry no information, such as greetings."""

    label = "other"
    better = None
