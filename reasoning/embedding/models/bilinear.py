"""Models whose score is linear in each of the head, the relation and the tail."""

import torch
from torch import Tensor
from torch.fft import irfft, rfft

from reasoning.embedding.models.base import Embedding


class DistMult(Embedding):
    """<h, r, t> (Yang et al. 2015)"""

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return head * relation

    def pair(self, head: Tensor, tail: Tensor) -> Tensor:
        return head * tail

    def likeness(self) -> Tensor:
        return torch.ones(())


class CP(Embedding):
    """<h, r, t>, where an entity's first half is its head vector and the rest its tail vector."""

    def widths(self) -> tuple[int, int]:
        return self.dimension, self.dimension // 2

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return head.chunk(2, dim=-1)[0] * relation

    def target(self, tail: Tensor) -> Tensor:
        return tail.chunk(2, dim=-1)[1]

    def pair(self, head: Tensor, tail: Tensor) -> Tensor:
        return self.query(head, self.target(tail))


class ComplEx(Embedding):
    """Re <h, r, conj(t)> (Trouillon et al. 2016). The real parts come first."""

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        (a, b), (c, d) = head.chunk(2, dim=1), relation.chunk(2, dim=1)
        return torch.cat([a * c - b * d, a * d + b * c], dim=1)

    def pair(self, head: Tensor, tail: Tensor) -> Tensor:
        (a, b), (c, d) = head.chunk(2, dim=1), tail.chunk(2, dim=1)
        return torch.cat([a * c + b * d, a * d - b * c], dim=1)

    def likeness(self) -> Tensor:
        return (torch.arange(self.dimension) < self.dimension // 2).float()

    def squares(self, vectors: Tensor) -> Tensor:
        real, imaginary = (vectors * vectors).chunk(2, dim=1)
        return real + imaginary


class HolE(Embedding):
    """r . (h correlated with t), which is t . (h convolved with r) (Nickel et al. 2016)"""

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return irfft(rfft(head) * rfft(relation, norm="ortho"))

    def pair(self, head: Tensor, tail: Tensor) -> Tensor:
        return irfft(rfft(head).conj() * rfft(tail, norm="ortho"))

    def squares(self, vectors: Tensor) -> Tensor:
        """Of the spectrum, where this model is ComplEx."""
        spectrum = rfft(vectors, norm="ortho")
        return 2 * (spectrum.real.square() + spectrum.imag.square())


class RESCAL(Embedding):
    """h' R t (Nickel et al. 2011). R is stored times the root of the dimension."""

    def widths(self) -> tuple[int, int]:
        return self.dimension, self.dimension**2

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        matrices = relation.view(-1, self.dimension, self.dimension)
        return (head[:, None] @ matrices)[:, 0] / self.dimension**0.5

    def squares(self, vectors: Tensor) -> Tensor:
        return (vectors * vectors).view(len(vectors), self.dimension, -1).mean(dim=2)
