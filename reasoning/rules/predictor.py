"""Rules as a predictor. An answer scores about as high as the most trusted rule that gives it."""

import logging
from functools import cached_property, reduce

import numpy as np
import torch
from torch import Tensor

from reasoning.explainer import SHOWN, Course, Explainer, Reason, Table
from reasoning.graph import Graph
from reasoning.rules.config import RuleConfig
from reasoning.rules.firing import ChainIndex, ConstantIndex, Firings
from reasoning.rules.mining import mine_closed, mine_constants
from reasoning.rules.table import DOUBT, Rules

log = logging.getLogger(__name__)
POWER = 5  # of the norm over rules' trust: 1 would count overlapping rules as independent
FAINTEST = 1e-4  # trust where no rule applies


class RulePredictor(Explainer):
    def __init__(self, config: RuleConfig, graph: Graph) -> None:
        super().__init__(config, graph)
        self.closed, self.with_constants = Table(), Table(torch.int32)

    def fire(self, entity: np.ndarray, relation: np.ndarray) -> list[tuple[Firings, np.ndarray]]:
        """With each row's trust: of closed rules, and of those with constants each way."""
        closed, chains, named, constants = self._indexes
        along = chains.fire(entity, relation)
        tails, heads = (
            constants.give_tails(entity, relation),
            constants.give_heads(entity, relation),
        )
        return [
            (along, closed.take(along.rule).trust),
            (tails, named.support[tails.rule] / (named.pca_cases[tails.rule] + DOUBT)),
            # Here nothing says that X has any answer, so the PCA does not apply.
            (heads, named.support[heads.rule] / (named.cases[heads.rule] + DOUBT)),
        ]

    def new_scores(self, entity: np.ndarray, relation: np.ndarray) -> Tensor:
        fired = self.fire(entity, relation)
        totals = (firings.total(trust**POWER, len(entity)) for firings, trust in fired)
        return log_norm(self.tensor(reduce(np.add, totals)))

    def reasons(self, entity: int, relation: int, answers: np.ndarray) -> list[list[Reason]]:
        closed, chains, named, constants = self._indexes
        fired = self.fire(np.array([entity]), np.array([relation]))
        best = [firings.best_for(answers, trust, SHOWN) for firings, trust in fired]

        def reason(kind: int, rule: int, trust: float, answer: int) -> Reason:
            if kind:
                facts = constants.fact(rule, entity if kind == 1 else answer)
            else:
                facts = chains.path(rule, entity, answer)
            return Reason(
                "rule", trust, facts, (named if kind else closed).rule(rule, self.links.ways)
            )

        results = []
        for answer, *kinds in zip(answers.tolist(), *best, strict=True):
            found = [(kind, rule, trust) for kind, own in enumerate(kinds) for rule, trust in own]
            found.sort(key=lambda item: -item[2])
            results.append([reason(*item, answer=answer) for item in found[:SHOWN]])
        return results

    @cached_property
    def _indexes(self) -> tuple[Rules, ChainIndex, Rules, ConstantIndex]:
        closed, named = Rules(*self.closed.array), Rules(*self.with_constants.array)
        chains = ChainIndex(self.links, closed.head, closed.body)
        return closed, chains, named, ConstantIndex(self.links, named)


def log_norm(powers: Tensor, power: int = POWER) -> Tensor:
    """From sums of powers of trust."""
    return (powers + FAINTEST**power).log_() / power


def fit_rules(model: RulePredictor, course: Course) -> None:
    closed, named = (mine(model.links, model.config) for mine in (mine_closed, mine_constants))
    log.info("%d closed rules, and %d with constants", len(closed.head), len(named.head))
    model.closed.fill(np.stack(closed))
    model.with_constants.fill(np.stack(named))
