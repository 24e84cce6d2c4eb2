"""Prepares texts for scoring, in the same way for every system of a task."""

from collections.abc import Sequence
from dataclasses import replace

from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.records import Example
from kbrr.specs.schema import Scoring
from kbrr.text.words import normalised


class ScoredTexts:
    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring

    def example(self, example: Example) -> Example:
        cut = with_scored_knowledge(example, self._scoring)
        return replace(
            cut,
            context=tuple(map(normalised, cut.context)),
            knowledge={name: normalised(text) for name, text in cut.knowledge.items()},
            references=tuple(map(normalised, cut.references)),
        )

    def responses(self, examples: Sequence[Example], texts: Sequence[str]) -> list[str]:
        return [normalised(text).strip() for text in texts]
