"""Cuts knowledge into pieces that make sense alone: sentences, questions with their answers, and list items."""

import regex

from kbrr.text.sentences import sentences

_LONGEST_SENTENCE, _LONGEST_ITEM, _USUAL_ITEM, _RUN = 60, 12, 4, 6
_ITEM_BOUNDARY = regex.compile(r"(?<=[,;|•])(?![^()]*\))\s+|(?<=[、，])\s*")
_SENTENCE_END = regex.compile(r"[.!?。！？][\"'”’)\]]?$")


def whole_pieces(text: str) -> list[str]:
    found_sentences = sentences(text)
    pieces: list[str] = []
    is_asked = False
    for sentence in found_sentences:
        if _is_list(sentence, is_alone=len(found_sentences) == 1):
            pieces += _items(sentence)
        elif is_asked:
            pieces[-1] += f" {sentence}"
        else:
            pieces.append(sentence)
        is_asked = not is_asked and sentence.endswith(("?", "？"))
    return pieces


def _is_list(sentence: str, is_alone: bool) -> bool:
    words, items = len(sentence.split()), len(_ITEM_BOUNDARY.split(sentence))
    has_list_form = not _SENTENCE_END.search(sentence) or words <= _USUAL_ITEM * items
    return words > _LONGEST_SENTENCE or (is_alone and has_list_form)


def _items(text: str) -> list[str]:
    """A list with no separators shows no item's end, so it is cut into runs of a few words."""
    items = []
    for words in filter(None, map(str.split, _ITEM_BOUNDARY.split(text))):
        size = _RUN if len(words) > _LONGEST_ITEM else len(words)
        items += [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
    return items
