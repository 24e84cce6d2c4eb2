import torch

from kbrr.steering.rows import MARKER


def with_real_padding(encoded):
    """The input as the thesis has it: every bucket padded to its size."""
    tokens, mask, segments = [1] * encoded.width, [0] * encoded.width, [MARKER] * encoded.width
    for token, position, segment in zip(encoded.tokens, encoded.positions, encoded.segments, strict=True):
        tokens[position], mask[position], segments[position] = token, 1, segment
    return torch.tensor([tokens]), torch.tensor([mask]), torch.tensor(segments)
