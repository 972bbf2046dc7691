"""The agent that walks a knowledge graph: MINERVA's, DeepPath's and each debater."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoning.walk.history import HistoryPolicy, HistoryStepper
from reasoning.walk.rollouts import Options, Walkers
from reasoning.walk.terrain import Trip

Cues = Callable[[Walkers, Options], Tensor]  # [options, cues] what can be seen of each target


class Navigator(nn.Module):
    """The history policy, which also weighs a few cues as its intent of the moment says.

    It has no vector for an entity: with those it learns its training answers by heart.
    """

    def __init__(self, ways: int, width: int, cues: int, asked_width: int = 0) -> None:
        super().__init__()
        self.relations, self.asked = nn.Embedding(ways + 1, width), nn.Embedding(ways, width)
        nn.init.normal_(self.relations.weight, std=0.3)
        self.history = HistoryPolicy(width, 0, width + asked_width, width)
        self.heed = nn.Linear(width, cues)

    def set_out(
        self, trip: Trip, relation: Tensor, cues: Cues, *asked: Tensor
    ) -> tuple[Walkers, "Steering"]:
        """A walker for each query, from its relation and any more vectors; and their policy."""
        queries = torch.cat([self.asked(relation), *asked], dim=1)
        nodes = queries.new_zeros(trip.terrain.num_entities, 0)
        history = HistoryStepper(self.history, nodes, self.relations.weight, queries)
        walkers = history.start(torch.arange(len(relation), device=relation.device), trip.start)
        return walkers, Steering(history, self.heed, cues)


class Steering(NamedTuple):
    history: HistoryStepper
    heed: nn.Linear
    cues: Cues

    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        intent = self.history.intent(walkers)
        heeded = self.heed(intent).index_select(0, options.walker) * self.cues(walkers, options)
        return self.history.fit(intent, options) + heeded.sum(dim=1)

    def remember(self, walkers: Walkers) -> Tensor:
        return self.history.remember(walkers)
