"""Path ranking (Lao and Cohen 2010): a weighted sum over the chains that reach an answer."""

import logging
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from reasoning.explainer import SHOWN, Course, Explainer, Reason, Table
from reasoning.graph import Graph
from reasoning.rules.firing import ChainIndex, Firings
from reasoning.rules.links import Index
from reasoning.rules.mining import mine_closed
from reasoning.rules.table import Rules, first_of_each
from reasoning.rules.weighing import fit_weights

log = logging.getLogger(__name__)
_LESSONS, _LESSONS_OF_A_RELATION = 40_000, 100  # the latter at least, where it has so many
_MOST_SCORES = 2e9  # lessons times entities


class ChainRanker(Explainer):
    power: ClassVar[float] = 0  # of a random walk's chance, which is a chain's feature

    def __init__(self, config: Any, graph: Graph) -> None:
        super().__init__(config, graph)
        self.chains = Table()  # the first row holds head relations, and the second their chains
        self.weights = Table(torch.float32)  # of each feature, and last of the base scores

    @cached_property
    def index(self) -> ChainIndex:
        return ChainIndex(self.links, *self.chains.array[:2])

    def features(self, entity: Index, relation: Index) -> Firings:
        return self.index.fire(entity, relation, self.power)

    def base_scores(self, entity: Index, relation: Index) -> Tensor:
        return torch.zeros(len(entity), self.num_entities, device=self.device)

    def new_scores(self, entity: Index, relation: Index) -> Tensor:
        firings, weights = self.features(entity, relation), self.weights.array
        totals = self.tensor(firings.total(weights[firings.rule], len(entity)))
        return totals.add_(self.base_scores(entity, relation), alpha=float(weights[-1]))

    def reasons(self, entity: int, relation: int, answers: Index) -> list[list[Reason]]:
        firings = self.features(np.array([entity]), np.array([relation]))
        best = firings.best_for(answers, self.weights.array[firings.rule], SHOWN)
        return [
            [
                self.reason(feature, weight, entity, answer)
                for feature, weight in found
                if weight > 0
            ]
            for answer, found in zip(answers.tolist(), best, strict=True)
        ]

    def reason(self, feature: int, weight: float, entity: int, answer: int) -> Reason:
        return Reason("path", weight, self.index.path(feature, entity, answer))


class Pra(ChainRanker):
    power = 0.35  # raw chances differ too much in size for one weight to serve


def useful_rules(model: ChainRanker) -> Rules:
    """For each relation, those that are right most often and most surely."""
    rules = mine_closed(model.links, model.config)
    rules = rules.take(first_of_each(rules.head, rules.support * rules.trust, model.config.chains))
    log.info("%d chains of relations", len(rules.head))
    return rules


def fit_pra(model: ChainRanker, course: Course) -> None:
    rules = useful_rules(model)
    model.chains.fill(np.stack(rules[:2]))
    weigh_on_training(model, np.column_stack([rules.trust, np.sqrt(rules.trust)]))


def weigh_on_training(model: ChainRanker, hints: np.ndarray) -> None:
    model.weights.fill(fit_weights(model, lessons_of(model), model.facts, hints))


def lessons_of(model: ChainRanker) -> np.ndarray:
    """A sample of the training facts, both ways, that leaves no relation out."""
    rng, triples = np.random.default_rng(model.config.seed), model.facts.distinct()
    lot, count = rng.random(len(triples)), min(_LESSONS, int(_MOST_SCORES / model.num_entities))
    rows = np.union1d(
        first_of_each(triples[:, 1], lot, _LESSONS_OF_A_RELATION), lot.argsort()[-count:]
    )
    return triples[rows]
