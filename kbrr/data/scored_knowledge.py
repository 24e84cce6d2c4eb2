"""Cuts knowledge to the size at which a task scores it."""

import functools
from dataclasses import replace
from typing import Any

from kbrr.models.sources import resolve
from kbrr.records import Example
from kbrr.specs.schema import Scoring


def with_scored_knowledge(example: Example, scoring: Scoring) -> Example:
    if not scoring.knowledge_tokens:
        return example
    limits = scoring.knowledge_tokens
    knowledge = {
        name: _cut(text, limits[name], scoring.tokenizer) if name in limits else text
        for name, text in example.knowledge.items()
    }
    is_whole = all(text.split() == example.knowledge[name].split() for name, text in knowledge.items())
    return replace(example, knowledge=knowledge, passages=example.passages if is_whole else ())


def token_ends(text: str, tokenizer: str) -> list[int]:
    """Where each token ends, in text whose spacing is tidy, as the model's input has it."""
    encoding = _tokenizer(tokenizer).encode(f" {text}", add_special_tokens=False)
    return [end - 1 for _, end in encoding.offsets]


@functools.lru_cache(maxsize=20_000)
def _cut(text: str, tokens: int, tokenizer: str) -> str:
    text = " ".join(text.split())
    ends = token_ends(text, tokenizer)
    return text if len(ends) <= tokens else text[: ends[tokens - 1]]


@functools.cache
def _tokenizer(name: str) -> Any:
    # The tokenizers library alone: transformers would import torch.
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(resolve(name).file("tokenizer.json")))
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer
