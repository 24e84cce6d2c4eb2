"""Runs float32 linear layers through oneDNN. torch's default, MKL, leaves AVX-512 unused on AMD cores."""

import platform

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


class PackedLinear(nn.Module):
    """A linear layer for inference, whose weights are laid out once for the CPU's kernels."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        # Some models read a layer's `weight` for its type.
        self.weight = weight.detach()
        self.bias = None if bias is None else bias.detach()
        self._packed: Tensor | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight.contiguous(), 256)
        return torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self.bias, "none", [], "")


def use_onednn(model: nn.Module) -> None:
    """Swap the model's linear layers in place, where this machine and the model's type allow it."""
    parameter = next(model.parameters())
    usable = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
    if not usable or parameter.device.type != "cpu" or parameter.dtype != torch.float32:
        return
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, PackedLinear(layer.weight, layer.bias))
            elif isinstance(layer, Conv1D):
                setattr(parent, name, PackedLinear(layer.weight.T, layer.bias))
