"""JMRD: Japanese movie recommendation dialogues, in which the recommender marked the knowledge of each turn."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from kbrr.data.downloads import require
from kbrr.records import Example

_CONTEXT_TURNS = 4
_NO_KNOWLEDGE = "[知識なし]"
_TYPES = {
    **{"タイトル": "title", "製作年度": "year", "監督": "director", "キャスト": "cast"},
    **{"ジャンル": "genre", "レビュー": "review", "あらすじ": "plot"},
}


def load(split: str) -> list[Example]:
    dialogues = json.loads(require(f"jmrd/data/{split}.json").read_bytes())
    return [
        _example(dialogue, place)
        for dialogue in dialogues
        for place, turn in enumerate(dialogue["dialog"])
        if turn["speaker"] == "recommender"
    ]


def _example(dialogue: Mapping[str, Any], place: int) -> Example:
    turns = dialogue["dialog"]
    pieces = [piece for piece in turns[place]["checked_knowledge"] if piece["type"] != _NO_KNOWLEDGE]
    fields: dict[str, Any] = {
        "knowledge_type": list(dict.fromkeys(_TYPES[piece["type"]] for piece in pieces)) or ["none"]
    }
    if (enjoyment := dialogue["questionnaire"]["seeker"]["Q2"]) > 0:
        fields["enjoyment"] = enjoyment
    return Example(
        id=turns[place]["utterance_id"],
        group=dialogue["dialog_id"],
        context=tuple(turn["text"] for turn in turns[max(0, place - _CONTEXT_TURNS) : place]),
        knowledge=_sections(pieces),
        references=(turns[place]["text"],),
        fields=fields,
    )


def _sections(pieces: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """A second piece of one type is "plot 2"."""
    seen: Counter[str] = Counter()
    sections = {}
    for piece in pieces:
        kind = _TYPES[piece["type"]]
        seen[kind] += 1
        sections[kind if seen[kind] == 1 else f"{kind} {seen[kind]}"] = piece["content"]
    return sections
