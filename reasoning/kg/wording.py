"""Reasons and rules in the graph's own names."""

from typing import TYPE_CHECKING, TypedDict

import numpy as np

from reasoning.embedding.facts import forwards
from reasoning.kg.dataset import Dataset
from reasoning.kg.names import Names
from reasoning.rules.links import ANY
from reasoning.rules.table import Rule

if TYPE_CHECKING:
    from reasoning.explainer import Reason


class Worded(TypedDict):
    kind: str
    weight: float
    text: str
    facts: list[list[str]]  # by id, as the graph holds them
    rule: str | None


class Wording:
    def __init__(self, dataset: Dataset) -> None:
        graph, self._attributes = dataset.graph, dataset.attributes
        self.entities = Names("entity", graph.node_vocabulary, dataset.labels)
        self.relations = Names("relation", graph.edge_vocabulary, dataset.labels)
        self._count = len(graph.edge_vocabulary)

    def reason(self, reason: "Reason") -> Worded:
        text = self.path(reason.facts) if len(reason.facts) else "the embedding"
        if reason.numbers:
            attribute, own, other = reason.numbers
            text = f"{self._attributes[attribute]} is {own:.8g} and {other:.8g}, as is usual"
        entities, relations = self.entities.ids, self.relations.ids
        facts = [
            [entities[head], relations[relation], entities[tail]]
            for head, relation, tail in forwards(reason.facts, self._count).tolist()
        ]
        rule = self.rule(reason.rule) if reason.rule else None
        return Worded(kind=reason.kind, weight=reason.weight, text=text, facts=facts, rule=rule)

    def path(self, facts: np.ndarray) -> str:
        """Such as `Ada -lives in-> Bonn <-born in- Carl`."""
        steps = (self.step(relation, entity) for _, relation, entity in facts.tolist())
        return " ".join([self.entities.label(facts[0, 0]), *steps])

    def step(self, relation: int, entity: int) -> str:
        name = self.relations.label(relation % self._count)
        arrow = f"-{name}->" if relation < self._count else f"<-{name}-"
        return f"{arrow} {self.entities.label(entity)}"

    def rule(self, rule: Rule) -> str:
        """Such as `speaks(X, Y) <= lives in(X, A), language(A, Y)`. Entities are in quotes."""
        if rule.tail != ANY:
            value = "A" if rule.value == ANY else self._constant(rule.value)
            claim = self._atom(rule.head, "X", self._constant(rule.tail))
            return f"{claim} <= {self._atom(rule.body[0], 'X', value)}"
        head, body = rule.head, rule.body
        if head >= self._count:  # so that a rule reads the same from either end
            head, *body = ((r + self._count) % (2 * self._count) for r in (head, *body[::-1]))
        terms = ["X", *"ABC"[: len(body) - 1], "Y"]
        atoms = map(self._atom, body, terms, terms[1:])
        return f"{self._atom(head, 'X', 'Y')} <= {', '.join(atoms)}"

    def _atom(self, relation: int, first: str, second: str) -> str:
        terms = (first, second) if relation < self._count else (second, first)
        return f"{self.relations.label(relation % self._count)}({', '.join(terms)})"

    def _constant(self, entity: int) -> str:
        return f'"{self.entities.label(entity)}"'
