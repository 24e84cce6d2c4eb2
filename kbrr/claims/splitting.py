"""Splits a response into what it claims, with offsets, and words each claim so that it can be checked alone."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from kbrr.claims import phrases
from kbrr.claims.courtesy import is_a_thing_on_offer, is_only_courtesy
from kbrr.claims.grammar import (
    LONGEST_CLAIM,
    Span,
    answered,
    clause_spans,
    has_a_finite_verb,
    short_spans,
    with_pronoun_resolved,
)
from kbrr.data.masking.frame import frame_spans
from kbrr.tagging.english import chunks_of
from kbrr.text.abstentions import abstention_start
from kbrr.text.cleaning import blanked, with_markup_blanked
from kbrr.text.quantities import quantities_in
from kbrr.text.sentences import sentence_spans, sentences
from kbrr.text.words import normalised

_LAYOUT = regex.compile(
    r"(?m)^[ \t>]*(?:(?:[-*+•‣▪◦]|\(?(?:\d{1,2}|[a-z])[.)]|(?i:step) \d{1,2}[:.]?)[ \t]|#{1,6} )"
    r"|(?<=[.!?:] {1,20})\d{1,2}[.)](?= +\p{Lu})|[\d#*]\ufe0f?\u20e3|\*{1,3}(?=\S)|(?<=\S)\*{1,3}|__|`+|~~"
    r"|<(?:GREETING|SALUTATION)>"
    r"|</?(?:p|b|i|br|ul|ol|li|em|strong) ?/?>|(?V1)[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f\u200d--[©®™]]"
)
_REFERENCE = regex.compile(
    r"\(\[[^\]\n]{1,200}\]\([^\s)]{1,500}\)\)|\[(?=[^\]\n]{1,200}\]\([^\s)]{1,500}\))|\]\([^\s)]{1,500}\)"
    r"|[(\[<](?:(?i:see|source:?) )?https?://[^\s)\]>]{1,500}[)\]>]|[(\[](?i:sources?|refs?):[^)\]\n]{1,200}[)\]]"
    r"|\(\p{Lu}[\p{L} .&'-]{1,60}(?:,|et al\.) (?:19|20)\d\d[a-z]?(?:, pp?\. ?[\d–-]+)?\)"
    r"|(?m)^(?i:sources?|references?|citations?):.*$"
)


class Part(NamedTuple):
    start: int
    end: int
    statement: str
    kind: Literal["fact", "personal", "abstention"] = "fact"
    """A personal one is worded as the speaker's own opinion or experience."""
    run_on: int | None = None
    """Equal for the parts of one sentence that is too long to check whole."""


def parts_of(response: str, question: str = "", language: str = "en") -> list[Part]:
    """In other languages than English, each sentence that is not a question is a claim."""
    text = blanked(_LAYOUT, blanked(_REFERENCE, with_markup_blanked(response))).replace("’", "'")
    # Blanked reasoning leaves long gaps, on which patterns are slow.
    places = [found.start() for found in regex.finditer(r"(?s)[ \t]+|.", text)]
    text = "".join(text[place] for place in places)
    run_ons = [span for span in sentence_spans(text) if len(text[span[0] : span[1]].split()) > LONGEST_CLAIM]
    return [
        part._replace(
            start=places[part.start],
            end=places[part.end - 1] + 1,
            run_on=next((start for start, end in run_ons if start <= part.start < end), None),
        )
        for part in _parts_of_text(text, question, language)
    ]


def _parts_of_text(text: str, question: str, language: str) -> list[Part]:
    if language != "en":
        spans = [span for sentence in sentence_spans(text) for span in short_spans(text, sentence)]
        worded = [Part(*span, _tidy(text[span[0] : span[1]])) for span in spans]
        return [part for part in worded if regex.search(r"\w", part.statement) and part.statement[-1] not in "?？"]
    for start, end, _ in frame_spans(text):
        text = text[:start] + " " * (end - start) + text[end:]
    parts: list[Part] = []
    for start, end in sentence_spans(text):
        for part in _parts_of_sentence(text[start:end], "" if parts else question):
            previous = parts[-1].statement if parts else ""
            statement = with_pronoun_resolved(part.statement, previous)
            parts.append(Part(start + part.start, start + part.end, statement, part.kind))
    return parts


