"""The same examples, written in every shape, get the same scores."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbrr
from tests.helpers import write_jsonl

METRICS = "precision_k,recall_k,chrf_k,f1_tg,f1_src,length"
WORDS = "pool Pool heated it's \"spa\" café 24/7 3.5 a, the. rooms; 猫 free\\paid (new) 'bar' {x}".split()
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(lambda words: "We " + " ".join(words))
examples = st.lists(st.tuples(texts, st.lists(texts, min_size=1, max_size=3), texts, texts), min_size=1, max_size=3)

KNOWLEDGE = {
    "text": " ".join,
    "list": list,
    "nested": lambda own: [[text] for text in own],
    "langchain": lambda own: [{"page_content": text, "metadata": {"source": "a.pdf"}} for text in own],
    "serialised langchain": lambda own: [{"lc": 1, "kwargs": {"page_content": text}} for text in own],
    "llamaindex": lambda own: [{"node": {"text": text, "id_": "n"}, "score": 0.5} for text in own],
    "with ids": lambda own: [{"id": f"d{n}", "text": text, "score": 0.5} for n, text in enumerate(own)],
    "title and sentences": lambda own: [["", own]],
    "columns of passages": lambda own: {"title": [""] * len(own), "sentences": [[text] for text in own]},
    "sections": lambda own: {f"knowledge{n}": text for n, text in enumerate(own)},
}
REPLIES = {
    "text": str,
    "one sample": lambda text: [text],
    "parts": lambda text: [{"type": "text", "text": text[:2]}, {"type": "text", "text": text[2:]}],
    "message": lambda text: {"role": "assistant", "content": text},
    "messages": lambda text: [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": text}],
    "completion": lambda text: {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]},
    "markup": lambda text: f"<think>Let me see.</think>{text} [1]<|im_end|>",
}
NAMES = {
    "kbrr": ("context", "knowledge", "reference", "response"),
    "ragas": ("user_input", "retrieved_contexts", "reference", "response"),
    "old ragas": ("question", "contexts", "ground_truth", "answer"),
    "deepeval": ("input", "retrieval_context", "expected_output", "actual_output"),
    "deepeval in camel case": ("input", "retrievalContext", "expectedOutput", "actualOutput"),
    "spreadsheet": ("User Input", "Retrieved Contexts", "Ground Truth", "Generated Answer"),
    "langchain": ("query", "source_documents", "gold", "result"),
    "squad": ("question", "context", "target", "prediction"),
}


def as_csv(rows, cell):
    with Path("rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [rows[0], *([value if isinstance(value, str) else cell(value) for value in row.values()] for row in rows)]
        )
    return Path("rows.csv")


def saved(rows, name, write):
    write(pd.DataFrame(rows), name)
    return Path(name)


def through_arrow(rows):
    return pd.read_parquet(saved(rows, "rows.parquet", pd.DataFrame.to_parquet))


CONTAINERS = {
    "rows": list,
    "jsonl": lambda rows: write_jsonl("rows.jsonl", rows),
    "json": lambda rows: saved(rows, "rows.json", lambda frame, name: frame.to_json(name, orient="records")),
    "csv of json": lambda rows: as_csv(rows, json.dumps),
    "csv of python": lambda rows: as_csv(rows, repr),
    "frame": pd.DataFrame,
    "frame of arrays": through_arrow,
    "csv of arrays": lambda rows: saved(through_arrow(rows), "rows.csv", pd.DataFrame.to_csv),
    "parquet": lambda rows: saved(rows, "rows.parquet", pd.DataFrame.to_parquet),
    "xlsx": lambda rows: saved(rows, "rows.xlsx", pd.DataFrame.to_excel),
}
ARROW = ("frame of arrays", "csv of arrays", "parquet")


def scores(given, knowledge="list", reply="text", names="kbrr", container="rows"):
    rows = [
        dict(zip(NAMES[names], (question, KNOWLEDGE[knowledge](own), gold, REPLIES[reply](text)), strict=True))
        for question, own, gold, text in given
    ]
    report = kbrr.score(CONTAINERS[container](rows), metrics=METRICS)
    return report.per_example()[METRICS.split(",")].to_numpy()


@pytest.mark.parametrize("container", CONTAINERS)
@settings(max_examples=25)
@given(examples, *(st.sampled_from(list(shapes)) for shapes in (KNOWLEDGE, REPLIES, NAMES)))
def test_every_shape_gives_the_same_scores(container, given, knowledge, reply, names):
    if container in ARROW and knowledge == "title and sentences":
        knowledge = "columns of passages"  # Arrow has no list of mixed types.
    assert np.array_equal(scores(given, knowledge, reply, names, container), scores(given))
