"""Patchy-SAN (Niepert et al. 2016): a convolution over each graph's ordered neighbourhoods."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.represent.config import RepresentConfig
from reasoning.represent.reading import Subjects

FIELD = 10  # nodes in a receptive field
_MOST_FIELDS = 200  # of a graph
_ROUNDS, _MOST_DEGREE = 3, 6
_CHANNELS = 32


def canonical_ranks(subjects: Subjects) -> np.ndarray:
    """[nodes] by Weisfeiler-Lehman colours that begin with the degree; 0 is the most central."""
    adjacency = subjects.adjacency
    colour = _numbered(-np.diff(adjacency.indptr), subjects.graph.node_label[:, 0])
    for _ in range(_ROUNDS):
        around = np.sqrt(colour + 2.0)  # whose sums seldom agree by chance
        colour = _numbered(colour, (adjacency @ around).round(8))
    return colour


def receptive_fields(subjects: Subjects) -> tuple[np.ndarray, np.ndarray]:
    """[graphs, fields, FIELD] nodes by distance and then rank, and those distances. -1 pads."""
    assert subjects.owner is not None
    adjacency, ranks, owner = subjects.adjacency, canonical_ranks(subjects), subjects.owner
    neighbours = np.split(adjacency.indices, adjacency.indptr[1:-1])
    width = min(int(np.quantile(np.bincount(owner), 0.95)), _MOST_FIELDS)
    nodes, distances = np.full((2, len(subjects.ids), width, FIELD), -1)
    order = np.lexsort((ranks, owner))
    for place, centre in zip(
        np.arange(len(order)) - owner[order].searchsorted(owner[order]), order.tolist(), strict=True
    ):
        if place >= width:
            continue
        found, frontier = {centre: 0}, [centre]
        while frontier and len(found) < FIELD:
            reached = {n for node in frontier for n in neighbours[node].tolist()} - found.keys()
            distance, frontier = found[frontier[0]] + 1, sorted(reached, key=ranks.__getitem__)
            found |= dict.fromkeys(frontier[: FIELD - len(found)], distance)
        cells = owner[centre], place, slice(len(found))
        nodes[cells], distances[cells] = list(found), list(found.values())
    return nodes, distances


def patches(subjects: Subjects) -> Tensor:
    """[graphs, fields, FIELD * channels] each node's label, degree, edges' labels and distance."""
    graph, (nodes, distances) = subjects.graph, receptive_fields(subjects)
    degree = np.diff(subjects.adjacency.indptr).clip(max=_MOST_DEGREE)
    shape = graph.num_nodes, len(graph.edge_vocabulary)
    edges = sparse.csr_array(
        (np.ones(graph.num_edges), (graph.edge_index[0], graph.edge_type)), shape
    )
    own = [F.one_hot(torch.from_numpy(x).long()) for x in (graph.node_label[:, 0], degree)]
    channels = F.pad(
        torch.cat([*own, torch.from_numpy(edges.toarray() / 2)], dim=1).float(), (0, 0, 0, 1)
    )
    return torch.cat(
        [channels[nodes], torch.from_numpy(distances + 1)[..., None] / 3], dim=3
    ).flatten(2)


class PatchySan(nn.Module):
    steps, learning_rate = 300, 0.003

    def __init__(self, inputs: Tensor, classes: int, config: RepresentConfig) -> None:
        super().__init__()
        self.inputs: Tensor
        self.register_buffer("inputs", inputs, persistent=False)
        self.fields = nn.Linear(inputs.shape[2], _CHANNELS)
        self.along = nn.Conv1d(_CHANNELS, _CHANNELS, 3, padding=1)
        self.dense = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(2 * _CHANNELS, config.dimension), nn.ReLU()
        )
        self.classes = nn.Sequential(nn.Dropout(0.5), nn.Linear(config.dimension, classes))

    def forward(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """These graphs' vectors, and their classes' logits."""
        inputs = self.inputs[rows]
        is_field = inputs.any(dim=2)[:, None]
        first = self.fields(inputs).relu().mT * is_field
        second = self.along(first).relu() * is_field
        vectors = self.dense(torch.cat([first, second], dim=1).sum(dim=2) / inputs.shape[1] ** 0.5)
        return vectors, self.classes(vectors)

    def penalty(self) -> Tensor:
        return 1e-3 * self.fields.weight.square().sum()


def _numbered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack([first, second]), axis=0, return_inverse=True)[1].ravel()
