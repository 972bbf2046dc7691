"""Bringing a model saved in an earlier checkpoint format up to the present one."""

import torch

from reasoning.training.checkpoint import Checkpoint

_NEVER = -1000.0


def upgraded(checkpoint: Checkpoint) -> Checkpoint:
    if checkpoint.version < 2:
        checkpoint = _add_layout_filters(checkpoint)
    return checkpoint


def _add_layout_filters(checkpoint: Checkpoint) -> Checkpoint:
    """Format 2 has seven more filters, after the sixth gate. An older agent never picks them."""
    tensors = dict(checkpoint.tensors)
    for part, value in (("weight", 0.0), ("bias", _NEVER)):
        old = tensors[name := f"policy.planner.gates.{part}"]
        tensors[name] = torch.cat([old[:6], old.new_full((7, *old.shape[1:]), value), old[6:]])
    return checkpoint._replace(tensors=tensors)
