"""Finds people and places: spaCy makes the sentences and tokens, and a model from the hub labels them."""

from collections.abc import Sequence
from typing import Any

import spacy
import torch
from transformers import AutoModelForTokenClassification

from kbrr.data.masking.rules import Span
from kbrr.errors import InputError
from kbrr.models.devices import batch_tokens, in_batches
from kbrr.models.loading import load_for_inference, load_tokenizer, window_size
from kbrr.models.sources import ModelSource

_LABELS = {"PER": "NAME", "PERSON": "NAME", "LOC": "LOC", "GPE": "LOC"}
_WORDS_AT_ONCE = 80
_SENTENCES_REMEMBERED = 100_000

Words = tuple[str, ...]


class EntityFinder:
    def __init__(self, source: ModelSource) -> None:
        self._nlp = spacy.blank("en")
        self._nlp.add_pipe("sentencizer")
        self._tokenizer = load_tokenizer(source, add_prefix_space=True)
        self._model = load_for_inference(AutoModelForTokenClassification, source)
        self._labels = [_LABELS.get(name.rpartition("-")[2]) for _, name in sorted(self._model.config.id2label.items())]
        if not any(self._labels):
            raise InputError(f"{source.location!r} labels no people or places", "Name a model with PER and LOC labels.")
        # Managers reuse sentences, so most are met again.
        self._known: dict[Words, list[str | None]] = {}

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        if len(self._known) > _SENTENCES_REMEMBERED:
            self._known.clear()
        with self._nlp.memory_zone():
            pieces = [self._pieces(doc) for doc in self._nlp.pipe(texts)]
        unknown = sorted(
            {words for text_pieces in pieces for words, _ in text_pieces} - self._known.keys(),
            key=lambda w: (len(w), w),
        )
        budget = batch_tokens(self._model.device)
        for batch, labels in in_batches(unknown, lambda words: len(words) * 3 // 2 + 2, budget, self._label):
            self._known |= dict(zip(batch, labels, strict=True))
        return [
            [span for words, places in text_pieces for span in _joined(places, self._known[words])]
            for text_pieces in pieces
        ]

    @staticmethod
    def _pieces(doc: Any) -> list[tuple[Words, list[tuple[int, int]]]]:
        """The words and places of each sentence that has a capitalised word which could be a name."""
        pieces = []
        for sentence in doc.sents:
            tokens = [token for token in sentence if not token.is_space]
            for start in range(0, len(tokens), _WORDS_AT_ONCE):
                piece = tokens[start : start + _WORDS_AT_ONCE]
                if any(
                    token.text[0].isupper() and (token.lower_ in ("will", "may") or not token.is_stop)
                    for token in piece
                ):
                    places = [(token.idx, token.idx + len(token)) for token in piece]
                    pieces.append((tuple(token.text for token in piece), places))
        return pieces

    @torch.inference_mode()
    def _label(self, sentences: Sequence[Words]) -> list[list[str | None]]:
        """A word takes the label of its first piece."""
        encoded = self._tokenizer(
            [list(words) for words in sentences],
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=window_size(self._tokenizer, self._model.config),
            return_tensors="pt",
        )
        inputs = {name: encoded[name].to(self._model.device) for name in ("input_ids", "attention_mask")}
        predicted = self._model(**inputs).logits.argmax(dim=-1).tolist()
        labelled = []
        for row, words in enumerate(sentences):
            first = dict(zip(encoded.word_ids(row)[::-1], predicted[row][::-1], strict=True))
            labelled.append(
                [self._labels[first[n]] if n in first and word[0].isupper() else None for n, word in enumerate(words)]
            )
        return labelled


def _joined(places: Sequence[tuple[int, int]], labels: Sequence[str | None]) -> list[Span]:
    spans: list[Span] = []
    for (start, end), label, previous in zip(places, labels, [None, *labels], strict=False):
        if label and label == previous:
            spans[-1] = spans[-1]._replace(end=end)
        elif label:
            spans.append(Span(start, end, label))
    return spans
