"""Repeatable random numbers that leave the host program's own as they were."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

_CPU = torch.device("cpu")


@contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Inside, torch draws on the CPU and the device as it would after `torch.manual_seed(seed)`."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        if device.type == "cpu":
            yield
            return
        backend = torch.get_device_module(device)
        state = backend.get_rng_state(device)
        backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        try:
            yield
        finally:
            backend.set_rng_state(state, device)
