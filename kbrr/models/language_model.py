"""Scores texts with a causal language model, the same at any batch size and any length."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM

from kbrr.models.devices import batch_tokens, in_batches, padded
from kbrr.models.loading import load_for_inference, load_tokenizer
from kbrr.models.sources import ModelSource


class _ScoredWindow(NamedTuple):
    text: str
    tokens: list[int]
    scored: int
    """How many of the last tokens count; the others are their context."""


class LanguageModel:
    def __init__(self, source: ModelSource) -> None:
        self._tokenizer = load_tokenizer(source)
        self._model = load_for_inference(AutoModelForCausalLM, source)
        self._window = getattr(self._model.config, "max_position_embeddings", 1024)

    def perplexities(self, texts: Sequence[str]) -> list[float]:
        """NaN for a blank text."""
        losses = self.token_losses(texts)
        return [math.exp(fmean(losses[text])) if losses.get(text) else math.nan for text in texts]

    def token_losses(self, texts: Sequence[str]) -> dict[str, list[float]]:
        """The negative log-probability of each token of each text that is not blank."""
        start = self._tokenizer.bos_token_id
        start = self._tokenizer.eos_token_id if start is None else start
        tokens = {text: self._tokenizer.encode(text, add_special_tokens=False) for text in texts if text.strip()}
        windows = [window for text, ids in tokens.items() for window in self._windows(text, [start, *ids])]
        # The windows of one text are equally long, so they stay in order.
        windows.sort(key=lambda window: len(window.tokens))
        losses: dict[str, list[float]] = {text: [] for text in tokens}
        budget = batch_tokens(self._model.device)
        for batch, rows in in_batches(windows, lambda window: len(window.tokens), budget, self._losses):
            for window, row in zip(batch, rows, strict=True):
                losses[window.text] += row
        return losses

    def _windows(self, text: str, tokens: list[int]) -> Iterator[_ScoredWindow]:
        """Past the first window, every token has at least half a window of context."""
        done = 1
        while done < len(tokens):
            end = min(len(tokens), max(self._window, done + self._window // 2))
            yield _ScoredWindow(text, tokens[max(0, end - self._window) : end], end - done)
            done = end

    @torch.inference_mode()
    def _losses(self, windows: Sequence[_ScoredWindow]) -> list[list[float]]:
        # Padding on the right needs no mask: a token never sees what follows it.
        tokens = padded([window.tokens for window in windows], 0).to(self._model.device)
        logits = self._model(tokens[:, :-1], use_cache=False).logits
        rows = []
        for row, window in enumerate(windows):
            end = len(window.tokens)
            first = end - window.scored
            losses = cross_entropy(logits[row, first - 1 : end - 1], tokens[row, first:end], reduction="none")
            rows.append(losses.tolist())
        return rows
