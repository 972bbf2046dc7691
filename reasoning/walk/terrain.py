"""The walker's view of a knowledge graph, with some edges hidden from each query.

An action is its target times (ways + 1) plus its relation, of which the last means staying put.
A walk visits no entity twice, and once it stays it has ended. So an edge that is hidden at the
start cannot be taken backwards later either.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoning.embedding.facts import FactIndex, spans
from reasoning.explainer import walked
from reasoning.walk.rollouts import Exits, Options, Walkers
from reasoning.walk.segments import Counts


class Terrain:
    def __init__(self, facts: FactIndex, most_exits: int, device: torch.device) -> None:
        self.num_entities, self.stay = facts.num_entities, 2 * facts.num_relations
        triples = facts.distinct()
        triples = triples[triples[:, 0] != triples[:, 2]]
        source, relation, target = torch.from_numpy(triples).to(device).T
        action = self.action(relation, target)
        kept = torch.from_numpy(_spread_evenly(triples, most_exits)).to(device)
        # One more node, with no exits, for walks that have ended.
        self.exits = Exits(source[kept], action[kept], target[kept], self.num_entities + 1)
        self.degree = source.bincount(minlength=self.num_entities)
        self._pairs = Counts(pairs := target * self.num_entities + source)
        self._joining = Exits(self._pairs.place(pairs), action, target, len(self._pairs) + 1)
        self._slots = Counts(relation * self.num_entities + target)

    def action(self, relation: Tensor | int, target: Tensor) -> Tensor:
        return target * (self.stay + 1) + relation

    def relation(self, action: Tensor) -> Tensor:
        return action % (self.stay + 1)

    def target(self, action: Tensor) -> Tensor:
        return action // (self.stay + 1)

    def facts(self, start: int, actions: Tensor) -> np.ndarray:
        """[hops, 3] of one walk."""
        target, relation = np.divmod(actions.cpu().numpy(), self.stay + 1)
        moves = relation != self.stay
        return walked(np.append(start, target[moves]), relation[moves])

    def links(self, entity: Tensor, goal: Tensor) -> Tensor:
        """How many facts join each pair."""
        return self._pairs.count(goal * self.num_entities + entity)

    def edges_to(self, entity: Tensor, goal: Tensor) -> Options:
        return self._joining.out_of(self._pairs.place(goal * self.num_entities + entity))

    def times_answered(self, relation: Tensor, entity: Tensor) -> Tensor:
        """How often each entity is an answer of each relation."""
        return self._slots.count(relation * self.num_entities + entity)


class Trip(NamedTuple):
    """A terrain, bound to a batch of queries."""

    terrain: Terrain
    start: Tensor  # [queries]
    hidden: Tensor  # [queries, any] first actions that are closed
    goal: Tensor | None = None  # [queries] a walk may always step there, and then ends
    is_indirect: bool = False  # whether every edge from the start to the goal is hidden

    def open_to(self, walkers: Walkers) -> Options:
        terrain, position, query = self.terrain, walkers.position, walkers.query
        is_first = not walkers.actions.shape[1]
        has_ended = (terrain.relation(walkers.actions) == terrain.stay).any(dim=1)
        if self.goal is not None and not is_first:
            has_ended |= position == self.goal[query]
        here = position.masked_fill(has_ended, terrain.num_entities)
        options = terrain.exits.out_of(here)
        closed = [self.start[query], *terrain.target(walkers.actions[:, :-1]).T]
        if self.goal is not None:
            closed.append(self.goal[query])
        options = options.where(_differs(options.target, options.walker, closed))
        if self.goal is not None and not (is_first and self.is_indirect):
            arrivals = terrain.edges_to(position, self.goal[query])
            is_open = ~has_ended & (self.goal != self.start)[query]
            options = options.join(arrivals.where(is_open[arrivals.walker]))
        may_stay = torch.ones_like(has_ended)
        if is_first:
            options = options.where(
                _differs(options.action, options.walker, [*self.hidden[query].T])
            )
            if self.goal is not None:  # then only one that is stuck may stay at the start
                may_stay[options.walker] = False
        walker = may_stay.nonzero()[:, 0]
        stays = Options(walker, terrain.action(terrain.stay, position[walker]), position[walker])
        return options.join(stays)


def _differs(values: Tensor, walker: Tensor, others: list[Tensor]) -> Tensor:
    """Whether each option's value is none of its walker's others."""
    differs = torch.ones_like(values, dtype=torch.bool)
    for other in others:
        differs &= values != other.index_select(0, walker)
    return differs


def _spread_evenly(triples: np.ndarray, most: int) -> np.ndarray:
    """Rows of the sorted triples: at most so many of an entity's, from all of its relations."""
    rng = np.random.default_rng(0)

    def places_within(is_first: np.ndarray) -> np.ndarray:
        sizes = np.diff(np.flatnonzero(is_first), append=len(is_first))
        return spans(np.zeros_like(sizes), sizes)[1]

    is_new = np.diff(triples[:, :2], axis=0, prepend=-1) != 0
    slot = is_new.any(axis=1).cumsum()
    shuffled = np.argsort(slot + rng.random(len(slot)))
    turn = places_within(is_new.any(axis=1))
    order = shuffled[np.argsort(triples[:, 0] * len(triples) + turn, kind="stable")]
    return order[places_within(is_new[:, 0]) < most]
