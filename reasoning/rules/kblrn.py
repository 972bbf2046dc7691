"""KBLRN (García-Durán and Niepert 2018): a product of latent, rule and numeric experts."""

import logging

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from reasoning.embedding.facts import find
from reasoning.embedding.models import MODELS
from reasoning.explainer import Course, Reason, Table
from reasoning.graph import Graph
from reasoning.rules.config import KblrnConfig
from reasoning.rules.firing import Firings, stacked
from reasoning.rules.links import Index
from reasoning.rules.ranker import ChainRanker, useful_rules
from reasoning.rules.table import Rules
from reasoning.rules.weighing import fit_weights

log = logging.getLogger(__name__)
_LEAST_PAIRS, _LEAST_SHARE = 10, 0.3  # of a relation's facts, with the number at both ends
_FAINT = 0.01


class Kblrn(ChainRanker):
    needs_reasons = False

    def __init__(self, config: KblrnConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        self.latent = MODELS[config.embedding.model](config.embedding, graph)
        self.literals = (
            np.zeros((self.num_entities, 0)) if graph.literals is None else graph.literals
        )
        # By rows: a relation, an attribute, and the centre and spread of tail less head.
        self.gaps = Table(torch.float64)

    def base_scores(self, entity: Index, relation: Index) -> Tensor:
        return self.latent.scores(self.tensor(entity), self.tensor(relation))

    def features(self, entity: Index, relation: Index) -> Firings:
        relations, attributes, centres, spreads = self.gaps.array
        query, gap = find(relations, relation)
        attribute = attributes[gap].astype(int)
        usual = self.literals[entity[query], attribute] + centres[gap]
        query, gap, attribute, usual = (
            x[np.isfinite(usual)] for x in (query, gap, attribute, usual)
        )
        distances = ((self.literals.T[attribute] - usual[:, None]) / spreads[gap, None]) ** 2
        row, column = np.nonzero(distances < -np.log(_FAINT))  # which a missing number is not
        nearness = np.exp(-distances[row, column].astype(np.float32))
        answers = csr_array((nearness, (row, column)), distances.shape)
        numeric = Firings(query, gap + self.chains.array.shape[1], answers)
        return stacked([super().features(entity, relation), numeric])

    @torch.no_grad()
    def reasons(self, entity: int, relation: int, answers: Index) -> list[list[Reason]]:
        scores = self.base_scores(np.array([entity]), np.array([relation]))[0]
        latent = ((scores - scores.mean()) * self.weights.values[-1])[answers].tolist()
        return [
            [*found, Reason("embedding", weight)]
            for found, weight in zip(
                super().reasons(entity, relation, answers), latent, strict=True
            )
        ]

    def reason(self, feature: int, weight: float, entity: int, answer: int) -> Reason:
        rules = Rules(*self.chains.array)
        if feature < len(rules.head):
            facts = self.index.path(feature, entity, answer)
            return Reason("rule", weight, facts, rules.rule(feature, self.links.ways))
        attribute = int(self.gaps.array[1, feature - len(rules.head)])
        own, other = self.literals[[entity, answer], attribute].tolist()
        return Reason("numbers", weight, numbers=(attribute, own, other))


def fit_kblrn(model: Kblrn, course: Course) -> None:
    """The experts are weighed on validation, since the latent one has learned the rest by heart."""
    rules, gaps = useful_rules(model), _usual_gaps(model.facts.distinct(), model.literals)
    log.info("%d pairs of a relation and a numeric attribute", gaps.shape[1])
    model.chains.fill(np.stack(rules))
    model.gaps.fill(gaps)
    hints = np.zeros((len(rules.head) + gaps.shape[1], 3))
    hints[: len(rules.head), :2] = np.column_stack([rules.trust, np.sqrt(rules.trust)])
    hints[len(rules.head) :, 2] = 1
    lessons = course.valid_queries()
    model.weights.fill(fit_weights(model, lessons, course.known, hints))


def _usual_gaps(triples: np.ndarray, literals: np.ndarray) -> np.ndarray:
    triples, found = triples[triples[:, 1].argsort(kind="stable")], []
    for own in np.split(triples, np.flatnonzero(np.diff(triples[:, 1])) + 1):
        for attribute, values in enumerate(literals.T):
            gaps = values[own[:, 2]] - values[own[:, 0]]
            gaps = gaps[np.isfinite(gaps)]
            if len(gaps) >= max(_LEAST_PAIRS, _LEAST_SHARE * len(own)):
                centre = np.median(gaps)
                spread = np.quantile(abs(gaps - centre), 0.8) * 1.5
                found.append((own[0, 1], attribute, centre, max(spread, 1e-9)))
    return np.array(found).reshape(-1, 4).T
