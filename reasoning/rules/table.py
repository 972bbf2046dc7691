"""Rules with their counts."""

from typing import NamedTuple

import numpy as np

from reasoning.rules.chains import relations_in
from reasoning.rules.links import ANY, Index

DOUBT = 5  # unseen counterexamples, so that a rule with few cases counts for less


class Rule(NamedTuple):
    head: int
    body: list[int]  # relations
    support: int
    cases: int
    pca_cases: int
    tail: int
    value: int


class Rules(NamedTuple):
    """Closed: head(X, Y) if the chain `body` leads from X to Y.

    With constants: head(X, tail) if body(X, value), where the value may be ANY.
    """

    head: Index
    body: Index
    support: Index  # cases where both hold
    cases: Index  # where the body holds
    pca_cases: Index  # of those, where X has some answer for the head
    tail: Index  # these two are ANY in a closed rule
    value: Index

    @property
    def trust(self) -> np.ndarray:
        return self.support / (self.pca_cases + DOUBT)

    def take(self, rows: np.ndarray) -> "Rules":
        return Rules(*(column[rows] for column in self))

    def rule(self, row: int, ways: int) -> Rule:
        head, body, *rest = (int(column[row]) for column in self)
        return Rule(head, relations_in(body, ways) if self.tail[row] == ANY else [body], *rest)


def first_of_each(group: Index, merit: np.ndarray, count: int) -> Index:
    """The rows of each group's best few."""
    order = np.lexsort((-merit, group))
    return order[np.arange(len(order)) - group[order].searchsorted(group[order]) < count]
