"""Horn rules with exact counts (Galárraga et al. 2013), mined by sparse matrix products.

Each rule is kept for both directions of its head, since its PCA confidence depends on that.
"""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from reasoning.embedding.facts import find
from reasoning.errors import InputError
from reasoning.rules.chains import Reach, Spreader
from reasoning.rules.config import MiningConfig, RuleConfig
from reasoning.rules.links import ANY, Index, Links
from reasoning.rules.table import Rules
from reasoning.walk.config import MAX_HOPS

log = logging.getLogger(__name__)
MOST_WALKS = 2e9
_USUAL_WALKS = 1e8  # within which a third or fourth hop is taken by default
_WALKS_AT_ONCE = 2e6
_RULES_FOR_EACH_FACT = 6  # of each kind, at most
_LEAST_RULES = 10_000


def usual_hops(links: Links) -> int:
    """As many as are quick, but two where those already reach most entities."""
    hops = 2
    while (
        hops < MAX_HOPS
        and links.walks_from(hops + 1).sum() <= _USUAL_WALKS
        and np.median(links.walks_from(hops)) < 10 * links.num_entities
    ):
        hops += 1
    return hops


def mine_closed(links: Links, config: MiningConfig) -> Rules:
    check_paths(links, config.hops)
    is_costly, spreader, base = (
        _costly_pairs(links, "closed rules"),
        Spreader(links),
        links.ways + 1,
    )

    def wanted(owner: Index, chain: Index) -> tuple[np.ndarray, np.ndarray]:
        before, last = chain // base % base - 1, chain % base - 1
        is_cheap = (before < 0) | ~is_costly(links.inverse(before), last)
        return is_cheap, is_cheap

    def count(starts: Index) -> list[tuple[Index, ...]]:
        return [
            _count(links, starts, reach) for reach in spreader.spread(starts, config.hops, wanted)
        ]

    counted = (part for parts in _in_parallel(count, _runs(links, config.hops)) for part in parts)
    start, chain, ends, hit_chain, hit_head, hits = _joined(counted)
    chains, row = np.unique(chain, return_inverse=True)
    sizes = csr_array((ends, (row, start)), (len(chains), links.num_entities))
    shape = len(chains), links.ways
    supports = csr_array((hits, (chains.searchsorted(hit_chain), hit_head)), shape).tocoo()
    row, head = supports.coords
    is_kept = (supports.data >= config.min_support) & (chains[row] != head + 1)
    used, row = np.unique(row[is_kept], return_inverse=True)
    sizes, head = sizes[used], head[is_kept].astype(np.int64)
    pca_cases = _cells(sizes @ links.degrees.sign(), row, head)
    blank = np.full(len(row), ANY)
    rules = Rules(
        head, chains[used[row]], supports.data[is_kept], sizes.sum(axis=1)[row], pca_cases,
        blank, blank,
    )  # fmt: skip
    return _best(rules, config, len(links.answer))


def mine_constants(links: Links, config: RuleConfig) -> Rules:
    atoms, relation, value = links.atoms
    cases, is_costly = np.diff(atoms.indptr), _costly_pairs(links, "rules with constants")
    is_usable = (cases >= config.min_support) & config.constants
    atoms, relation, value, cases = (part[is_usable] for part in (atoms, relation, value, cases))
    members, having = atoms.T.tocsr(), links.degrees.sign().T.tocsr()

    def rules_for(head: int) -> Rules:
        is_cheap = ~is_costly(np.full(len(relation), head), relation) | (value == ANY)
        bodies = members if is_cheap.all() else (members * is_cheap).tocsr()
        heads = np.flatnonzero((relation == head) & (value != ANY))
        supports = (atoms[heads] @ bodies).tocoo()
        tail, body = heads[supports.coords[0]], supports.coords[1]
        is_kept = (supports.data >= config.min_support) & (tail != body)
        tail, body = tail[is_kept], body[is_kept]
        pca_cases = (having[[head]] @ members).toarray()[0]
        rules = Rules(
            relation[tail], relation[body], supports.data[is_kept], cases[body], pca_cases[body],
            value[tail], value[body],
        )  # fmt: skip
        return _best(rules, config, int(cases[heads].sum()), _LEAST_RULES // 5)

    return Rules(*_joined(_in_parallel(rules_for, range(links.ways))))


def check_paths(links: Links, hops: int) -> None:
    is_too_long = (links.ways + 1) ** (hops + 1) > np.iinfo(np.int64).max
    if is_too_long or (hops > 2 and links.walks_from(hops).sum() > MOST_WALKS):
        raise InputError(
            f"this graph has too many paths of {hops} hops (the limit is {MOST_WALKS:,.0f}); "
            "lower hops"
        )


def _count(links: Links, starts: Index, reach: Reach) -> tuple[Index, ...]:
    """Each row's start, chain and number of ends; then each chain's support for each head."""
    owner, head, answer = links.facts_of(starts)
    order = (pairs := owner * links.num_entities + answer).argsort()
    is_answer = np.zeros(links.num_entities, dtype=bool)
    is_answer[answer] = True
    places, ends = np.flatnonzero(is_answer[reach.ends.indices]), np.diff(reach.ends.indptr)
    row = np.arange(len(ends), dtype=np.int32).repeat(ends)[places]
    hit, fact = find(
        pairs[order], reach.owner[row] * links.num_entities + reach.ends.indices[places]
    )
    keys, hits = np.unique(
        reach.chain[row[hit]] * links.ways + head[order[fact]], return_counts=True
    )
    return (
        starts[reach.owner],
        reach.chain,
        ends.astype(np.int64),
        *np.divmod(keys, links.ways),
        hits,
    )


def _costly_pairs(links: Links, kind: str) -> Callable[[Index, Index], np.ndarray]:
    """Whether two relations of one entity are left unjoined, to keep within MOST_WALKS."""
    walks = (links.degrees.T.astype(float) @ links.degrees).tocsr()
    ordered = np.sort(walks.data)
    least = ordered[ordered.cumsum() > MOST_WALKS].min(initial=np.inf)
    if least == np.inf:
        return lambda first, second: np.zeros(len(first), dtype=bool)
    left_out = (ordered >= least).sum()
    log.info("%s leave out %d pairs of relations that meet in vast hubs", kind, left_out)
    return lambda first, second: _cells(walks, first, second) >= least


def _runs(links: Links, hops: int) -> list[Index]:
    """The entities, in runs with about as many walks each."""
    walks = links.walks_from(hops)
    walks = walks * min(1, MOST_WALKS / max(walks.sum(), 1))
    run = walks.cumsum() // _WALKS_AT_ONCE
    return np.split(np.arange(links.num_entities), np.flatnonzero(np.diff(run)) + 1)


def _best(rules: Rules, config: MiningConfig, facts: int, least: int = _LEAST_RULES) -> Rules:
    rules = rules.take(rules.support >= config.min_confidence * rules.pca_cases)
    most = max(_RULES_FOR_EACH_FACT * facts, least)
    if len(rules.head) <= most:
        return rules
    return rules.take(np.argpartition(-rules.trust, most)[:most])


def _cells(matrix: csr_array, row: Index, column: Index) -> np.ndarray:
    matrix.sort_indices()
    return matrix[row, column] if len(row) else np.zeros(0, dtype=matrix.dtype)


def _joined(parts: Iterable[Iterable[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _in_parallel(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(work, items))
