"""Prepares texts for scoring, in the same way for every system of a task."""

from collections.abc import Sequence
from dataclasses import replace

from kbrr.data.masking.masker import Masker, Text
from kbrr.data.masking.remembered import mask_remembering
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.records import Example
from kbrr.specs.schema import Scoring
from kbrr.text.abstentions import has_an_answer, is_evasive
from kbrr.text.cleaning import scored_words, without_citations
from kbrr.text.words import normalised


class ScoredTexts:
    """On a masked corpus, a response is masked to meet the gold reply, and meets the knowledge as written."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._masker = Masker(scoring.masking) if scoring.masking else None

    def examples(self, examples: Sequence[Example]) -> list[Example]:
        prepared = [self._example(with_scored_knowledge(example, self._scoring)) for example in examples]
        if not (self._masker and self._scoring.mask_knowledge):
            return prepared
        masked = self.masked(prepared, [example.knowledge_text.strip() for example in prepared], is_wanted=True)
        pairs = zip(prepared, masked, strict=True)
        return [replace(example, knowledge={"knowledge": text}, passages=()) for example, text in pairs]

    def reply(self, text: str) -> str:
        text = normalised(text)
        return (text if self._scoring.keep_markup else scored_words(text)).strip()

    def masked(self, examples: Sequence[Example], replies: Sequence[str], is_wanted: bool) -> list[str]:
        prepared = list(replies)
        if self._masker is None or not (is_wanted or self._scoring.mask_knowledge):
            return prepared
        # A gold reply is masked already, and a second pass could find more in it.
        places = [place for place, text in enumerate(prepared) if text not in examples[place].references]
        items = [Text(prepared[place], examples[place].fields.get("hotel", "")) for place in places]
        for place, text in zip(places, mask_remembering(self._masker, items), strict=True):
            prepared[place] = text
        return prepared

    def _example(self, example: Example) -> Example:
        # A reply loses its citation markers, so the texts that it is compared with lose theirs.
        def prepared(text: str) -> str:
            return normalised(text) if self._scoring.keep_markup else without_citations(normalised(text))

        return replace(
            example,
            context=tuple(map(normalised, example.context)),
            knowledge={name: prepared(text) for name, text in example.knowledge.items()},
            references=tuple(map(prepared, example.references)),
            passages=tuple(passage._replace(text=prepared(passage.text)) for passage in example.passages),
        )


def is_silence(example: Example, reply: str) -> bool:
    """An empty reply, or one that only declines to answer where there is an answer."""
    if not reply:
        return True
    return is_evasive(reply) and has_an_answer(example)
