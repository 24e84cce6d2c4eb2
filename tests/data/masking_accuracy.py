"""Measures masking on model-labelled replies of the hotel export: python -m tests.data.masking_accuracy [dev|test]"""

import csv
import sys
from collections import Counter
from pathlib import Path

from kbrr.data.masking.masker import Masker, Text
from kbrr.locations import data_home
from kbrr.text.words import normalised
from tests.helpers import read_jsonl


def labelled_replies(part):
    def table(name):
        with (data_home() / "hotels" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    names, reviews = {row["hotel_id"]: row["name"] for row in table("hotels.csv")}, table("reviews.csv")
    for label in read_jsonl(Path(__file__).parents[1] / f"labels/masking-{part}.jsonl"):
        row = reviews[label["row"] - 1]
        yield Text(normalised(row["ownerResponse/text"]).strip(), names[row["placeInfo/id"]]), label["spans"]


def trimmed(text, spans):
    """Punctuation at a span's end is no error."""
    return {(start, start + len(text[start:end].rstrip(" \n.,!")), label) for start, end, label in spans}


def accuracy(part):
    """By label: spans labelled, found, and equal in both."""
    texts, labels = zip(*labelled_replies(part), strict=True)
    labelled, found, equal = Counter(), Counter(), Counter()
    for each, gold, ours in zip(texts, labels, Masker().spans(texts), strict=True):
        gold, ours = trimmed(each.text, gold), trimmed(each.text, ours)
        for counter, spans in [(labelled, gold), (found, ours), (equal, gold & ours)]:
            counter.update(name for *_, label in spans for name in (label, "all"))
    return {label: (labelled[label], found[label], equal[label]) for label in sorted(labelled | found)}


if __name__ == "__main__":
    for label, (labelled, found, equal) in accuracy(sys.argv[1] if sys.argv[1:] else "test").items():
        print(
            f"{label:11} labelled {labelled:3} found {found:3} equal {equal:3}",
            f"F1 {200 * equal / (labelled + found):.1f}",
        )
