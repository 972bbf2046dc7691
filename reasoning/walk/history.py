"""A policy with history, as in MINERVA: an LSTM over the actions taken scores the next one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoning.walk.rollouts import Options, Walkers


class HistoryPolicy(nn.Module):
    """An action is embedded as its edge beside its target, each `embedding` wide."""

    def __init__(self, embedding: int, query_width: int, width: int) -> None:
        super().__init__()
        self.first_memory = nn.Parameter(torch.zeros(2 * width))
        self.lstm = nn.LSTMCell(2 * embedding, width)
        self.intent = nn.Sequential(
            nn.Linear(width + embedding + query_width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, 2 * embedding),
        )


class HistoryStepper(NamedTuple):
    """The policy, bound to the embeddings of one batch."""

    policy: HistoryPolicy
    nodes: Tensor  # [nodes, embedding]
    edges: Tensor  # [actions + 1, embedding]; the last row is for REST
    queries: Tensor  # [queries, query width]

    def start(self, query: Tensor, position: Tensor) -> Walkers:
        return Walkers.start(query, position, self.policy.first_memory.expand(len(query), -1))

    def intent(self, walkers: Walkers) -> Tensor:
        """[walkers, 2 * embedding] the action that each would like to take."""
        hidden, _ = walkers.memory.chunk(2, dim=1)
        here = self.nodes.index_select(0, walkers.position)
        asked = self.queries.index_select(0, walkers.query)
        return self.policy.intent(torch.cat([hidden, here, asked], dim=1))

    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        wanted = self.intent(walkers).index_select(0, options.walker)
        return (wanted * self._embed(options.action, options.target).to(wanted.dtype)).sum(dim=1)

    def remember(self, walkers: Walkers) -> Tensor:
        taken = self._embed(walkers.actions[:, -1], walkers.position)
        return torch.cat(self.policy.lstm(taken, walkers.memory.chunk(2, dim=1)), dim=1)

    def _embed(self, action: Tensor, target: Tensor) -> Tensor:
        edges = self.edges.index_select(0, action % len(self.edges))
        return torch.cat([edges, self.nodes.index_select(0, target)], dim=1)
