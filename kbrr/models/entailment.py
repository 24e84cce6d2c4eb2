"""Asks an NLI model whether one text follows from another, or contradicts it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification

from kbrr.errors import InputError
from kbrr.models.devices import batch_tokens, in_batches
from kbrr.models.loading import load_for_inference, load_tokenizer, window_size
from kbrr.models.relative_attention import narrow_relative_attention
from kbrr.models.sources import ModelSource

Pair = tuple[str, str]
"""The premise and the hypothesis."""
_PAIRS_REMEMBERED = 100_000


class Relation(NamedTuple):
    """Probabilities. A model with two labels never finds a contradiction."""

    entailment: float
    contradiction: float


class Entailment:
    def __init__(self, source: ModelSource) -> None:
        self._tokenizer = load_tokenizer(source)
        self._model = load_for_inference(AutoModelForSequenceClassification, source)
        narrow_relative_attention(self._model)
        self._labels = {name.lower(): number for number, name in self._model.config.id2label.items()}
        if "entailment" not in self._labels:
            raise InputError(f"{source.location!r} has no label `entailment`", "Name an NLI model.")
        self._known: dict[Pair, Relation] = {}

    def relations(self, pairs: Sequence[Pair]) -> dict[Pair, Relation]:
        """A pair that does not fit the model's window is left out, and never cut."""
        if len(self._known) > _PAIRS_REMEMBERED:
            self._known.clear()
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._known]:
            self._known |= self._computed(new)
        return {pair: self._known[pair] for pair in pairs if pair in self._known}

    def _computed(self, distinct: Sequence[Pair]) -> dict[Pair, Relation]:
        encoded = self._tokenizer(*map(list, zip(*distinct, strict=True)))
        window = window_size(self._tokenizer, self._model.config)
        sizes = list(map(len, encoded["input_ids"]))
        fitting = sorted((place for place, size in enumerate(sizes) if size <= window), key=sizes.__getitem__)

        def judge(places: Sequence[int]) -> list[Relation]:
            rows = {name: [values[place] for place in places] for name, values in encoded.items()}
            return self._judge(self._tokenizer.pad(rows, return_tensors="pt"))

        found: dict[Pair, Relation] = {}
        for places, relations in in_batches(fitting, sizes.__getitem__, batch_tokens(self._model.device), judge):
            found |= {distinct[place]: relation for place, relation in zip(places, relations, strict=True)}
        return found

    @torch.inference_mode()
    def _judge(self, inputs: dict[str, torch.Tensor]) -> list[Relation]:
        inputs = {name: tensor.to(self._model.device) for name, tensor in inputs.items()}
        rows = self._model(**inputs).logits.softmax(dim=-1).tolist()
        entailment, contradiction = self._labels["entailment"], self._labels.get("contradiction")
        return [Relation(row[entailment], 0.0 if contradiction is None else row[contradiction]) for row in rows]
