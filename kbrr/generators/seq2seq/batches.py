"""Turns laid-out examples into the encoder's input."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn.functional import embedding

from kbrr.generators.seq2seq.layout import Encoded
from kbrr.models.devices import padded


def collate(batch: Sequence[Encoded]) -> dict[str, Tensor]:
    return {
        "tokens": padded([encoded.tokens for encoded in batch], 0),
        "positions": padded([encoded.positions for encoded in batch], 0),
        "attention_mask": padded([[1] * len(encoded.tokens) for encoded in batch], 0),
    }


def embeddings_at(encoder: Any, tokens: Tensor, positions: Tensor) -> Tensor:
    """Input embeddings that place each token at its bucket position.

    BART's encoder takes no position ids: it adds the embeddings of 0, 1, 2, ... itself. So add the
    wanted ones here, and take away those that it is about to add. T5's positions are relative,
    and it reads the segments with no gaps between them.
    """
    if not hasattr(encoder, "embed_positions"):
        return encoder.embed_tokens(tokens)
    table, offset = encoder.embed_positions.weight, encoder.embed_positions.offset
    # Not by indexing, whose gradient is added up in an order that varies from run to run.
    wanted = embedding(positions + offset, table)
    return encoder.embed_tokens(tokens) + (wanted - table[offset : offset + tokens.shape[1]])