def _parts_of_sentence(sentence: str, question: str) -> Iterator[Part]:
    whole = _trimmed(sentence, (0, len(sentence)))
    if bare := phrases.BARE_ANSWER.fullmatch(sentence, *whole):
        if question.strip() and (statement := answered(sentences(question)[-1], is_yes=not bare["no"])):
            yield _part(whole, statement)
    elif phrases.QUESTION.search(sentence[whole[0] :]) and not phrases.TELLING_QUESTION.search(sentence):
        yield from _presupposed(sentence, whole)
    else:
        for span in clause_spans(sentence):
            yield from _parts_of_clause(sentence, _trimmed(sentence, span))


def _parts_of_clause(sentence: str, span: Span) -> Iterator[Part]:
    start, end = span
    declining = abstention_start(sentence[start:end])
    while opening := phrases.OPENING.match(sentence, start, end):
        start = opening.end()
    if declining is not None:
        # An assertion is not excused by ending in "which the documents do not mention".
        pause = phrases.BEFORE_AN_ABSTENTION.search(sentence, start, max(start, span[0] + declining))
        if pause and has_a_finite_verb(sentence[start : pause.start()]):
            yield from _parts_of_clause(sentence, _trimmed(sentence, (start, pause.start())))
            span = _trimmed(sentence, (pause.end(), end))
        yield Part(*span, "", "abstention")
        return
    if told := phrases.TELLING_QUESTION.search(sentence, start, end):
        start = told.end()
    clause = sentence[start:end]
    if phrases.COURTESY.match(clause) or (phrases.GOODWILL.search(clause) and not _has_a_figure(clause)):
        if aside := phrases.AFTER_A_COURTESY.search(sentence, start, end):
            yield from _presupposed(sentence, (start, aside.start()))
            yield from _parts_of_clause(sentence, (aside.end(), end))
        else:
            yield from _presupposed(sentence, (start, end))
    elif not phrases.LEAD_IN.search(clause) and _says_something(clause) and not is_only_courtesy(clause):
        yield _part((start, end), phrases.MENTION_OF_A_SOURCE.sub("", clause))


def _presupposed(sentence: str, span: Span) -> Iterator[Part]:
    """A courtesy or a question claims that what it calls ours, or speaks of enjoying, exists."""
    for found in phrases.OUR_THING.finditer(sentence, *span):
        chunk = next(iter(chunks_of(f"our {found['thing']}")), None)
        if chunk is None or chunk.start != len("our ") or not chunk.words:
            continue
        start = found.start("thing")
        end, head = start + chunk.end - chunk.start, chunk.words[-1].text
        if is_a_thing_on_offer(chunk) or _has_a_figure(sentence[start:end]):
            more = phrases.MORE_ABOUT_IT.match(sentence, end, span[1])
            thing = sentence[start : more.end() if more else end]
            article = "an" if thing[0] in "aeiou" else "a"
            verb = "are" if regex.search(r"[^su]s$", head) else f"is {article}"
            yield _part((start, start + len(thing)), f"There {verb} {thing}")


def _has_a_figure(text: str) -> bool:
    return any(not quantity.need_not_be_stated for quantity in quantities_in(text))


def _says_something(clause: str) -> bool:
    chunks = [chunk for chunk in chunks_of(clause) if not chunk.is_formula]
    # "900 books" says something, though "book" alone is usually an offer.
    return any(not chunk.is_framing or len(chunk.words) > 1 for chunk in chunks)


def _part(span: Span, wording: str) -> Part:
    statement = regex.sub(r"""[?!,;:. ]*(["”]?)[?!,;:. ]*$""", r"\1.", _tidy(wording), count=1)
    is_personal = phrases.PERSONAL.search(phrases.QUOTED.sub("", statement))
    return Part(*span, statement[0].upper() + statement[1:], "personal" if is_personal else "fact")


def _tidy(text: str) -> str:
    return regex.sub(r" (?=[.,;:!?)](?!\d))", "", " ".join(normalised(text).split()))


def _trimmed(text: str, span: Span) -> Span:
    piece = text[span[0] : span[1]]
    return span[0] + len(piece) - len(piece.lstrip()), span[0] + len(piece.rstrip())
