"""The processes that `torchrun` starts. Without it, a process is a team of one."""

import gc
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

Item = TypeVar("Item")
_PATIENCE = timedelta(days=1)  # a shard may finish hours early; torchrun itself notices a death


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    # Imported any later, as optimisers do, this would hold on to the group. Its threads would then
    # outlive the interpreter, and now and then abort a run that had succeeded.
    importlib.import_module("torch.distributed.nn")
    distributed.init_process_group(backend, timeout=_PATIENCE)
    try:
        yield
    finally:
        gc.collect()  # DistributedDataParallel holds it too
        distributed.destroy_process_group()


def size() -> int:
    return distributed.get_world_size() if _is_joined() else 1


def rank() -> int:
    return distributed.get_rank() if _is_joined() else 0


def is_leader() -> bool:
    """The one process that writes shared files and reports."""
    return rank() == 0


def exchange(item: Item) -> list[Item]:
    """Every process's item, by rank, once all have come."""
    items = [item] * size()
    if size() > 1:
        distributed.all_gather_object(items, item)
    return items


def wait() -> None:
    exchange(None)


def _is_joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
