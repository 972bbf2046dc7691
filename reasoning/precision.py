"""Cheaper matrix products for the pretrained models, in a form that can be traced."""

import platform

import torch
from torch import Tensor, nn

# torch's default for float32 is MKL, which runs at half oneDNN's speed on AMD processors.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.layer, self.dtype = layer.to(dtype), dtype

    def forward(self, inputs: Tensor) -> Tensor:
        inputs, layer = inputs.to(self.dtype), self.layer
        if not (_HAS_ONEDNN and inputs.is_cpu and self.dtype == torch.float32):
            return layer(inputs)
        # oneDNN is reached as a 1x1 convolution, whose channels come last.
        pixels = inputs.reshape(1, -1, 1, layer.in_features).permute(0, 3, 1, 2)
        kernel = layer.weight[:, None, None].permute(0, 3, 1, 2)
        outputs = torch.mkldnn_convolution(pixels, kernel, layer.bias, (0, 0), (1, 1), (1, 1), 1)
        return outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], layer.out_features)


def quicken(module: nn.Module, dtype: torch.dtype) -> None:
    """Make its linear layers multiply in `dtype`, as fast as can be. They no longer learn."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, _Linear(child, dtype))
