"""The default tagger: an entity is `database` when the knowledge has it, in any form."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kbrr.errors import InputError
from kbrr.models.sources import resolve
from kbrr.progress import note
from kbrr.protocols import Tagger
from kbrr.records import Entity, Example, Label
from kbrr.tagging import english, japanese
from kbrr.tagging.chunks import Chunk, Word
from kbrr.text.language import identify

if TYPE_CHECKING:
    from kbrr.tagging.paraphrase import WordMeanings

_LANGUAGES = {"en": english, "ja": japanese}
_PARAPHRASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_WORDS_THAT_ARE_NO_CHANCE = 2
_SHARE_THAT_CARRIES_THE_REST = 0.6


class MatchingTagger(Tagger):
    """Matches entities with the knowledge across inflection, paraphrase, numbers and width. English and Japanese."""

    version = 2

    def __init__(self, language: str = "en") -> None:
        if language not in _LANGUAGES:
            raise _unsupported(language)
        self._language, self._grammar = language, _LANGUAGES[language]
        self._source = resolve(_PARAPHRASE_MODEL) if language == "en" else None
        self.signature = f"matching-1:{language}" + (f"+{self._source.identity}" if self._source else "")

    def tag(self, examples: Sequence[Example], responses: Sequence[str]) -> list[list[Entity]]:
        foreign = self._foreign(responses)
        chunked: list[list[Chunk]] = [
            [] if response in foreign else self._grammar.chunks_of(response) for response in responses
        ]
        known = [self._grammar.knowledge_words(example) for example in examples]
        if self._source:
            reply_words = {word.text for chunks in chunked for chunk in chunks for word in chunk.words}
            self._meanings.learn(reply_words | {word.text for words in known for word in words})
        tagged = []
        for example, response, chunks, words in zip(examples, responses, chunked, known, strict=True):
            chunks = _with_titles_whole(chunks, response, example) if self._language == "ja" else chunks
            labels = _labels(chunks, self._matched(chunks, words))
            tagged.append([Entity(chunk.start, chunk.end, label) for chunk, label in zip(chunks, labels, strict=True)])
        return tagged

    def _foreign(self, responses: Sequence[str]) -> set[str]:
        """Responses in another language get no entities. If they are the majority, tagging is refused."""
        written = {response for response in responses if response.strip()}
        foreign = set(filter(english.is_foreign, written)) if self._language == "en" else set()
        if 2 * len(foreign) > len(written):
            raise _unsupported(identify(" ".join(sorted(foreign))))
        if foreign:
            note(f"Responses in another language, which get no entities: {len(foreign):,}.")
        return foreign

    def _matched(self, chunks: Sequence[Chunk], known: Sequence[Word]) -> set[Word]:
        forms = frozenset().union(*(word.forms for word in known))
        words = {word for chunk in chunks for word in chunk.words}
        matched = {word for word in words if word.forms & forms}
        if self._source and matched:
            # Two different names or numbers are alike in meaning, and are no paraphrase.
            rest = sorted({word.text for word in words - matched if not word.is_distinctive})
            near = self._meanings.paraphrases(rest, sorted({word.text for word in known}))
            matched |= {word for word in words if word.text in near}
        informative = {word for chunk in chunks if not chunk.is_framing for word in chunk.words} & matched
        enough = min(_WORDS_THAT_ARE_NO_CHANCE, len(known) // 4)
        is_chance = len(informative) < enough and not any(word.is_distinctive for word in informative)
        return set() if is_chance else matched

    @functools.cached_property
    def _meanings(self) -> "WordMeanings":
        from kbrr.tagging.paraphrase import WordMeanings

        return WordMeanings(resolve(_PARAPHRASE_MODEL))


def _is_known(chunk: Chunk, matched: set[Word]) -> bool:
    """Where an entity has names or numbers, they decide: "12 rooms" is not the knowledge's "40 rooms"."""
    if distinctive := [word for word in chunk.words if word.is_distinctive]:
        return bool(matched.intersection(distinctive))
    known = sum(word in matched for word in chunk.words)
    # A "rooftop pool" is not the knowledge's "pool".
    return 2 * known > len(chunk.words) if chunk.is_thing else known > 0


def _labels(chunks: Sequence[Chunk], matched: set[Word]) -> list[Label]:
    is_matched = [_is_known(chunk, matched) for chunk in chunks]
    labels: list[Label] = []
    for chunk, is_known in zip(chunks, is_matched, strict=True):
        rest = [
            known
            for other, known in zip(chunks, is_matched, strict=True)
            if other.sentence == chunk.sentence and other is not chunk and not (other.is_formula or other.is_framing)
        ]
        # A sentence that otherwise retells the knowledge rewords it here too, unless with a new thing or name.
        is_retold = sum(rest) > 2 and sum(rest) >= _SHARE_THAT_CARRIES_THE_REST * len(rest)
        if chunk.is_formula or (chunk.is_framing and not (is_known and is_retold)):
            labels.append("other")
        elif is_known or (is_retold and not (chunk.is_thing or any(word.is_distinctive for word in chunk.words))):
            labels.append("database")
        else:
            labels.append("speaker")
    return labels


def _with_titles_whole(chunks: Sequence[Chunk], response: str, example: Example) -> list[Chunk]:
    """A film's title is one entity, whatever particles and verbs it contains."""
    title = example.knowledge.get("title", "")
    start = response.find(title) if title else -1
    inside = [chunk for chunk in chunks if start >= 0 and chunk.start < start + len(title) and chunk.end > start]
    if not inside:
        return list(chunks)
    words = tuple(word for chunk in inside for word in chunk.words)
    whole = Chunk(min(start, inside[0].start), max(start + len(title), inside[-1].end), inside[0].sentence, words)
    return sorted([whole, *(chunk for chunk in chunks if chunk not in inside)], key=lambda chunk: chunk.start)


def _unsupported(language: str) -> InputError:
    if language == "ja":
        return InputError("These responses are Japanese, and their examples are not", "Pass --language ja.")
    return InputError(
        f"The default tagger knows English and Japanese, and this text is in {language!r}",
        "Train one for it with `kbrr train tagger`.",
    )
