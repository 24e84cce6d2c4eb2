"""Embeds every token of a text with an encoder, in overlapping windows where the text is too long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoModel

from kbrr.models.devices import batch_tokens, encoder_inputs, in_batches
from kbrr.models.loading import load_for_inference, load_tokenizer, window_size
from kbrr.models.sources import ModelSource

_BYTE_LEVEL_TOKENIZERS = ("GPT2Tokenizer", "RobertaTokenizer", "BartTokenizer")


@dataclass(frozen=True)
class Embedded:
    vectors: Tensor
    """Of unit length, for the text's tokens and the special tokens around them."""
    words: slice
    """The text's own tokens."""
    unknown: dict[int, str]
    """What stood at each place where the tokenizer had no token for it."""


class _EmbeddedWindow(NamedTuple):
    text: str
    tokens: list[int]
    kept: slice


class TokenEmbedder:
    def __init__(self, source: ModelSource, layers: int | None = None) -> None:
        self._tokenizer = load_tokenizer(source)
        if type(self._tokenizer).__name__.removesuffix("Fast") in _BYTE_LEVEL_TOKENIZERS:
            # Without the space, a text's first word is another token than anywhere else.
            self._tokenizer = load_tokenizer(source, add_prefix_space=True)
        depth: dict[str, Any] = {} if layers is None else {"num_hidden_layers": layers}
        model = load_for_inference(AutoModel, source, **depth)
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._window = window_size(self._tokenizer, model.config)

    def embed(self, texts: Sequence[str]) -> dict[str, Embedded]:
        encodings = {
            text: self._tokenizer(text.strip(), return_special_tokens_mask=True, return_offsets_mapping=True)
            for text in dict.fromkeys(texts)
        }
        words = {text: self._words(encoding["special_tokens_mask"]) for text, encoding in encodings.items()}
        windows = [
            window
            for text, encoding in encodings.items()
            for window in self._windows(text, encoding["input_ids"], words[text])
        ]
        order = sorted(range(len(windows)), key=lambda place: len(windows[place].tokens))
        vectors: dict[int, Tensor] = {}
        for places, hidden in in_batches(
            order,
            lambda place: len(windows[place].tokens),
            batch_tokens(self._model.device),
            lambda places: self._hidden([windows[place].tokens for place in places]),
        ):
            vectors |= {place: row[windows[place].kept] for place, row in zip(places, hidden, strict=True)}
        parts: dict[str, list[Tensor]] = {text: [] for text in encodings}
        for place, window in enumerate(windows):
            parts[window.text].append(vectors.pop(place))
        return {
            text: Embedded(torch.cat(parts[text]), words[text], self._unknown(text.strip(), encoding))
            for text, encoding in encodings.items()
        }

    @staticmethod
    def _words(is_special: list[int]) -> slice:
        first = is_special.index(0) if 0 in is_special else 0
        return slice(first, first + is_special.count(0))

    def _unknown(self, text: str, encoding: Any) -> dict[int, str]:
        unknown, offsets = self._tokenizer.unk_token_id, encoding["offset_mapping"]
        tokens = enumerate(encoding["input_ids"])
        return {place: text[slice(*offsets[place])] for place, token in tokens if token == unknown}

    def _windows(self, text: str, tokens: list[int], words: slice) -> Iterator[_EmbeddedWindow]:
        """Each token is taken from one window, in which it has context on both sides."""
        opening, body, closing = tokens[: words.start], tokens[words], tokens[words.stop :]
        size = self._window - len(opening) - len(closing)
        margin, done = size // 8, 0
        while True:
            start = max(0, min(done - margin, len(body) - size))
            window = opening + body[start : start + size] + closing
            is_last = start + size >= len(body)
            first = len(opening) + done - start if done else 0
            yield _EmbeddedWindow(text, window, slice(first, len(window) if is_last else len(opening) + size - margin))
            if is_last:
                return
            done = start + size - margin

    @torch.inference_mode()
    def _hidden(self, rows: Sequence[list[int]]) -> Tensor:
        inputs = encoder_inputs(rows, self._tokenizer.pad_token_id or 0, self._model.device)
        return torch.nn.functional.normalize(self._model(**inputs)[0], dim=-1)
