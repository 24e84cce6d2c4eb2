"""Splits text into sentences by rule, so that the result never depends on a model's version."""

import regex

_ABBREVIATIONS = "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Ltd|Co|Corp|Bros|vs|approx|Rs|ca"
_BOUNDARY = regex.compile(
    rf"""
    (?<= [.!?] ["'”’)\]]? ) (?<! \b (?: {_ABBREVIATIONS} | [A-HJ-Zcv] | \p{{L}}\.\p{{L}} ) \. )
    (?! (?<= \bNo\. ) \s+ \d ) \s+
    | (?<= [。！？] ) (?! [。！？」』）] ) \s*
    | (?<! [^\S\n] ) \s* \n \s*
    """,
    regex.VERBOSE,
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    edges = [0, *(edge for boundary in _BOUNDARY.finditer(text) for edge in boundary.span()), len(text)]
    spans = zip(edges[::2], edges[1::2], strict=True)
    return [(start, end) for start, end in spans if text[start:end].strip()]


def sentences(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentence_spans(text)]


def first_sentence(text: str) -> str:
    text = text.strip()
    boundary = _BOUNDARY.search(text)
    return text[: boundary.start()] if boundary else text
