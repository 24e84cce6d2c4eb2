"""The little English grammar that claims need: clauses, subjects, and turning a question into a statement."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from kbrr.tagging.english import tagged_words

Span = tuple[int, int]

LONGEST_CLAIM = 60
_JOINT = regex.compile(
    r"(?i); +(?:(?:and|but|however),? +)?|,? +(?:and|but|while|whereas|yet|although|though|so) +|, +however,? +"
)
_FINITE = ("VBZ", "VBP", "VBD", "MD")
_PRONOUNS = ("it", "they", "he", "she")
_EMPTY_IT = regex.compile(r"(?i)it(?:'s| is| was| seems| appears| may| can)(?: [\w-]+){0,3}? (?:to|that|if|whether)\b")
_SUBORDINATE = regex.compile(r"(?i)\b(?:if|unless|when|whether|either|both|between|because|until)\b")
_YES_NO_QUESTION = regex.compile(
    r"(?i)(is|are|was|were|do|does|did|has|have|can|could|will|would|should|may) +([^?]+?) *\?\W*$"
)


class _TaggedWord(NamedTuple):
    start: int
    end: int
    tag: str


def clause_spans(sentence: str) -> list[Span]:
    """Where a sentence joins whole clauses, each by itself. A clause that is too long to check is cut at a gap."""
    spans, start = [], 0
    words = _tagged(sentence)
    for joint in _JOINT.finditer(sentence):
        left = [word for word in words if start <= word.start < joint.start()]
        right = [word for word in words if word.start >= joint.end()][:8]
        is_in_brackets = sentence.count("(", 0, joint.start()) > sentence.count(")", 0, joint.start())
        is_open = _SUBORDINATE.search(sentence, start, joint.start()) and "," not in joint.group()
        if _has_a_verb(left) and _subject_end(right) and not (is_in_brackets or is_open):
            spans.append((start, joint.start()))
            start = joint.end()
    return [piece for span in [*spans, (start, len(sentence))] for piece in short_spans(sentence, span)]


def short_spans(text: str, span: Span) -> Iterator[Span]:
    words = [word.span() for word in regex.finditer(r"\S{1,30}", text, pos=span[0], endpos=span[1])]
    while len(words) > LONGEST_CLAIM:
        pauses = [n for n in range(LONGEST_CLAIM // 2, LONGEST_CLAIM) if text[words[n][1] - 1] in ",;:、，"]
        count = pauses[-1] + 1 if pauses else LONGEST_CLAIM // 2
        yield words[0][0], words[count - 1][1]
        words = words[count:]
    if words:
        yield words[0][0], words[-1][1]


def starts_with_a_pronoun(statement: str) -> bool:
    return regex.match(r"(?i)(?:it|its|they|their|he|his|she|her|this|these|that)\b", statement) is not None


def with_pronoun_resolved(statement: str, previous: str) -> str:
    """A pronoun as the subject stands for the subject of the statement before."""
    pronoun = regex.match(r"\w*", statement).group()  # type: ignore[union-attr]
    if pronoun.lower() not in _PRONOUNS or _EMPTY_IT.match(statement):
        return statement
    words = _tagged(previous)[:8]
    count = _subject_end(words)
    if not count or not words[count - 1].tag.startswith("NN"):
        return statement
    is_plural, is_name = words[count - 1].tag.endswith("S"), words[count - 1].tag == "NNP"
    fits = {"it": not is_plural, "they": is_plural}.get(pronoun.lower(), is_name)
    return previous[: words[count - 1].end] + statement[len(pronoun) :] if fits else statement


def answered(question: str, is_yes: bool) -> str | None:
    """What a bare yes or no to this question states."""
    asked = _YES_NO_QUESTION.match(question)
    if asked is None:
        return None
    verb, rest = asked[1].lower(), regex.sub(r"(?i)\byour\b", "our", asked[2])
    words = _tagged(rest)
    last = next(
        (n for n, word in enumerate(words) if word.tag.startswith(("NN", "PRP", "EX")) and word.tag != "PRP$"), 0
    )
    while words[last].tag.startswith("NN") and last + 2 < len(words) and words[last + 1].tag.startswith("NN"):
        last += 1
    subject, predicate = rest[: words[last].end], rest[words[last].end :]
    is_about_a_place = regex.match(r" (?:have|offer|provide|allow|serve|accept|open|take|sell)\b", predicate)
    subject = {"you": "we" if is_about_a_place else "I", "i": "you", "we": "you"}.get(subject.lower(), subject)
    verb = "" if verb == "do" and is_yes else f" {verb}"
    return f"{subject[0].upper()}{subject[1:]}{verb}{'' if is_yes else ' not'}{predicate}."


def has_a_finite_verb(text: str) -> bool:
    return _has_a_verb(_tagged(text))


def _tagged(text: str) -> list[_TaggedWord]:
    return [_TaggedWord(*word) for word in tagged_words(text)]


def _has_a_verb(words: list[_TaggedWord]) -> bool:
    return any(word.tag in _FINITE for word in words)


def _subject_end(words: list[_TaggedWord]) -> int:
    """The number of words in the noun phrase before a finite verb, or 0 if these words do not start so."""
    for count, word in enumerate(words):
        has_a_head = count and words[count - 1].tag.startswith(("NN", "PRP", "EX"))
        if has_a_head and word.tag in _FINITE:
            return count
        if has_a_head and word.tag == "RB" and _has_a_verb(words[count + 1 : count + 2]):
            return count
        if not word.tag.startswith(("DT", "PRP", "NN", "JJ", "CD", "POS", "EX")):
            return 0
    return 0
