"""Finds a reply's opening and sign-off."""

import regex

from kbrr.data.masking.rules import TITLE, Span

_HELLO = (
    r"(?:dear(?:est)?|hi|hello|hey|respected|namaste|namaskar|good (?:morning|afternoon|evening|day)"
    r"|hola|hallo|bonjour|ciao|aloha|estimad[oa]|liebe[rs]?|sehr geehrter?|ch[eè]re?)\b"
)
_BODY_START = r"(?:thanks?|thankyou|many|we|i|it|what|how|so|first|at|on|this|your?|our|please|sorry|warm|greetings?)\b"
_ADDRESSEE = rf"(?!{_BODY_START})(?:{TITLE}|(?-i:\p{{Lu}})\.|<NAME>|[\w@&+/'’-]+(?:\.\w+)?)"
_CAPITALISED = rf"(?=(?-i:\p{{Lu}})|[\d/&<]|(?:guest|sir|madam|and)\b){_ADDRESSEE}"
_ADDRESS = (
    rf"{_HELLO}(?:(?:,? *{_ADDRESSEE}){{0,5}}+ *(?:[,!:;.]+|(?=\n|$))"
    rf"|(?: +{_ADDRESSEE}(?: +{_CAPITALISED}){{0,4}})?[ ,!]*)"
)
_FORMULA = (
    r"(?:(?:warm|warmest|heartfelt|hearty|season['’]?s) +)?greetings?\b"
    r"(?: +(?:of|for) the (?:day|season))?(?: +to you)?"
    rf"(?: +from +(?:the +|all of us at +|team +)?(?:(?:of +)?{_CAPITALISED}[ ,-]*){{1,10}})?[ ,.!]*"
)
_GREETING = regex.compile(rf"(?i)(?:\s*(?:<GREETING>|{_ADDRESS}|{_FORMULA})){{1,3}}|(?:[\w.'’-]++ ?){{1,3}},(?= *\n)")
_CLOSING = regex.compile(
    r"(?i)(?:(?:many +)?(?:thanks|thank you|thanking you)(?: +(?:so much|very much|again|once again))?"
    r"[\s,.!]*(?:&|and)?\s*)?"
    r"(?:(?:with +)?(?:(?:my|our) +)?(?:(?:very|warm|warmest|kind|kindest|best|and|&|personal) +)*(?:regards?|wishes)"
    r"|(?:yours? +)?(?:sincerely|faithfully|truly|warmly|cordially|respectfully)(?: +yours)?|yours(?: +in +\w+)?"
    r"|all the best|best(?=,)|cheers|with (?:thanks|gratitude)|saludos|(?:mit \w+|viele|herzliche) grüßen?)\b"
    r"|(?:many +)?(?:thanks|thank you|thanking you)(?: +(?:so much|very much|again|once again))?(?= *(?:[,.!\n]|$))"
)
_ROLE = regex.compile(r"(?i)\b(?:manager|management|team|director|owner|host|head|relations?|supervisor|gm)\b")
_SENTENCE_WORD = regex.compile(
    r"(?i)\b(?:we|you|your|our|us(?-i:(?<!US))|my|me|is|are|was|were|will|has|have|be|please|hope|forward|to|that|it)\b"
)
_LINE_OR_SENTENCE_START = regex.compile(r"(?<=\n) *\K(?=\S)|(?<=[.!?]) *\K(?=[\p{Lu}–—-])")
_WORD = regex.compile(r"(?<![\w@.<])\p{L}[\p{L}'’]*(?![\w@]|\.\w)")
# As in "Safe travels, Priya, Front Office": no full stop, and a name first or after a comma.
_INLINE_SIGNATURE = regex.compile(
    r"(?:\p{Lu}[\p{L} ]{2,25}, )?\p{Lu}[\p{L}.-]*(?: \p{Lu}[\p{L}.-]*)?(?:(?:,| and) [\p{L} &]{2,40})?(?<!\.)"
)
_GREETING_CHARACTERS = _SIGN_OFF_CHARACTERS = 400
_NAME_LINE_WORDS = 6


def frame_spans(text: str) -> list[Span]:
    spans = []
    if greeting := _GREETING.match(text[:_GREETING_CHARACTERS]):
        spans.append(Span(0, len(greeting[0].rstrip()), "GREETING"))
    body = spans[0].end if spans else 0
    earliest = max(body, len(text) - _SIGN_OFF_CHARACTERS)
    starts = {
        match.start() for pattern in (_LINE_OR_SENTENCE_START, _CLOSING) for match in pattern.finditer(text, earliest)
    }
    for start in sorted(starts):
        if text[body:start].strip() and _is_sign_off(text, start):
            return [*spans, Span(start, len(text), "SALUTATION")]
    return spans


def _is_sign_off(text: str, start: int) -> bool:
    """A closing formula, a role, or a name on its own line, with no sentence after it."""
    closing = _CLOSING.match(text, start)
    rest = text[closing.end() if closing else start :]
    if _SENTENCE_WORD.search(rest):
        return False
    found = _WORD.findall(rest)
    is_mostly_names = 2 * sum(word[0].isupper() for word in found) > len(found)
    on_own_line = text[:start].rstrip(" ").endswith("\n")
    if closing:
        begins_anew = on_own_line or text[start].isupper() or text[:start].rstrip()[-1] in ".!?,"
        return begins_anew and (is_mostly_names or len(found) <= _NAME_LINE_WORDS)
    if _INLINE_SIGNATURE.fullmatch(rest):
        return True
    is_name_line = len(found) <= _NAME_LINE_WORDS and (on_own_line or rest[0] in "–—-") and rest[-1] != "!"
    first_line = _WORD.findall(regex.split(r"[\n!?]|(?<=\p{Ll}{3})\. ", rest)[0])
    starts_with_names = 3 * sum(word[0].isupper() for word in first_line) >= 2 * len(first_line)
    return is_mostly_names and starts_with_names and (is_name_line or bool(_ROLE.search(rest)))
