"""Models that score a triple by a distance."""

from typing import Self

import torch
from torch import Tensor

from reasoning.embedding.models.base import Embedding, dot

_NEAR = 1e-4  # nearer than this, a distance's slope is mostly rounding
_FARTHEST = 7.0  # from the origin; beyond it float32 cannot tell neighbours apart


class TransE(Embedding):
    """-|h + r - t|, in the 1-norm or the 2-norm (Bordes et al. 2013)"""

    is_dot_product = False
    floats_per_score = 3

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return head + relation

    def match(self, queries: Tensor, targets: Tensor) -> Tensor:
        if self.config.norm == 1:
            return -torch.cdist(queries, targets, p=1)
        squares = _squares(queries) + _squares(targets).mT + dot(-2 * queries, targets)
        return -squares.clamp(min=_NEAR).sqrt()


class MuRP(Embedding):
    """b_h + b_t - d(r + R h, t)^2 in hyperbolic space (Balazevic et al. 2019).

    The translation moves the head, not the tail, and points lie on the hyperboloid, so that all
    distances come from one matrix product. An entity's last number is its bias.
    """

    is_dot_product = False
    floats_per_score = 4

    def widths(self) -> tuple[int, int]:
        return self.dimension + 1, 2 * self.dimension

    def initialise(self) -> Self:
        super().initialise().relations.weight.data[:, : self.dimension].uniform_(-1, 1)
        return self

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        stretch, shift = relation.chunk(2, dim=1)
        time, space = _lift(head[:, :-1] * stretch)
        shift_time, shift = _lift(shift)
        along = (space * shift).sum(dim=1, keepdim=True)
        space = space + shift * (time + along / (1 + shift_time))
        return torch.cat([time * shift_time + along, -space, head[:, -1:]], dim=1)

    def target(self, tail: Tensor) -> Tensor:
        return torch.cat([*_lift(tail[:, :-1]), tail[:, -1:]], dim=1)

    def match(self, queries: Tensor, targets: Tensor) -> Tensor:
        cosh = dot(queries[..., :-1], targets[..., :-1]).clamp(min=1 + _NEAR)
        distance = (cosh + (cosh.square() - 1).sqrt()).log()  # torch's acosh is far slower
        return queries[..., -1:] + targets[..., -1:].mT - distance.square()


def _squares(vectors: Tensor) -> Tensor:
    return vectors.square().sum(dim=-1, keepdim=True)


def _lift(tangent: Tensor) -> tuple[Tensor, Tensor]:
    """The exponential map at the origin."""
    length = (_squares(tangent) + 1e-12).sqrt()
    reach = length.clamp(max=_FARTHEST)
    return reach.cosh(), tangent * (reach.sinh() / length)
