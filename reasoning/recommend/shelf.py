"""What a recommender learns from: baskets, and the facts that their items have."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from reasoning.embedding.facts import both_ways
from reasoning.graph import Graph
from reasoning.sparse import ones_at

LINK = -1  # the value of a trait that is a fact between two items


class Traits(NamedTuple):
    """What two or more items have in common: a relation to one value, or to each other."""

    holders: csr_array  # [items, traits]
    relation: np.ndarray  # [traits] from the item, so perhaps backwards
    value: np.ndarray
    links: np.ndarray  # [n, 3] the facts of the last n traits

    @property
    def sizes(self) -> np.ndarray:
        return self.holders.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Shelf:
    baskets: csr_array  # [baskets, items] of ones
    facts: Graph  # whose first nodes are the items

    @property
    def num_items(self) -> int:
        return self.baskets.shape[1]

    @cached_property
    def popularity(self) -> np.ndarray:
        return self.baskets.sum(axis=0)

    @cached_property
    def is_new(self) -> np.ndarray:
        """[items] whether nobody has had the chance to choose it. A part keeps its whole's."""
        return self.popularity == 0

    @cached_property
    def own_facts(self) -> np.ndarray:
        """[n, 3] each fact, from each of its ends that is an item."""
        triples = both_ways(self.facts.id_triples(), len(self.facts.edge_vocabulary))
        return triples[triples[:, 0] < self.num_items]

    @cached_property
    def traits(self) -> Traits:
        (item, relation, value), entities = self.own_facts.T, self.facts.num_nodes
        keys, trait, sizes = np.unique(
            relation * entities + value, return_inverse=True, return_counts=True
        )
        is_shared, links = sizes > 1, self.facts.id_triples()
        links = links[(links[:, ::2] < self.num_items).all(axis=1) & (links[:, 0] != links[:, 2])]
        shared, has = is_shared.sum(), is_shared[trait]
        rows = np.concatenate([item[has], links[:, 0], links[:, 2]])
        columns = np.append(
            (is_shared.cumsum() - 1)[trait[has]], np.tile(shared + np.arange(len(links)), 2)
        )
        relation, value = np.divmod(keys[is_shared], entities)
        return Traits(
            ones_at(rows, columns, (self.num_items, shared + len(links))),
            np.append(relation, links[:, 1]),
            np.append(value, np.full(len(links), LINK)),
            links,
        )

    def part(self, baskets: np.ndarray, is_kept: np.ndarray) -> "Shelf":
        """These baskets, with only the items of the mask in them."""
        rows, is_new = (self.baskets[baskets] * is_kept).tocsr(), self.is_new | ~is_kept
        rows.eliminate_zeros()
        smaller = replace(self, baskets=rows)
        vars(smaller).update(own_facts=self.own_facts, traits=self.traits, is_new=is_new)
        return smaller
