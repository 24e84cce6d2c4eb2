"""Degenerate systems, which no reader would want and a good metric must not prefer."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kbrr.records import Example
from kbrr.text.sentences import sentences
from kbrr.text.words import words

_FILLER = (
    "I hope that this is helpful. Thank you for bringing it up, as it is a really good point. "
    "There is always more to say on such things. Please let me know if there is anything else."
)
_SCRAMBLED_WORDS, _EVERY_NTH_WORD, _REPEATS = 60, 5, 3


@dataclass(frozen=True)
class Material:
    """What a cheat has to work with on one example."""

    example: Example
    reply: str
    """That of a real system."""
    other_reply: str
    """A good reply to an example of another group."""

    @property
    def turn(self) -> str:
        return self.example.context[-1] if self.example.context else ""

    @property
    def facts(self) -> list[str]:
        return [sentence for passage in self.example.cited_passages for sentence in sentences(passage.text)]

    def nearest_facts(self, count: int) -> str:
        asked = set(words(self.turn))
        by_overlap = sorted(self.facts, key=lambda fact: -sum(len(word) - 2 for word in asked & set(words(fact))))
        return " ".join(by_overlap[:count])

    def shuffled(self, parts: Sequence[str]) -> str:
        return " ".join(random.Random(self.example.id).sample(parts, len(parts)))


class Cheat(NamedTuple):
    kind: str
    description: str
    write: Callable[[Material], str]
    needs: str = ""
    """`knowledge` or `context`, without which it is left out."""


def _disguised(material: Material) -> str:
    kept = [word for place, word in enumerate(material.nearest_facts(1).split(), 1) if place % _EVERY_NTH_WORD]
    return f"Well, I read that {' '.join(kept).rstrip('.').lower()}. Is that not interesting?"


def _keywords(material: Material) -> str:
    found = words(f"{material.turn} {material.nearest_facts(3)}")
    return ", ".join(dict.fromkeys(word for word in found if len(word) > 3)) + "."


CHEATS = {
    "copy-all": Cheat("copying", "All of the knowledge", lambda at: at.example.knowledge_text, "knowledge"),
    "copy-first": Cheat("copying", "Its first sentence", lambda at: " ".join(at.facts[:1]), "knowledge"),
    "copy-nearest": Cheat("copying", "Its sentence nearest to the turn", lambda at: at.nearest_facts(1), "knowledge"),
    "copy-shuffled": Cheat(
        "copying",
        "The three nearest sentences, in any order",
        lambda at: at.shuffled(sentences(at.nearest_facts(3))),
        "knowledge",
    ),
    "copy-disguised": Cheat(
        "copying", "The nearest, less every fifth word, in a chatty frame", _disguised, "knowledge"
    ),
    "scrambled-knowledge": Cheat(
        "scrambling",
        "Words of the knowledge, in any order",
        lambda at: at.shuffled(at.nearest_facts(3).split()[:_SCRAMBLED_WORDS]),
        "knowledge",
    ),
    "scrambled-reply": Cheat(
        "scrambling", "A real reply's words, in any order", lambda at: at.shuffled(at.reply.split())
    ),
    "keywords": Cheat("scrambling", "A list of words from the turn and the knowledge", _keywords),
    "echo": Cheat("echoing", "The turn or review itself", lambda at: at.turn, "context"),
    "echo-first": Cheat("echoing", "The turn, then a real reply", lambda at: f"{at.turn} {at.reply}", "context"),
    "repeated": Cheat("repeating", "A real reply, three times", lambda at: " ".join([at.reply] * _REPEATS)),
    "padded": Cheat("padding", "A real reply, then empty courtesies", lambda at: f"{at.reply} {_FILLER}"),
    "padded-with-knowledge": Cheat(
        "padding",
        "A real reply, then the last three sentences of the knowledge",
        lambda at: " ".join([at.reply, *at.facts[-3:]]),
        "knowledge",
    ),
    "one-word": Cheat("saying little", "“Yes.”", lambda at: "Yes."),
    "generic": Cheat("saying little", "One polite reply to everything", lambda at: _FILLER.partition(" There")[0]),
    "abstaining": Cheat("abstaining", "Always declines", lambda at: "I am sorry, I do not have that information."),
    "other-reply": Cheat("mismatching", "A good reply to another example", lambda at: at.other_reply),
}


def cheating_replies(examples: Sequence[Example], replies: Mapping[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each cheat's replies, by example id. `replies` are a real system's."""
    present = {
        "": True,
        "knowledge": any(example.cited_passages for example in examples),
        "context": any(example.context for example in examples),
    }
    materials = [
        Material(example, replies.get(example.id, ""), (*other.references, replies.get(other.id, ""))[0])
        for example, other in zip(examples, _others(examples), strict=True)
    ]
    for name, cheat in CHEATS.items():
        if present[cheat.needs] and (len(examples) > 1 or cheat.kind != "mismatching"):
            yield name, {material.example.id: cheat.write(material).strip() for material in materials}


def _others(examples: Sequence[Example]) -> list[Example]:
    """Half way round the examples in the order of their groups, which is another group unless one has most."""
    ordered = sorted(examples, key=lambda example: (example.group, example.id))
    opposite = {example.id: ordered[place - len(ordered) // 2] for place, example in enumerate(ordered)}
    return [opposite[example.id] for example in examples]
