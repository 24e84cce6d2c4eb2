"""Checking claims, against the usual recipe with the same model and precision."""

import os
import tempfile
from unittest import mock

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from kbrr.claims.checkers.nli import DEFAULT_MODEL
from kbrr.claims.checking import Checking
from kbrr.data import ragtruth
from kbrr.text.sentences import sentences
from tests.perf.timing import Outcome, timed

CHUNK_WORDS, REPLIES = 400, 6


@torch.inference_mode()
def every_sentence_against_every_chunk(model, tokenizer, labelled, batch_size):
    pairs = []
    for each in labelled:
        words = each.example.knowledge_text.split()
        chunks = [" ".join(words[start : start + CHUNK_WORDS]) for start in range(0, len(words), CHUNK_WORDS)]
        pairs += [(chunk, sentence) for sentence in sentences(each.response) for chunk in chunks]
    for start in range(0, len(pairs), batch_size):
        batch = map(list, zip(*pairs[start : start + batch_size], strict=True))
        model(**tokenizer(*batch, padding=True, truncation=True, max_length=512, return_tensors="pt"))


def claims():
    """The two give different scores, so only their time is compared. Both have their model loaded."""
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(DEFAULT_MODEL, dtype=torch.float32).eval()
    for kind, name in [("qa", "answers"), ("data2txt", "records")]:
        first, *rest = ragtruth.labelled(kind, "even")
        labelled, checking = rest[5 :: len(rest) // REPLIES][:REPLIES], Checking("default", "en")
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, KBRR_DATA=folder):
            checking.check([first.example], [first.response])
            ours, _ = timed(checking.check, [each.example for each in labelled], [each.response for each in labelled])
        theirs = min(timed(every_sentence_against_every_chunk, model, tokenizer, labelled, size)[0] for size in (2, 8))
        yield Outcome(f"Checking {REPLIES} of RAGTruth's {name}", "every sentence against every chunk", ours, theirs)
