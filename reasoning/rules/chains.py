"""Where chains of relations lead, by one sparse product for each length.

A path visits no entity twice. So one of two hops or more never uses the fact between its ends, and
training triples can be predicted from the graph that holds them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from reasoning.embedding.facts import is_in
from reasoning.rules.links import Index, Links

CERTAIN = 1 << 40  # chances are whole numbers, so that paths which are taken back cancel exactly


class Reach(NamedTuple):
    """A row for each start and chain."""

    owner: Index  # [rows] the start's number
    chain: Index  # [rows] its code
    ends: csr_array  # [rows, entities] a random walk's chance of each, out of CERTAIN


# From starts' numbers and chains' codes, to whether each is wanted, and whether a longer one is.
Wanted = Callable[[Index, Index], tuple[np.ndarray, np.ndarray]]


def longer(chain: Index, relation: Index, ways: int) -> Index:
    """A chain's code has a digit for each relation. The empty chain is 0."""
    return chain * (ways + 1) + relation + 1


def relations_in(chain: int, ways: int) -> list[int]:
    rest, digit = divmod(chain, ways + 1)
    return [*relations_in(rest, ways), digit - 1] if chain else []


class Spreader:
    def __init__(self, links: Links) -> None:
        self.links = links
        itself = sparse.eye_array(links.num_entities, dtype=np.int64, format="csr")
        self._step = sparse.vstack([links.answers, itself], "csr")

    def spread(self, starts: Index, hops: int, wanted: Wanted) -> Iterator[Reach]:
        """For each length in turn."""
        links, trails = self.links, starts[:, None]
        owner = row = np.arange(len(starts))
        chain, chance = np.zeros_like(starts), np.full(len(starts), CERTAIN)
        for hop in range(1, hops + 1):
            trail, slot = links.slots_of(trails[:, -1])
            keys, row = _numbered(row[trail] * links.ways + links.relation[slot])
            parent, relation = np.divmod(keys, links.ways)
            owner, chain = owner[parent], longer(chain[parent], relation, links.ways)
            is_wanted, goes_on = wanted(owner, chain)
            chance = -(-chance[trail] // links.size[slot])

            used = np.flatnonzero(is_wanted[row])
            rows = (is_wanted.cumsum() - 1)[row[used]]
            ends = self._ends(rows, slot[used], chance[used], trails[trail[used], :-1])
            yield Reach(owner[is_wanted], chain[is_wanted], ends)
            if hop < hops:
                used = np.flatnonzero(goes_on[row])
                which, trails = _step_on(links, trails[trail[used]], slot[used])
                row, chance = row[used[which]], chance[used[which]]

    def _ends(self, row: Index, slot: Index, chance: np.ndarray, visited: Index) -> csr_array:
        parts = [(row, slot, chance)]
        for entity in visited.T:
            is_return = self.links.holds(slot, entity)
            column = len(self.links.size) + entity[is_return]
            parts.append((row[is_return], column, -chance[is_return]))
        row, column, chance = map(np.concatenate, zip(*parts, strict=True))
        shape = row.max(initial=-1) + 1, self._step.shape[0]
        return csr_array((chance, (row, column)), shape) @ self._step


def paths_along(links: Links, start: int, relations: Sequence[int], end: int) -> Index:
    """[paths, hops + 1] the entities of every such path."""
    trails = np.array([[start]])
    for hop, relation in enumerate(relations, 1):
        keys = trails[:, -1] * links.ways + relation
        is_open = is_in(links.keys, keys)
        trails, slot = trails[is_open], links.keys.searchsorted(keys[is_open])
        if hop < len(relations):
            trails = _step_on(links, trails, slot)[1]
    trails = trails[links.holds(slot, np.full(len(slot), end)) & (trails != end).all(axis=1)]
    return np.column_stack([trails, np.full(len(trails), end)])


def _step_on(links: Links, trails: Index, slot: Index) -> tuple[Index, Index]:
    """The trail that each longer one grew from, and the longer ones."""
    which, answer = links.answers_of(slot)
    before = trails[which]
    is_new = (before != answer[:, None]).all(axis=1)
    return which[is_new], np.column_stack([before, answer])[is_new]


def _numbered(keys: Index) -> tuple[Index, Index]:
    """The distinct keys, and each key's place among them; without sorting if they lie close."""
    if keys.max(initial=0) > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.zeros(keys.max(initial=0) + 1, dtype=bool)
    is_used[keys] = True
    distinct, places = np.flatnonzero(is_used), np.empty(len(is_used), dtype=np.int64)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]
