"""A fine-tuned BIO classifier as a tagger."""

import functools
from collections.abc import Sequence
from typing import Any

from kbrr.errors import InputError
from kbrr.models.sources import resolve
from kbrr.protocols import Tagger
from kbrr.records import Entity, Example
from kbrr.tagging.bio import TAGS, Window, entities_of, windows_of


class ClassifierTagger(Tagger):
    """A model from `kbrr train tagger`. Name its folder as the tagger."""

    def __init__(self, model: str = "trained:tagger") -> None:
        self._source = resolve(model)
        if list(self._source.config().get("id2label", {}).values()) != TAGS:
            raise InputError(f"{model} is not an information-source classifier", "Train one with `kbrr train tagger`.")
        self.signature = f"classifier:{self._source.identity}"

    def tag(self, examples: Sequence[Example], responses: Sequence[str]) -> list[list[Entity]]:
        from kbrr.models.devices import batch_tokens, in_batches

        tokenizer, model = self._loaded
        windows = [windows_of(example, text, tokenizer) for example, text in zip(examples, responses, strict=True)]
        flat = [window for response_windows in windows for window in response_windows]
        batches = in_batches(flat, lambda window: len(window.tokens), batch_tokens(model.device), self._tags)
        tags = (row for _, rows in batches for row in rows)
        return [
            entities_of(
                [offset for window in response_windows for offset in window.offsets],
                [tag for _ in response_windows for tag in next(tags)],
            )
            for response_windows in windows
        ]

    def _tags(self, windows: Sequence[Window]) -> list[list[int]]:
        from kbrr.models.devices import encoder_inputs

        tokenizer, model = self._loaded
        inputs = encoder_inputs([window.tokens for window in windows], tokenizer.pad_token_id, model.device)
        rows = model(**inputs).logits.argmax(dim=-1).tolist()
        return [row[1 : 1 + len(window.offsets)] for window, row in zip(windows, rows, strict=True)]

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModelForTokenClassification

        from kbrr.models.loading import load_for_inference, load_tokenizer

        return load_tokenizer(self._source), load_for_inference(AutoModelForTokenClassification, self._source)
