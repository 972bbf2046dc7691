"""Where to compute, and in which precision."""

import logging
import os
import warnings

import torch

from reasoning.errors import InputError, first_line

log = logging.getLogger(__name__)


def choose_device(name: str | None = None) -> torch.device:
    """The named device, checked; by default CUDA if it works, else the CPU.

    Under `torchrun`, plain "cuda" is the process's own GPU.
    """
    if not name and not torch.cuda.is_available():
        return torch.device("cpu")
    wanted, rank = name or "cuda", os.environ.get("LOCAL_RANK")
    if wanted == "cuda" and rank:
        wanted = f"cuda:{rank}"
    try:
        return _tried(wanted)
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error)[:200]
        # A process without a card could not work with those that have one.
        if name or (rank and int(rank) >= torch.cuda.device_count()):
            raise InputError(f"device {wanted!r} is not usable ({cause}); try 'cpu'") from error
        log.warning("using the CPU, as this build of torch cannot use the GPU (%s)", cause)
        return torch.device("cpu")


def _tried(name: str) -> torch.device:
    """A card that torch has no kernels for is available and holds tensors, but cannot compute."""
    with warnings.catch_warnings(action="ignore"):  # a page about that card
        result = torch.ones(2, device=name).cumsum(0)
        result.cpu()
    return result.device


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
