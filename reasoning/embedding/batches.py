"""Batches of queries with all their answers, so that a query is scored once for them all."""

from typing import NamedTuple

import numpy as np

from reasoning import team
from reasoning.embedding.facts import FactIndex, spans
from reasoning.training.order import Epochs


class Batch(NamedTuple):
    entity: np.ndarray  # [queries]
    relation: np.ndarray
    owner: np.ndarray  # [answers] the query of each
    answer: np.ndarray


class Batches:
    def __init__(self, facts: FactIndex, size: int, answers: int, seed: int) -> None:
        """A query with more than `answers` is split, or it would swamp its batch."""
        self._facts = facts
        bounds = np.append(facts.query_starts, len(facts))
        pieces = -(-np.diff(bounds) // answers)
        query, piece = spans(np.zeros_like(pieces), pieces)
        self._bounds = np.append(bounds[query] + answers * piece, len(facts))
        self._epochs = Epochs(len(query), size, seed)
        self.steps_per_epoch = self._epochs.steps
        self.mean_answers = len(facts) / (self.steps_per_epoch * team.size())

    def __getitem__(self, step: int) -> Batch:
        rows = self._epochs[step]
        owner, places = spans(self._bounds[rows], self._bounds[rows + 1])
        entity, relation, _ = self._facts[self._bounds[rows]].T
        return Batch(entity, relation, owner, self._facts[places][:, 2])
