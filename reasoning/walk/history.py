"""A policy with history, as in MINERVA: an LSTM over the actions taken scores the next one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoning.walk.rollouts import Options, Walkers
from reasoning.walk.segments import pair_dots


class HistoryPolicy(nn.Module):
    """An action is embedded as its edge beside its target."""

    def __init__(self, edge_width: int, node_width: int, query_width: int, width: int) -> None:
        super().__init__()
        self.first_memory = nn.Parameter(torch.zeros(2 * width))
        self.lstm = nn.LSTMCell(edge_width + node_width, width)
        self.intent = nn.Sequential(
            nn.Linear(width + node_width + query_width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, edge_width + node_width),
        )


class HistoryStepper(NamedTuple):
    """The policy, bound to the embeddings of one batch."""

    policy: HistoryPolicy
    nodes: Tensor  # [nodes, node width]
    edges: Tensor  # [edges, edge width], by an action modulo their number; so the last is REST's
    queries: Tensor  # [queries, query width]

    def start(self, query: Tensor, position: Tensor) -> Walkers:
        return Walkers.start(query, position, self.policy.first_memory.expand(len(query), -1))

    def intent(self, walkers: Walkers) -> Tensor:
        """[walkers, edge and node width] the action that each would like to take."""
        hidden, _ = walkers.memory.chunk(2, dim=1)
        here = self.nodes.index_select(0, walkers.position)
        asked = self.queries.index_select(0, walkers.query)
        return self.policy.intent(torch.cat([hidden, here, asked], dim=1))

    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        return self.fit(self.intent(walkers), options)

    def fit(self, intent: Tensor, options: Options) -> Tensor:
        edge, node = intent.split([self.edges.shape[1], self.nodes.shape[1]], dim=1)
        by_edge = pair_dots(edge, self.edges, options.walker, options.action % len(self.edges))
        if not node.shape[1]:
            return by_edge
        return by_edge + pair_dots(node, self.nodes, options.walker, options.target)

    def remember(self, walkers: Walkers) -> Tensor:
        edges = self.edges.index_select(0, walkers.actions[:, -1] % len(self.edges))
        taken = torch.cat([edges, self.nodes.index_select(0, walkers.position)], dim=1)
        return torch.cat(self.policy.lstm(taken, walkers.memory.chunk(2, dim=1)), dim=1)
