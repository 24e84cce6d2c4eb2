"""One decoding step of each supported model, over its stock weights, with attention left to the caller."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from kbrr.generators.seq2seq.batches import embeddings_at

Remember = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Stores a layer's new keys and values, and returns all so far, as (row, head, step, size)."""
CrossAttend = Callable[[int, Tensor], Tensor]
"""A layer's attention to the input, for scaled queries of shape (row, head, size)."""


class Bart:
    def __init__(self, model: Any) -> None:
        config = model.config
        self.model = model
        self.layers = model.get_decoder().layers
        self.heads = config.decoder_attention_heads
        self.head_size = config.d_model // self.heads
        self.prefix = [config.decoder_start_token_id, config.bos_token_id]
        self.eos = config.eos_token_id
        self._logit_bias = model.final_logits_bias if model.final_logits_bias.any() else None

    def encode(self, tokens: Tensor, positions: Tensor, attention_mask: Tensor) -> Tensor:
        encoder = self.model.get_encoder()
        embedded = embeddings_at(encoder, tokens, positions)
        return encoder(inputs_embeds=embedded, attention_mask=attention_mask).last_hidden_state

    def cross_attentions(self) -> list[Any]:
        return [layer.encoder_attn for layer in self.layers]

    def memory(self, encoded: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's cross-attention keys and values, as (example, token, head, size)."""
        return [
            (self._split(attention.k_proj(encoded)), self._split(attention.v_proj(encoded)))
            for attention in self.cross_attentions()
        ]

    def step(self, tokens: Tensor, position: int, remember: Remember, cross_attend: CrossAttend) -> Tensor:
        decoder = self.model.get_decoder()
        place = decoder.embed_positions.weight[position + decoder.embed_positions.offset]
        hidden = decoder.layernorm_embedding(decoder.embed_tokens(tokens) + place)
        for number, layer in enumerate(self.layers):
            own, cross = layer.self_attn, layer.encoder_attn
            keys, values = remember(number, self._split(own.k_proj(hidden)), self._split(own.v_proj(hidden)))
            attended = scaled_dot_product_attention(self._split(own.q_proj(hidden)).unsqueeze(2), keys, values)
            hidden = layer.self_attn_layer_norm(hidden + own.out_proj(attended.flatten(1)))
            attended = cross_attend(number, self._split(cross.q_proj(hidden)) * cross.scaling)
            hidden = layer.encoder_attn_layer_norm(hidden + cross.out_proj(attended.flatten(1)))
            hidden = layer.final_layer_norm(hidden + layer.fc2(layer.activation_fn(layer.fc1(hidden))))
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        logits = self.model.lm_head(hidden)
        return logits if self._logit_bias is None else logits + self._logit_bias

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, self.head_size))
