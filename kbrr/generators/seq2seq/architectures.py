"""One decoding step of each supported model, over its stock weights, with attention left to the caller."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from kbrr.generators.seq2seq.batches import embeddings_at
from kbrr.steering.rows import Shape

Remember = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Stores a layer's new keys and values, and returns all so far, as (row, head, step, size)."""
CrossAttend = Callable[[int, Tensor], Tensor]
"""A layer's attention to the input, for scaled queries of shape (row, head, size)."""


class Network(ABC):
    mask_argument: str
    """The name under which the stock cross-attention takes scores to add."""

    def __init__(self, model: Any, prefix: list[int], heads: int, head_size: int, cross_attentions: list[Any]) -> None:
        self.model, self.prefix, self.eos = model, prefix, model.config.eos_token_id
        self.heads, self.head_size, self.cross_attentions = heads, head_size, cross_attentions
        self.depth = len(cross_attentions)

    def encode(self, tokens: Tensor, positions: Tensor, attention_mask: Tensor) -> Tensor:
        encoder = self.model.get_encoder()
        embedded = embeddings_at(encoder, tokens, positions)
        return encoder(inputs_embeds=embedded, attention_mask=attention_mask).last_hidden_state

    @abstractmethod
    def memory(self, encoded: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's cross-attention keys and values, as (example, head, token, size)."""

    @abstractmethod
    def step(self, tokens: Tensor, position: int, remember: Remember, cross_attend: CrossAttend) -> Tensor:
        """The decoder's output for one token of each row."""

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.lm_head(hidden)

    @property
    def shape(self) -> Shape:
        return Shape(self.depth, self.heads)

    def _by_head(self, states: Tensor) -> Tensor:
        return self._split(states).transpose(1, 2).contiguous()

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, self.head_size))


class Bart(Network):
    mask_argument = "attention_mask"

    def __init__(self, model: Any) -> None:
        config, heads = model.config, model.config.decoder_attention_heads
        self._decoder = model.get_decoder()
        self._logit_bias = model.final_logits_bias if model.final_logits_bias.any() else None
        crossing = [layer.encoder_attn for layer in self._decoder.layers]
        super().__init__(
            model, [config.decoder_start_token_id, config.bos_token_id], heads, config.d_model // heads, crossing
        )

    def memory(self, encoded: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [
            (self._by_head(attention.k_proj(encoded)), self._by_head(attention.v_proj(encoded)))
            for attention in self.cross_attentions
        ]

    def step(self, tokens: Tensor, position: int, remember: Remember, cross_attend: CrossAttend) -> Tensor:
        decoder = self._decoder
        place = decoder.embed_positions.weight[position + decoder.embed_positions.offset]
        hidden = decoder.layernorm_embedding(decoder.embed_tokens(tokens) + place)
        for number, layer in enumerate(decoder.layers):
            self_attention, cross = layer.self_attn, layer.encoder_attn
            keys, values = remember(
                number, self._split(self_attention.k_proj(hidden)), self._split(self_attention.v_proj(hidden))
            )
            attended = scaled_dot_product_attention(
                self._split(self_attention.q_proj(hidden)).unsqueeze(2), keys, values
            )
            hidden = layer.self_attn_layer_norm(hidden + self_attention.out_proj(attended.flatten(1)))
            attended = cross_attend(number, self._split(cross.q_proj(hidden)) * cross.scaling)
            hidden = layer.encoder_attn_layer_norm(hidden + cross.out_proj(attended.flatten(1)))
            hidden = layer.final_layer_norm(hidden + layer.fc2(layer.activation_fn(layer.fc1(hidden))))
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        logits = super().logits(hidden)
        return logits if self._logit_bias is None else logits + self._logit_bias


class T5(Network):
    """T5 scales no attention scores, and its positions are relative."""

    mask_argument = "mask"

    def __init__(self, model: Any) -> None:
        config = model.config
        self._decoder = model.get_decoder()
        self._output_scale = config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0
        crossing = [block.layer[1].EncDecAttention for block in self._decoder.block]
        super().__init__(model, [config.decoder_start_token_id], config.num_heads, config.d_kv, crossing)

    def memory(self, encoded: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [
            (self._by_head(attention.k(encoded)), self._by_head(attention.v(encoded)))
            for attention in self.cross_attentions
        ]

    def step(self, tokens: Tensor, position: int, remember: Remember, cross_attend: CrossAttend) -> Tensor:
        blocks, hidden = self._decoder.block, self._decoder.embed_tokens(tokens)
        distances = blocks[0].layer[0].SelfAttention.compute_bias(1, position + 1, past_seen_tokens=position)
        for number, (own_layer, cross_layer, feed_forward) in enumerate(block.layer for block in blocks):
            self_attention, cross, normed = (
                own_layer.SelfAttention,
                cross_layer.EncDecAttention,
                own_layer.layer_norm(hidden),
            )
            keys, values = remember(
                number, self._split(self_attention.k(normed)), self._split(self_attention.v(normed))
            )
            queries = self._split(self_attention.q(normed)).unsqueeze(2)
            hidden = hidden + self_attention.o(
                scaled_dot_product_attention(queries, keys, values, distances, scale=1.0).flatten(1)
            )
            hidden = hidden + cross.o(
                cross_attend(number, self._split(cross.q(cross_layer.layer_norm(hidden)))).flatten(1)
            )
            hidden = feed_forward(hidden)
        return self._decoder.final_layer_norm(hidden) * self._output_scale


def network_of(model: Any) -> Network:
    return Bart(model) if model.config.model_type == "bart" else T5(model)
