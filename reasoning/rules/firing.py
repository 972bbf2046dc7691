"""Which rules apply to a query, and which answers each gives."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from reasoning.embedding.facts import find, is_in
from reasoning.explainer import walked
from reasoning.rules.chains import CERTAIN, Spreader, paths_along, relations_in
from reasoning.rules.links import ANY, Index, Links
from reasoning.rules.table import Rules


class Firings(NamedTuple):
    """A row for each query and each rule that applies to it."""

    query: Index
    rule: Index
    answers: csr_array  # [rows, entities] how strongly each is given

    def total(self, weights: np.ndarray, queries: int) -> np.ndarray:
        """[queries, entities] with a weight for each row."""
        rows = np.arange(len(self.query))
        summing = csr_array((weights.astype(np.float32), (self.query, rows)), (queries, len(rows)))
        return (summing @ self.answers).toarray()

    def best_for(
        self, answers: Index, weights: np.ndarray, count: int
    ) -> list[list[tuple[int, float]]]:
        """For each answer to a lone query, the rules that do most for it, and how much."""
        given, best = self.answers[:, answers].tocsc(), []
        for start, end in zip(given.indptr, given.indptr[1:], strict=False):
            rows = given.indices[start:end]
            amounts = weights[rows] * given.data[start:end]
            order = np.argsort(-amounts, kind="stable")[:count]
            best.append(
                list(zip(self.rule[rows[order]].tolist(), amounts[order].tolist(), strict=True))
            )
        return best


def stacked(parts: list[Firings]) -> Firings:
    query, rule, answers = zip(*parts, strict=True)
    return Firings(np.concatenate(query), np.concatenate(rule), sparse.vstack(answers, "csr"))


class ChainIndex:
    """Chains that each predict a head relation."""

    def __init__(self, links: Links, head: Index, chain: Index) -> None:
        self._links, self._spreader, self._chain = links, Spreader(links), chain
        self._order = (keys := chain * links.ways + head).argsort()
        self._keys, self._hops, prefixes = keys[self._order], 0, list[Index]()
        while chain.any() or not prefixes:
            chain, self._hops = chain // (links.ways + 1), self._hops + 1
            prefixes.append(chain * links.ways + head)
        self._prefixes = np.unique(np.concatenate(prefixes))

    def fire(self, entity: Index, relation: Index, power: float = 0) -> Firings:
        """An answer's strength is that power of a random walk's chance of reaching it."""

        def key(owner: Index, chain: Index) -> Index:
            return chain * self._links.ways + relation[owner]

        def wanted(owner: Index, chain: Index) -> tuple[np.ndarray, np.ndarray]:
            keys = key(owner, chain)
            return is_in(self._keys, keys), is_in(self._prefixes, keys)

        parts = []
        for owner, chain, ends in self._spreader.spread(entity, self._hops, wanted):
            strength = (ends.data.astype(np.float32) / CERTAIN) ** power
            rule = self._order[self._keys.searchsorted(key(owner, chain))]
            answers = csr_array((strength, ends.indices, ends.indptr), ends.shape)
            parts.append(Firings(owner, rule, answers))
        return stacked(parts)

    def path(self, rule: int, entity: int, answer: int) -> np.ndarray:
        """The facts of one path by which the chain gives the answer."""
        relations = relations_in(int(self._chain[rule]), self._links.ways)
        return walked(paths_along(self._links, entity, relations, answer)[0], relations)


class ConstantIndex:
    """A rule with constants gives its tail for an X, or its every X for that tail."""

    def __init__(self, links: Links, rules: Rules) -> None:
        self._links, self._rules = links, rules
        head = rules.head.astype(np.int64)
        self._by_body = _SortedKeys(self._body_key(head, rules.body, rules.value))
        self._by_head = _SortedKeys(head * links.num_entities + rules.tail)
        self._members = links.atoms[0].astype(np.float32)

    def give_tails(self, entity: Index, relation: Index) -> Firings:
        links = self._links
        owner, slot = links.slots_of(entity)
        blanks = owner, links.relation[slot], np.full(len(slot), ANY)
        owner, body, value = map(np.concatenate, zip(links.facts_of(entity), blanks, strict=True))
        which, rule = self._by_body.find(self._body_key(relation[owner], body, value))
        ones = np.ones(len(rule), np.float32), self._rules.tail[rule], np.arange(len(rule) + 1)
        return Firings(owner[which], rule, csr_array(ones, (len(rule), links.num_entities)))

    def give_heads(self, entity: Index, relation: Index) -> Firings:
        links, rules = self._links, self._rules
        query, rule = self._by_head.find(links.inverse(relation) * links.num_entities + entity)
        atom = links.atom(rules.body[rule], rules.value[rule].astype(np.int64))
        return Firings(query, rule, self._members[atom])

    def fact(self, rule: int, entity: int) -> np.ndarray:
        """[1, 3] by which the rule's body is true of the entity."""
        body, value = self._rules.body[rule], self._rules.value[rule]
        if value == ANY:
            _, relation, answer = self._links.facts_of(np.array([entity]))
            value = answer[relation == body][0]
        return walked(np.array([entity, value]), [body])

    def _body_key(self, head: Index, body: Index, value: Index) -> Index:
        return (head * self._links.ways + body) * (self._links.num_entities + 1) + value + 1


class _SortedKeys:
    def __init__(self, keys: Index) -> None:
        self._order = keys.argsort()
        self._keys = keys[self._order]

    def find(self, wanted: Index) -> tuple[Index, Index]:
        which, places = find(self._keys, wanted)
        return which, self._order[places]
