"""Asks an NLI model whether one text follows from another."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification

from kbrr.errors import InputError
from kbrr.models.devices import batch_tokens, in_batches
from kbrr.models.loading import load_for_inference, load_tokenizer, window_size
from kbrr.models.sources import ModelSource

Pair = tuple[str, str]
_CHARACTERS_PER_TOKEN = 4
_PAIRS_REMEMBERED = 100_000


class Entailment:
    def __init__(self, source: ModelSource) -> None:
        self._tokenizer = load_tokenizer(source)
        self._model = load_for_inference(AutoModelForSequenceClassification, source)
        labels = {name.lower(): number for number, name in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"{source.location!r} has no label `entailment`", "Name an NLI model.")
        self._label = labels["entailment"]
        self._judged: dict[Pair, float] = {}

    def probabilities(self, pairs: Sequence[Pair]) -> dict[Pair, float]:
        """For each (premise, hypothesis)."""

        def tokens(pair: Pair) -> int:
            return sum(map(len, pair)) // _CHARACTERS_PER_TOKEN + 1

        if len(self._judged) > _PAIRS_REMEMBERED:
            self._judged.clear()
        new = sorted((pair for pair in dict.fromkeys(pairs) if pair not in self._judged), key=tokens)
        for batch, values in in_batches(new, tokens, batch_tokens(self._model.device), self._judge):
            self._judged |= dict(zip(batch, values, strict=True))
        return {pair: self._judged[pair] for pair in pairs}

    @torch.inference_mode()
    def _judge(self, pairs: Sequence[Pair]) -> list[float]:
        premises, hypotheses = map(list, zip(*pairs, strict=True))
        size = window_size(self._tokenizer, self._model.config)
        inputs = self._tokenizer(
            premises, hypotheses, padding=True, truncation=True, max_length=size, return_tensors="pt"
        )
        return self._model(**inputs.to(self._model.device)).logits.softmax(dim=-1)[:, self._label].tolist()
