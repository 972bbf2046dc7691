"""Cheaper matrix products for finished models, in a form that can be traced."""

import platform

import torch
from torch import Tensor, nn

# torch's default for float32 is MKL, which runs at half oneDNN's speed on AMD processors.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


@torch.jit.script_if_tracing  # the tracer cannot record this operator's list argument
def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def quick_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """For where no gradient is needed."""
    if _HAS_ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32:
        return _onednn_linear(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.layer, self.dtype = layer.to(dtype), dtype

    def forward(self, inputs: Tensor) -> Tensor:
        return quick_linear(inputs.to(self.dtype), self.layer.weight, self.layer.bias)


def cast_linear_layers(module: nn.Module, dtype: torch.dtype) -> None:
    """Make its linear layers multiply in `dtype`, as fast as can be. They no longer learn."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, _Linear(child, dtype))
