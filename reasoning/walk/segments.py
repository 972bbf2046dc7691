"""Reductions over groups of rows. Knowledge-graph walkers use these, and start without PyG."""

import torch
from torch import Tensor
from torch.nn import functional as F

_TABLE_CELLS = 16  # for each number, at most
_GATHER_COST = 32  # cells of a matrix product that cost as much as one gathered pair


def max_by(values: Tensor, group: Tensor, groups: int, least: float) -> Tensor:
    """[groups, ...] at least `least`, and without a gradient."""
    index = group.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    floor = values.new_full((groups, *values.shape[1:]), least)
    return floor.scatter_reduce_(0, index, values.detach(), "amax")


def pair_dots(left: Tensor, right: Tensor, row: Tensor, column: Tensor) -> Tensor:
    """[pairs] the dot products of these rows of `left` with those of `right`."""
    right = right.to(left.dtype)
    if len(left) * len(right) <= _GATHER_COST * len(row):
        return (left @ right.T).flatten().index_select(0, row * len(right) + column)
    return (left.index_select(0, row) * right.index_select(0, column)).sum(dim=1)


def padded_rows(last: Tensor) -> tuple[Tensor, Tensor]:
    """[groups, longest] row numbers, padded with each group's `last`; and which are not padding."""
    first = torch.cat([last.new_zeros(1), last[:-1] + 1])
    rows = first[:, None] + torch.arange(int((last - first).max()) + 1, device=last.device)
    return rows.minimum(last[:, None]), rows <= last[:, None]


class Counts:
    """How often each of some whole numbers occurs."""

    def __init__(self, numbers: Tensor) -> None:
        self._keys, counts = numbers.unique(return_counts=True)
        self._counts = F.pad(counts, (0, 1))
        # A table is far quicker than a search. Its last cell is for all larger numbers.
        self._table, size = None, int(self._keys[-1:].sum()) + 2
        if size <= _TABLE_CELLS * (len(numbers) + 1):
            self._table = numbers.new_full((size,), len(self))
            self._table[self._keys] = torch.arange(len(self), device=numbers.device)

    def __len__(self) -> int:
        return len(self._keys)

    def place(self, numbers: Tensor) -> Tensor:
        """Among the distinct numbers in order; or after them all, if it does not occur."""
        if self._table is not None:
            return self._table.index_select(0, numbers.clamp(max=len(self._table) - 1))
        places = torch.searchsorted(self._keys, numbers).clamp_(max=len(self) - 1)
        return places.masked_fill_(self._keys.index_select(0, places) != numbers, len(self))

    def count(self, numbers: Tensor) -> Tensor:
        return self._counts.index_select(0, self.place(numbers))
