"""Gives a text of any length one vector for its meaning."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from transformers import AutoModel

from kbrr.models.devices import batch_tokens, encoder_inputs, in_batches
from kbrr.models.loading import load_for_inference, load_tokenizer
from kbrr.models.sources import ModelSource

_WINDOW = 254
"""Sentence encoders are trained on no more. A longer text is the mean of its windows."""
_TEXTS_REMEMBERED = 100_000


class SentenceEmbedder:
    def __init__(self, source: ModelSource) -> None:
        self._tokenizer = load_tokenizer(source)
        self._model = load_for_inference(AutoModel, source)
        self._known: dict[str, np.ndarray] = {}

    def embed(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Vectors of unit length."""
        distinct = list(dict.fromkeys(texts))
        if len(self._known) > _TEXTS_REMEMBERED:
            self._known.clear()
        if new := [text for text in distinct if text not in self._known]:
            self._known |= self._computed(new)
        return {text: self._known[text] for text in distinct}

    def _computed(self, texts: list[str]) -> dict[str, np.ndarray]:
        windows = []
        for text, (opening, *body, closing) in zip(texts, self._tokenizer(texts)["input_ids"], strict=True):
            starts = range(0, max(1, len(body)), _WINDOW)
            windows += [(text, [opening, *body[start : start + _WINDOW], closing]) for start in starts]
        windows.sort(key=lambda window: len(window[1]))
        totals: dict[str, np.ndarray] = {}
        budget = batch_tokens(self._model.device)
        for batch, sums in in_batches(windows, lambda window: len(window[1]), budget, self._summed):
            for (text, _), vector in zip(batch, sums, strict=True):
                totals[text] = totals.get(text, 0) + vector
        return {text: total / np.linalg.norm(total) for text, total in totals.items()}

    @torch.inference_mode()
    def _summed(self, windows: Sequence[tuple[str, list[int]]]) -> np.ndarray:
        inputs = encoder_inputs([tokens for _, tokens in windows], self._tokenizer.pad_token_id, self._model.device)
        hidden = self._model(**inputs)[0]
        return (hidden * inputs["attention_mask"][..., None]).sum(dim=1).cpu().numpy()
