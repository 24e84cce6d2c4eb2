"""Encoder-decoder models whose cross-attention is biased toward segments of the input."""
