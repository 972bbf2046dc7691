"""An encoder that reads each entity's neighbours, under DistMult's score."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.models.bilinear import DistMult
from reasoning.graph import Graph

_WIDTH, _BASES = 32, 8  # the convolution's cost grows with its width, for every relation
_GAIN = 0.03
_EDGE_DROPOUT = 0.5  # or the encoder would learn to read off the very triple that is asked about


class RGCN(DistMult):
    """e + a relational graph convolution of e (Schlichtkrull et al. 2018)"""

    edges: Tensor

    def __init__(self, config: EmbeddingConfig, graph: Graph) -> None:
        from torch_geometric.nn import RGCNConv

        super().__init__(config, graph)
        kinds = 2 * self.num_relations
        self.narrow = nn.Linear(self.dimension, _WIDTH, bias=False)
        self.convolution = RGCNConv(_WIDTH, _WIDTH, kinds, min(_BASES, kinds))
        self.widen = nn.Linear(_WIDTH, self.dimension, bias=False)
        nn.init.zeros_(self.widen.weight)
        ends, kind = torch.from_numpy(graph.edge_index), torch.from_numpy(graph.edge_type)[None]
        edges = [torch.cat([ends, kind]), torch.cat([ends.flip(0), kind + self.num_relations])]
        self.register_buffer("edges", torch.cat(edges, dim=1), persistent=False)
        self._encoded: Tensor | None = None

    def train(self, mode: bool = True) -> Self:
        """The loop calls this before every step, so the graph is encoded once in each."""
        self._encoded = None
        return super().train(mode)

    def vectors(self, entity: Tensor | None = None) -> Tensor:
        if self._encoded is None:
            own, edges = self.entities.weight, self.edges
            if self.training:
                edges = edges[:, torch.rand_like(edges[0], dtype=torch.float) > _EDGE_DROPOUT]
            heard = self.convolution(self.narrow(own), edges[:2], edges[2])
            self._encoded = own + _GAIN * self.widen(F.layer_norm(heard, [_WIDTH]))
        return self._encoded if entity is None else self._encoded.index_select(0, entity)
