"""Measures a tagger on model-labelled spans: python -m tests.tagging.accuracy [dev|test] [TAGGER]"""

import functools
import sys
from pathlib import Path

from kbrr.data.corpora import load_split
from kbrr.records import Entity
from kbrr.specs.loading import load_task
from kbrr.tagging.span_files import span_scores
from kbrr.tagging.taggers import DEFAULT_TAGGER, load_tagger
from kbrr.text.words import normalised
from tests.helpers import read_jsonl


def labelled(language, part):
    """The examples, their gold responses, and the spans in them."""
    split = functools.cache(lambda task, name: {each.id: each for each in load_split(load_task(task), name)})
    rows = read_jsonl(Path(__file__).parents[1] / f"labels/sources-{language}-{part}.jsonl")
    examples = [split(row["task"], row["split"])[row["id"]] for row in rows]
    responses = [normalised(example.references[0]).strip() for example in examples]
    return examples, responses, [[Entity(*span) for span in row["spans"]] for row in rows]


def accuracy(language, part, tagger=DEFAULT_TAGGER):
    examples, responses, gold = labelled(language, part)
    return span_scores(gold, load_tagger(tagger, language).tag(examples, responses))


if __name__ == "__main__":
    for language in ("en", "ja")[: 1 if sys.argv[2:] else 2]:
        for label, scores in accuracy(language, *(sys.argv[1:] or ["test"])).items():
            print(language, f"{label:9}", *(f"{name} {value:.1f}" for name, value in scores.items()))
