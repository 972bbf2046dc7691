"""Models that score a triple with a small network."""

import math

import torch
from torch import Tensor, nn

from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.models.base import Embedding, dot, with_ones
from reasoning.graph import Graph

_SLICES = 4
_CHANNELS = 16


class NTN(Embedding):
    """u . tanh(h' W t + V [h; t] + b) (Socher et al. 2013).

    With a 1 appended to h and to t, each slice's W, V and b are one matrix.
    """

    is_dot_product = False
    floats_per_score = 3

    def widths(self) -> tuple[int, int]:
        return self.dimension, _SLICES * ((self.dimension + 1) ** 2 + 1)

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        matrices = relation[:, _SLICES:].view(len(head), self.dimension + 1, -1)
        slices = (with_ones(head)[:, None] @ matrices)[:, 0] / self.dimension
        return torch.cat([3 + relation[:, :_SLICES], slices], dim=1)

    def target(self, tail: Tensor) -> Tensor:
        return with_ones(tail)

    def match(self, queries: Tensor, targets: Tensor) -> Tensor:
        weights, slices = queries[..., :_SLICES, None], queries[..., _SLICES:].chunk(_SLICES, -1)
        terms = (
            u * dot(w, targets).tanh() for u, w in zip(weights.unbind(-2), slices, strict=True)
        )
        return sum(terms, queries.new_zeros(()))

    def squares(self, vectors: Tensor) -> Tensor:
        # A relation has too many numbers to weigh them for every triple.
        return vectors[:, : self.dimension].square()


class ERMLP(Embedding):
    """w . relu(C [h; r; t]) (Dong et al. 2014)"""

    is_dot_product = False

    def __init__(self, config: EmbeddingConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        width = self.floats_per_score = self.dimension
        self.asked = nn.Linear(2 * width, width)
        self.offered = nn.Linear(width, width, bias=False)
        self.output = nn.Parameter(torch.randn(width) / width**0.5)

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return self.asked(torch.cat([head, relation], dim=1))

    def target(self, tail: Tensor) -> Tensor:
        return self.offered(tail)

    def match(self, queries: Tensor, targets: Tensor) -> Tensor:
        return (queries[..., None, :] + targets[..., None, :, :]).relu_() @ self.output


class ConvE(Embedding):
    """relu(W relu(conv [h; r])) . t + b_t (Dettmers et al. 2018). The bias is t's last number."""

    def __init__(self, config: EmbeddingConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        width = self.dimension
        rows = max(side for side in range(1, math.isqrt(width) + 1) if width % side == 0)
        self.network = nn.Sequential(
            nn.Unflatten(1, (1, 2 * rows, width // rows)),
            nn.BatchNorm2d(1),
            nn.Conv2d(1, _CHANNELS, 3, padding=1),
            nn.BatchNorm2d(_CHANNELS),
            nn.ReLU(),
            nn.Dropout2d(config.dropout),
            nn.Flatten(),
            nn.Linear(2 * _CHANNELS * width, width),
            nn.Dropout(config.dropout),
            nn.LayerNorm(width),
            nn.ReLU(),
        )

    def widths(self) -> tuple[int, int]:
        return self.dimension + 1, self.dimension

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return with_ones(self.network(torch.cat([head[:, :-1], relation], dim=1)))
