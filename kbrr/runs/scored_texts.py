"""Prepares texts for scoring, in the same way for every system of a task."""

from collections.abc import Sequence
from dataclasses import replace

from kbrr.data.masking.masker import Masker, Text
from kbrr.data.masking.remembered import mask_remembering
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.records import Example
from kbrr.specs.schema import Scoring
from kbrr.text.words import normalised


class ScoredTexts:
    """Where the corpus is masked, every response and the knowledge are too, so that like meets like."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._masker = Masker(scoring.masking) if scoring.masking else None

    def examples(self, examples: Sequence[Example]) -> list[Example]:
        prepared = [
            replace(
                example,
                context=tuple(map(normalised, example.context)),
                knowledge={name: normalised(text) for name, text in example.knowledge.items()},
                references=tuple(map(normalised, example.references)),
            )
            for example in (with_scored_knowledge(example, self._scoring) for example in examples)
        ]
        if self._masker is None:
            return prepared
        masked = self.responses(prepared, [example.knowledge_text for example in prepared])
        return [replace(each, knowledge={"knowledge": text}) for each, text in zip(prepared, masked, strict=True)]

    def responses(self, examples: Sequence[Example], texts: Sequence[str]) -> list[str]:
        prepared = [normalised(text).strip() for text in texts]
        if self._masker is None:
            return prepared
        # A gold reply is masked already, and a second pass could find more in it.
        places = [place for place, text in enumerate(prepared) if text not in examples[place].references]
        items = [Text(prepared[place], examples[place].fields.get("hotel", "")) for place in places]
        for place, text in zip(places, mask_remembering(self._masker, items), strict=True):
            prepared[place] = text
        return prepared
