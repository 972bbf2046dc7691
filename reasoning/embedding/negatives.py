"""Triples taken to be false. One pool of entities serves a whole batch, as one matrix product."""

from typing import NamedTuple

import numpy as np

from reasoning.embedding.facts import FactIndex, backwards, find


class Negatives(NamedTuple):
    entity: np.ndarray  # [queries] which each query's negatives start from
    pool: np.ndarray  # [samples]
    is_false: np.ndarray  # [queries, samples] whether this pair counts


def sample_negatives(
    assumption: str,
    entity: np.ndarray,
    relation: np.ndarray,
    count: int,
    facts: FactIndex,
    rng: np.random.Generator,
) -> Negatives:
    """No known fact counts as false. Beyond that, what does:

    closed: any triple, so both ends are drawn.
    local: any other answer to a query that has some.
    typed: of those, only an entity that is this relation's answer elsewhere.
    """
    if assumption == "typed":
        pool = facts.slots.draw(np.resize(relation, count), rng)
        is_false = facts.slots.fits(relation, pool)
    else:
        pool = rng.choice(facts.num_entities, min(count, facts.num_entities), replace=False)
        is_false = np.ones((len(entity), len(pool)), dtype=bool)
    if assumption == "closed":
        entity = rng.integers(facts.num_entities, size=len(entity))
    is_false[_known_pairs(entity, relation, pool, facts)] = False
    return Negatives(entity, pool, is_false)


def _known_pairs(
    entity: np.ndarray, relation: np.ndarray, pool: np.ndarray, facts: FactIndex
) -> tuple[np.ndarray, np.ndarray]:
    """Looked up from the pool's side: a query can have millions of answers."""
    column, about = facts.about(pool)
    asked, edge, _ = backwards(about, facts.num_relations).T
    keys, wanted = edge * facts.num_entities + asked, relation * facts.num_entities + entity
    order = keys.argsort()
    row, places = find(keys[order], wanted)
    return row, column[order[places]]
