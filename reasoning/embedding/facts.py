"""Triples as queries with answers. Relation r + R is relation r read backwards."""

from functools import cached_property

import numpy as np

UNSEEN = -1  # the id of a name that training never met


def is_seen(triples: np.ndarray) -> np.ndarray:
    return (triples[:, :3] != UNSEEN).all(axis=1)


def backwards(triples: np.ndarray, num_relations: int) -> np.ndarray:
    inverse = (triples[:, 1] + num_relations) % (2 * num_relations)
    return np.column_stack([triples[:, 2], inverse, triples[:, 0]])


def forwards(triples: np.ndarray, num_relations: int) -> np.ndarray:
    """Each as the graph would hold it."""
    return np.where(triples[:, 1:2] >= num_relations, backwards(triples, num_relations), triples)


def both_ways(triples: np.ndarray, num_relations: int) -> np.ndarray:
    return np.concatenate([triples, backwards(triples, num_relations)])


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every place in every range: the range's number, and the place."""
    sizes = ends - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (ends - sizes.cumsum())[owner]


def find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every match in the sorted keys: which of the wanted it is, and its place."""
    return spans(keys.searchsorted(wanted), keys.searchsorted(wanted, "right"))


def is_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each is among the sorted keys."""
    if not len(keys):
        return np.zeros(len(wanted), dtype=bool)
    return keys.take(keys.searchsorted(wanted), mode="clip") == wanted


class FactIndex:
    """Each triple both ways, as one sorted number, so that a query's answers lie together."""

    def __init__(self, triples: np.ndarray, num_entities: int, num_relations: int) -> None:
        self.num_entities, self.num_relations = num_entities, num_relations
        triples = triples[is_seen(triples)]
        self._codes = np.concatenate(
            [self._code(*triples.T), self._code(*backwards(triples, num_relations).T)]
        )
        self._codes.sort()

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, places: np.ndarray | slice) -> np.ndarray:
        """[n, 3] entity, relation and answer."""
        query, answer = np.divmod(self._codes[places], self.num_entities)
        return np.column_stack([*np.divmod(query, 2 * self.num_relations), answer])

    def distinct(self) -> np.ndarray:
        """[n, 3] every fact once, in order."""
        return self[np.flatnonzero(np.diff(self._codes, prepend=-1))]

    def contains(self, triples: np.ndarray) -> np.ndarray:
        return is_in(self._codes, self._code(*triples[:, :3].T)) & is_seen(triples)

    def answers(self, entity: np.ndarray, relation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each query's number once for each of its distinct answers, and those answers."""
        query, places = self._between(entity, relation, relation + 1)
        return query, self._codes[places] % self.num_entities

    def count(self, entity: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """How many triples answer each query."""
        return self._start(entity, relation + 1) - self._start(entity, relation)

    def about(self, entity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Likewise each entity's number, and its [n, 3] facts."""
        owner, places = self._between(entity, 0, 2 * self.num_relations)
        return owner, self[places]

    @cached_property
    def query_starts(self) -> np.ndarray:
        """The place of each distinct query's first answer."""
        return np.flatnonzero(np.diff(self._codes // self.num_entities, prepend=-1))

    @cached_property
    def slots(self) -> "Slots":
        return Slots(self)

    def _between(
        self, entity: np.ndarray, first: np.ndarray | int, last: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        owner, places = spans(self._start(entity, first), self._start(entity, last))
        is_new = (places == 0) | (self._codes[places] != self._codes[places - 1])
        return owner[is_new], places[is_new]

    def _start(self, entity: np.ndarray, relation: np.ndarray | int) -> np.ndarray:
        """The place where each query's answers begin, or would."""
        return self._codes.searchsorted(self._code(entity, relation, 0))

    def _code(
        self, entity: np.ndarray, relation: np.ndarray | int, answer: np.ndarray | int
    ) -> np.ndarray:
        return (entity * 2 * self.num_relations + relation) * self.num_entities + answer


class Slots:
    """The entities that occur as each relation's answers: what is of the right type for it."""

    def __init__(self, facts: FactIndex) -> None:
        from scipy.sparse import csr_array

        _, relation, answer = backwards(facts[facts.query_starts], facts.num_relations).T
        shape = 2 * facts.num_relations, facts.num_entities
        self._table = csr_array((np.ones(len(answer), dtype=bool), (relation, answer)), shape)
        self._by_entity = self._table.T.tocsr()

    def draw(self, relation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        starts = self._table.indptr
        # A relation with no facts gets the entity that is stored next.
        places = rng.integers(
            starts[relation], np.maximum(starts[relation + 1], starts[relation] + 1)
        )
        return self._table.indices[places % self._table.nnz].astype(np.int64)

    def fits(self, relation: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """[relations, entities]"""
        return self._by_entity[entity].toarray().T[relation]
