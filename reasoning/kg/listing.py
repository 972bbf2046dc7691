"""A graph's rules, as a list to read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from reasoning.errors import checked_top_k
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import read_whole
from reasoning.kg.tables import Data
from reasoning.kg.wording import Wording
from reasoning.rules.config import RuleConfig
from reasoning.rules.links import ANY, Links
from reasoning.rules.mining import mine_closed, mine_constants, usual_hops
from reasoning.training.config import override


class ListedRule(TypedDict):
    rule: str
    kind: str  # "closed" or "constants"
    support: int
    head_coverage: float
    confidence: float
    pca_confidence: float


def mine_rules(
    data: Data, *, top_k: int = 50, relation: str | None = None, columns: Sequence[str] = (),
    header: bool | None = None, names: str | os.PathLike[str] | None = None, **settings: Any,
) -> list[ListedRule]:  # fmt: skip
    """The most trusted `top_k` closed rules, and then as many with constants."""
    checked_top_k(top_k)
    dataset = read_whole(data, Layout(columns, header), None if names is None else Path(names))
    wording, links, count = Wording(dataset), Links(dataset.trained), dataset.sizes[1]
    only = None if relation is None else wording.relations.find(relation)
    config = override(RuleConfig(), {"hops": usual_hops(links), **settings})
    sizes, listed = links.degrees.sum(axis=0), []
    for kind, mine in (("closed", mine_closed), ("constants", mine_constants)):
        rules = mine(links, config)
        is_shown = (rules.head < count) | (rules.tail != ANY)  # the rest mirror these
        rules = rules.take(is_shown if only is None else is_shown & (rules.head % count == only))
        for row in np.argsort(-rules.trust, kind="stable")[:top_k]:
            rule = rules.rule(row, links.ways)
            listed.append(
                ListedRule(
                    rule=wording.rule(rule), kind=kind, support=rule.support,
                    head_coverage=rule.support / int(sizes[rule.head]),
                    confidence=rule.support / rule.cases,
                    pca_confidence=rule.support / rule.pca_cases,
                )
            )  # fmt: skip
    return listed
