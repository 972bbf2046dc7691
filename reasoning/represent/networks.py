"""Two of PyG's layers over a node's words, or over its identity if there are none."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, GMMConv

from reasoning.represent.config import RepresentConfig
from reasoning.sparse import product, row_means

_HEADS, _KERNELS = 8, 3


class NodeNetwork(nn.Module):
    steps, learning_rate = 100, 0.01

    def __init__(
        self, adjacency: csr_array, words: csr_array | None, classes: int, config: RepresentConfig
    ) -> None:
        super().__init__()
        itself, width = (
            sparse.eye_array(adjacency.shape[0], dtype=np.float32, format="csr"),
            config.dimension,
        )
        self._inputs = itself if words is None else row_means(words).sqrt()
        self.words = nn.Parameter(0.1 * torch.randn(self._inputs.shape[1], width))
        edges = torch.from_numpy(np.stack((adjacency + itself).tocoo().coords)).long()
        self.register_buffer("edges", edges, persistent=False)
        # MoNet's coordinates of an edge are its two ends' degrees (Monti et al. 2017).
        self.register_buffer("places", edges[0].bincount()[edges.T] ** -0.5, persistent=False)
        self._is_monet = config.model == "monet"
        if config.model == "gcn":
            layers = [GCNConv(width, out, cached=True) for out in (width, classes)]
        elif config.model == "gat":
            layers = [
                GATConv(width, width // _HEADS, _HEADS, dropout=0.5),
                GATConv(width, classes, dropout=0.5),
            ]
        else:
            layers = [
                GMMConv(width, out, 2, _KERNELS, root_weight=False) for out in (width, classes)
            ]
            for layer in layers:
                nn.init.uniform_(layer.mu)
                nn.init.ones_(layer.sigma)  # PyG starts them too narrow to let anything through
                layer.root = None  # which PyG 2.8 reads, but forgets to set
        self.layers = nn.ModuleList(layers)

    def forward(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """These nodes' vectors, and their classes' logits."""
        graph = (self.edges, self.places) if self._is_monet else (self.edges,)
        states = product(self._inputs, self.words, 0.5 * self.training)
        vectors = F.elu(self.layers[0](states, *graph))
        logits = self.layers[1](F.dropout(vectors, 0.5, self.training), *graph)
        return vectors[rows], logits[rows]

    def penalty(self) -> Tensor:
        weights = (
            p for name, p in self.named_parameters() if not name.endswith(("mu", "sigma", "bias"))
        )
        return 2e-3 * torch.stack([weight.square().sum() for weight in weights]).sum()
