"""Where to compute, and in which precision."""

import os

import torch

from reasoning.errors import InputError
from reasoning.heap import keep_freed_memory


def choose_device(name: str | None = None) -> torch.device:
    """The named device, checked; by default CUDA if present, else the CPU.

    Under `torchrun`, plain "cuda" is the process's own GPU.
    """
    keep_freed_memory()
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!r} is not available here; try 'cpu'") from error


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """A block whose matrix products are in `dtype`."""
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
