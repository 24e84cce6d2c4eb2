"""Recognises English sentences that decline to answer: "I do not know", "The documents do not say"."""

import regex

from kbrr.text.sentences import sentences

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
_ABSTENTION = regex.compile(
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
            rf"|comment|(?:provide|give|offer){_WORDS}{{0,4}}? (?:{_FACTS}|response))\b",
            r"\b(?:no|not enough|n't enough|insufficient|not sufficient)(?: specific| relevant| clear| further| direct"
            r"| explicit| such)? (?:information|mention|details|indication|answer)\b",
            r"(?:\bnot|n't)(?: \w+ly)? (?:mentioned|specified|stated)\b",
            rf"(?:\bnot|n't)(?: \w+ly)? (?:\w+ed |given |available |found |present )?(?:in|by|from) (?:the|these|any)"
            rf"{_WORDS}{{0,2}}? {_SOURCE}\b",
            rf"\b{_FACTS}{_WORDS}{{0,4}}? (?:is|are) (?:not (?:available|provided|given)|unavailable|missing)\b",
            r"\b(?:cannot|can't|can not) be (?:determined|answered|confirmed|found in)\b",
            r"\b(?:it is|it's) (?:unclear|not clear|(?:not possible|impossible) to (?:say|tell|answer|determine))\b",
            r"^(?:unknown|unanswerable|n/a|none|null|not (?:available|applicable))\W*$",
        ]
    ),
    regex.IGNORECASE,
)
# What may stand beside an abstention without answering anything.
_ASIDE = regex.compile(
    r"(?i)^\W*(?:(?:i(?:'m| am)|we(?:'re| are))? ?(?:so |very )?(?:sorry|afraid)|(?:i|we) apologi[sz]e"
    r"|(?:my )?apologies|hm+|well|hi|hello|thanks?(?: you)?|unfortunately)(?: [\w']+){0,4}\W*$"
    r"|^(?:please |you (?:could|may|might|can|should) (?:want to )?)"
    r"(?:\w+ )?(?:contact|ask|check|consult|try|provide)\b"
    r"|\b(?:anything else|let (?:me|us) know)\b"
)
_TURN = regex.compile(r"(?i)[,;] (?:but|however|though|although)\b,? |; ")
_HINT = regex.compile(r"(?i)no|n't|dont|un|never|neither|insuff|silent|lack|fail|missing|imposs|n/a|null")
_LONGEST_EVASION = 400


def abstains(clause: str) -> bool:
    return _ABSTENTION.search(clause.replace("’", "'").strip()) is not None


def is_evasive(reply: str) -> bool:
    """Whether the whole reply has no word, or does nothing but decline to answer."""
    if not any(character.isalnum() for character in reply):
        return True
    if len(reply) > _LONGEST_EVASION or not _HINT.search(reply.replace("’", "'")) or not abstains(reply):
        return False
    clauses = [clause for sentence in sentences(reply.replace("’", "'")) for clause in _TURN.split(sentence)]
    return all(abstains(clause) or _ASIDE.search(clause) for clause in clauses)
