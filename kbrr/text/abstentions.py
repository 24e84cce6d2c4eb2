"""Recognises English sentences that decline to answer: "I do not know", "The documents do not say"."""

import re

from kbrr.records import Example
from kbrr.text.sentences import first_sentence, sentences

_SOURCE = (
    r"(?:documents?|documentation|passages?|texts?|contexts?|sources?|articles?|information|data|knowledge(?: base)?"
    r"|materials?|excerpts?|snippets?|records?|(?:search )?results|reviews?|descriptions?|details)(?: \d{1,2})?"
)
_TELL = (
    r"(?:say|said|stat|mention|specif|provid|includ|contain|giv|offer|address|cover|discuss|indicat|list|explain|tell"
    r"|describ|answer|detail|clarif|ha[vs]e? (?:any |enough )?(?:information|details))\w{0,4}"
)
_NOT = r"(?:(?:do|does|did)(?: not|n't)|fails? to|never)"
_CANNOT = r"(?:cannot|can ?not|can't|could not|couldn't|(?:am |'m |are |'re |was )?(?:unable|not able) to)"
_FACTS = r"(?:information|info|details?|data|answer|mention|indication|knowledge|records?|context|access)"
_WORDS = r"(?: [\w'-]+)"
_ABSTENTION = re.compile(
    "|".join(
        [
            rf"\b{_SOURCE}{_WORDS}{{0,4}}? {_NOT}(?: \w+ly)? {_TELL}\b",
            rf"\b{_SOURCE}{_WORDS}{{0,3}}? (?:(?:says?|contains?|mentions?) nothing|(?:is|are) silent|lacks?\b)",
            rf"\b(?:none|neither) of the{_WORDS}{{0,2}}? {_SOURCE}{_WORDS}{{0,2}}? {_TELL}\b",
            rf"\b(?:nothing|nowhere) in the{_WORDS}{{0,2}}? {_SOURCE}",
            rf"\b(?:i|we) (?:\w+ )?(?:do not|don't|dont) (?:\w+ly )?(?:know\b|have{_WORDS}{{0,3}}? {_FACTS}\b)",
            r"\b(?:i|we)(?: am|'m| are|'re) (?:\w+ )?(?:not (?:\w+ )?(?:sure|certain|aware)|unsure|uncertain)\b",
            r"^(?:not sure|no idea|no comment|dunno)\b|\b(?:i|we) have no (?:idea|clue)\b",
            r"\b(?:i|we)(?: would|'d) rather not\b",
            rf"(?:^|\b(?:i|we|one) ?){_CANNOT}(?: \w+ly)? (?:answer|say|tell|find|determine|confirm|verify|help|assist"
            rf"|comment|(?:provide|give|offer){_WORDS}{{0,4}}? "
            rf"(?:{_FACTS}|response|solution|explanation|instructions))\b",
            r"\b(?:no|not enough|n't enough|insufficient|not sufficient)(?: specific| relevant| clear| further| direct"
            r"| explicit| such)? (?:information(?! desk| cent| point| board)|mention|details|indication|answer)\b",
            r"(?:\bnot|n't)(?: \w+ly)? (?:mentioned|specified|stated)\b",
            rf"(?:\bnot|n't)(?: \w+ly)? (?:\w+ed |given |available |found |present )?(?:in|by|from) (?:the|these|any)"
            rf"{_WORDS}{{0,2}}? {_SOURCE}\b",
            rf"\b{_FACTS}{_WORDS}{{0,4}}? (?:is|are) (?:not (?:available|provided|given)|unavailable|missing)\b",
            r"\b(?:cannot|can't|can not) be (?:determined|answered|confirmed|found in)\b",
            r"\b(?:it is|it's) (?:unclear|not clear|(?:not possible|impossible) to (?:say|tell|answer|determine))\b",
            r"^(?:unknown|unanswerable|n/a|none|null|not (?:available|applicable))\W*$",
        ]
    )
)
# What may stand beside an abstention without answering anything.
_ASIDE = re.compile(
    r"(?i)^\W*(?:(?:i(?:'m| am)|we(?:'re| are))? ?(?:so |very )?(?:sorry|afraid)|(?:i|we) apologi[sz]e"
    r"|(?:my )?apologies|hm+|well|hi|hello|thanks?(?: you)?|unfortunately)(?: [\w']+){0,4}\W*$"
    r"|^(?:please |you (?:could|may|might|can|should) (?:want to )?)"
    r"(?:\w+ )?(?:contact|ask|check|consult|try|provide)\b"
    r"|\b(?:anything else|let (?:me|us) know)\b"
)
_TURN = re.compile(r"(?i)[,;] (?:but|however|though|although)\b,? |; ")
# Every abstention has one of these, which are far quicker to look for.
_DENIALS = (
    *("not", "no ", "non", "nowhere", "n't", "dont", "dunno", "never", "neither", "insuff", "silent", "lack", "fail"),
    *("unable", "unans", "unavail", "uncert", "unclear", "unknown", "unsure", "missing", "imposs", "n/a", "null"),
)
_LONGEST_EVASION = 400


def abstains(clause: str) -> bool:
    return abstention_start(clause.strip()) is not None


def abstention_start(clause: str) -> int | None:
    clause = clause.replace("’", "'").lower()
    found = _ABSTENTION.search(clause) if any(map(clause.__contains__, _DENIALS)) else None
    return found.start() if found else None


def has_an_answer(example: Example) -> bool:
    """Unless its field `answerability` or its own gold reply says otherwise."""
    if str(example.fields.get("answerability", "")).lower() in ("unanswerable", "underspecified"):
        return False
    return not any(map(is_evasive, example.references))


def is_evasive(reply: str) -> bool:
    """Whether the whole reply has no word, or does nothing but decline to answer."""
    if not any(map(str.isalnum, reply)):
        return True
    reply = reply.replace("’", "'")
    if len(reply) > _LONGEST_EVASION or not _opens_evasively(reply):
        return False
    clauses = [clause for sentence in sentences(reply) for clause in _TURN.split(sentence)]
    return any(map(abstains, clauses)) and all(abstains(clause) or _ASIDE.search(clause) for clause in clauses)


def _opens_evasively(reply: str) -> bool:
    """A quick look, which rules out most replies."""
    lowered = reply.lower()
    if not any(map(lowered.__contains__, _DENIALS)):
        return False
    opening = _TURN.split(first_sentence(reply))[0]
    return abstains(opening) or bool(_ASIDE.search(opening))
