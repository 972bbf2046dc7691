"""Batches of queries with all their answers, so that a query is scored once for them all."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reasoning import team
from reasoning.embedding.facts import FactIndex, spans


class Batch(NamedTuple):
    entity: np.ndarray  # [queries]
    relation: np.ndarray
    owner: np.ndarray  # [answers] the query of each
    answer: np.ndarray


class Batches:
    """Each batch is a function of the seed, the step and the process's rank."""

    def __init__(self, facts: FactIndex, size: int, answers: int, seed: int) -> None:
        """A query with more than `answers` is split, or it would swamp its batch."""
        self._facts, self._seed = facts, seed
        bounds = np.append(facts.query_starts, len(facts))
        pieces = -(-np.diff(bounds) // answers)
        query, piece = spans(np.zeros_like(pieces), pieces)
        self._bounds = np.append(bounds[query] + answers * piece, len(facts))
        self.steps_per_epoch = -(-len(query) // (size * team.size()))
        self.mean_answers = len(facts) / (self.steps_per_epoch * team.size())
        self._order = lru_cache(1)(self._shuffled)

    def __getitem__(self, step: int) -> Batch:
        epoch, turn = divmod(step, self.steps_per_epoch)
        order, shares = self._order(epoch), self.steps_per_epoch * team.size()
        rows = order[(turn * team.size() + team.rank()) % len(order) :: shares]
        owner, places = spans(self._bounds[rows], self._bounds[rows + 1])
        entity, relation, _ = self._facts[self._bounds[rows]].T
        return Batch(entity, relation, owner, self._facts[places][:, 2])

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self._seed, epoch]).permutation(len(self._bounds) - 1)
