"""A graph attention network that puts nodes in context, seeing edge labels and the query."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import scatter

from reasoning.walk.config import HEADS, WalkerConfig
from reasoning.walk.environment import Arenas, Move
from reasoning.walk.query import Queries, Reading

MIN_CONFIDENCE = 0.5  # fainter edges are most of a soft graph, and say little about context


class ContextGat(nn.Module):
    def __init__(self, config: WalkerConfig, node_features: int, match_features: int) -> None:
        super().__init__()
        query_width, width, layers = config.width, config.gat_width, config.gat_layers
        self.label = nn.Linear(query_width, width)
        self.word = nn.Linear(query_width, width)
        self.mention = nn.Parameter(torch.full((match_features,), 0.5))
        self.summary = nn.Linear(query_width, width)
        self.features = nn.Linear(node_features + 1, width)
        self.edge = nn.Linear(width, len(Move) * width // HEADS)
        self.convolutions = nn.ModuleList(
            GATv2Conv(width, width // HEADS, HEADS, add_self_loops=False, edge_dim=width // HEADS)
            for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))

    def forward(self, arenas: Arenas, queries: Queries, reading: Reading, labels: Tensor) -> Tensor:
        """`labels` is [distinct labels, query width]; the result is [nodes, width]."""
        # A label carries the words that mention it, and so its role in the query.
        mentioned = torch.einsum("btfl,f->blt", queries.matches, self.mention)
        table = nn.functional.embedding(queries.label_rows, self.label(labels))
        table = (table + mentioned @ self.word(reading.words)).flatten(0, 1)
        shares = table.index_select(0, arenas.naming_label) * arenas.naming_share[:, None]
        nodes = (
            scatter(shares, arenas.named_node, dim_size=arenas.num_nodes)
            + self.features(torch.cat([arenas.features, arenas.presence[:, None]], dim=1))
            + self.summary(reading.summary).index_select(0, arenas.node_graph)
        )

        # An entity hears from every node that it could step to.
        heard = arenas.is_entity[arenas.source] & (arenas.confidence >= MIN_CONFIDENCE)
        edge_index = torch.stack([arenas.target[heard], arenas.source[heard]])
        by_move = self.edge(table).view(len(table) * len(Move), -1)
        edges = by_move.index_select(0, arenas.label[heard] * len(Move) + arenas.move[heard])
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            nodes = norm(nodes + nn.functional.elu(convolution(nodes, edge_index, edges)))
        return nodes
