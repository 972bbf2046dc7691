"""A graph as sparse matrices. A slot is an entity with one of its relations."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from reasoning.embedding.facts import FactIndex, is_in, spans

ANY = -1  # in place of an entity

Index = np.ndarray


class Links:
    """Every fact both ways. Those that join an entity to itself are left out."""

    def __init__(self, facts: FactIndex) -> None:
        self.num_entities, self.num_relations = facts.num_entities, facts.num_relations
        self.ways = 2 * facts.num_relations
        triples = facts.distinct()
        entity, relation, self.answer = triples[triples[:, 0] != triples[:, 2]].T
        self.keys, first, self.size = np.unique(
            entity * self.ways + relation, return_index=True, return_counts=True
        )
        self.entity, self.relation = np.divmod(self.keys, self.ways)  # [slots]
        self.answers = csr_array(  # [slots, entities]
            (np.ones(len(entity), np.int64), self.answer, np.append(first, len(entity))),
            (len(first), self.num_entities),
        )
        self._first_slot = self.entity.searchsorted(np.arange(self.num_entities + 1))
        self._pairs = np.arange(len(first)).repeat(self.size) * self.num_entities + self.answer

    def slots_of(self, entity: Index) -> tuple[Index, Index]:
        """Each entity's number once for each of its slots, and those slots."""
        return spans(self._first_slot[entity], self._first_slot[entity + 1])

    def answers_of(self, slot: Index) -> tuple[Index, Index]:
        """Likewise each slot's number, and its answers."""
        owner, places = spans(self.answers.indptr[slot], self.answers.indptr[slot + 1])
        return owner, self.answer[places]

    def facts_of(self, entity: Index) -> tuple[Index, Index, Index]:
        """Likewise each entity's number, and its relations and answers."""
        owner, slot = self.slots_of(entity)
        which, answer = self.answers_of(slot)
        return owner[which], self.relation[slot[which]], answer

    def holds(self, slot: Index, answer: Index) -> np.ndarray:
        return is_in(self._pairs, slot * self.num_entities + answer)

    def inverse(self, relation: Index) -> Index:
        return (relation + self.num_relations) % self.ways

    def times_answered(self, relation: Index) -> np.ndarray:
        """[relations, entities] how often each entity is an answer."""
        return self.degrees[:, self.inverse(relation)].T.toarray().astype(np.float32)

    @cached_property
    def degrees(self) -> csr_array:
        """[entities, ways] how many answers each query has."""
        shape = self.num_entities, self.ways
        return csr_array((self.size, self.relation, self._first_slot), shape)

    @cached_property
    def atoms(self) -> tuple[csr_array, Index, Index]:
        """[slots + ways, entities] each X with relation(X, value); the relations; the values."""
        return (
            sparse.vstack([self.answers, self.degrees.sign().T], "csr"),
            np.append(self.inverse(self.relation), np.arange(self.ways)),
            np.append(self.entity, np.full(self.ways, ANY)),
        )

    def atom(self, relation: Index, value: Index) -> Index:
        slot = self.keys.searchsorted(value * self.ways + self.inverse(relation))
        return np.where(value == ANY, len(self.keys) + relation, slot)

    @cached_property
    def neighbours(self) -> csr_array:
        """[entities, entities] how many facts join each pair."""
        places = self.entity.repeat(self.size), self.answer
        return csr_array((self.answers.data.astype(np.float32), places), (self.num_entities,) * 2)

    def walks_from(self, hops: int) -> np.ndarray:
        """[entities] how many walks of just so many hops start at each."""
        counts = np.ones(self.num_entities)
        for _ in range(hops):
            counts = self.neighbours @ counts
        return counts
