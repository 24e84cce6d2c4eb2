"""DSTC11's hotel questions, with everything that is known of a hotel in place of the gold snippets."""

import json
from collections.abc import Mapping
from typing import Any

from kbrr.data.corpora import shuffle_key
from kbrr.data.downloads import require
from kbrr.data.dstc11 import cited_entities, faq_text, read_entities
from kbrr.records import Example

_TEST_HOTELS, _VALID_HOTELS = 12, 8


def load(split: str) -> list[Example]:
    """Every split comes from DSTC11's validation file. A question about hotels of two splits is in neither."""
    hotels = read_entities()["hotel"]
    order = sorted(hotels, key=lambda hotel: shuffle_key(f"hotel-{hotel}"))
    held_out = _TEST_HOTELS + _VALID_HOTELS
    split_hotels = {"test": order[:_TEST_HOTELS], "valid": order[_TEST_HOTELS:held_out], "train": order[held_out:]}[
        split
    ]
    knowledge = {("hotel", int(hotel)): _sections(hotels[hotel]) for hotel in split_hotels}
    labels, logs = (json.loads(require(f"dstc11/data/val/{name}.json").read_bytes()) for name in ("labels", "logs"))
    examples = []
    for place, (label, log) in enumerate(zip(labels, logs, strict=True)):
        cited = cited_entities(label) if label["target"] else []
        if cited and all(hotel in knowledge for hotel in cited):
            examples.append(
                Example(
                    id=str(place),
                    group=f"hotel-{cited[0][1]}",
                    context=(log[-1]["text"],),
                    knowledge={
                        kind if number == 1 else f"{kind} {number}": text
                        for number, hotel in enumerate(cited, 1)
                        for kind, text in knowledge[hotel].items()
                    },
                    references=(label["response"],),
                    fields={"entities": len(cited)},
                )
            )
    return examples


def _sections(hotel: Mapping[str, Any]) -> dict[str, str]:
    sentences = (sentence for review in hotel["reviews"].values() for sentence in review["sentences"].values())
    return {"reviews": " ".join(sentences), "faqs": " ".join(map(faq_text, hotel["faqs"].values()))}
