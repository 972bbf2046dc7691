"""Reductions over groups of rows. PyG has them too, but importing it takes seconds."""

import torch
from torch import Tensor


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[groups, ...]"""
    return values.new_zeros(groups, *values.shape[1:]).index_add_(0, group, values)


def max_by(values: Tensor, group: Tensor, groups: int, least: float) -> Tensor:
    """[groups, ...] at least `least`, and without a gradient."""
    index = group.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    floor = values.new_full((groups, *values.shape[1:]), least)
    return floor.scatter_reduce_(0, index, values.detach(), "amax")


def padded_rows(last: Tensor) -> tuple[Tensor, Tensor]:
    """[groups, longest] row numbers, padded with each group's `last`; and which are not padding."""
    first = torch.cat([last.new_zeros(1), last[:-1] + 1])
    rows = first[:, None] + torch.arange(int((last - first).max()) + 1, device=last.device)
    return rows.minimum(last[:, None]), rows <= last[:, None]
