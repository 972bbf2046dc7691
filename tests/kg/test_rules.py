from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning import kg
from reasoning.embedding.facts import FactIndex
from reasoning.rules import mining
from reasoning.rules.chains import longer
from reasoning.rules.config import RuleConfig
from reasoning.rules.firing import ChainIndex
from reasoning.rules.links import ANY, Links

ENTITIES, RELATIONS = 7, 2
graphs = st.lists(
    st.tuples(*(st.integers(0, n - 1) for n in (ENTITIES, RELATIONS, ENTITIES))),
    min_size=1,
    max_size=25,
)


def links_and_facts(triples):
    facts = {f for h, r, t in triples if h != t for f in ((h, r, t), (t, r + RELATIONS, h))}
    return Links(FactIndex(np.array(triples), ENTITIES, RELATIONS)), facts


def pairs_by_chain(facts, hops):
    paths, pairs = [((), (entity,)) for entity in range(ENTITIES)], defaultdict(set)
    for _ in range(hops):
        paths = [
            ((*chain, r), (*seen, t))
            for chain, seen in paths
            for h, r, t in facts
            if h == seen[-1] and t not in seen
        ]
        for chain, seen in paths:
            pairs[chain].add((seen[0], seen[-1]))
    return pairs


def mined(rules):
    listed = (rules.rule(row, 2 * RELATIONS) for row in range(len(rules.head)))
    return {
        (r.head, tuple(r.body), r.tail, r.value): (r.support, r.cases, r.pca_cases) for r in listed
    }


@given(graphs, st.integers(1, 4), st.integers(1, 2))
def test_closed_rules_have_the_counts_of_brute_force(triples, hops, least):
    links, facts = links_and_facts(triples)
    expected = {}
    for (chain, pairs), head in product(pairs_by_chain(facts, hops).items(), range(2 * RELATIONS)):
        support = sum((x, head, y) in facts for x, y in pairs)
        subjects = {h for h, r, _ in facts if r == head}
        if support >= least and chain != (head,):
            expected[head, chain, ANY, ANY] = (
                support,
                len(pairs),
                sum(x in subjects for x, _ in pairs),
            )
    assert mined(mining.mine_closed(links, RuleConfig(hops=hops, min_support=least))) == expected


@given(graphs, st.integers(1, 2))
def test_rules_with_constants_have_the_counts_of_brute_force(triples, least):
    links, facts = links_and_facts(triples)
    members = defaultdict(set)
    for h, r, t in facts:
        members[r, t].add(h)
        members[r, ANY].add(h)
    expected = {
        (head, (body,), tail, value): (len(xs & cases), len(cases), len(cases & members[head, ANY]))
        for ((head, tail), xs), ((body, value), cases) in product(members.items(), repeat=2)
        if tail != ANY and (head, tail) != (body, value) and len(xs & cases) >= least
    }
    assert mined(mining.mine_constants(links, RuleConfig(min_support=least))) == expected


@given(graphs, st.lists(st.integers(0, 2 * RELATIONS - 1), min_size=1, max_size=3))
def test_a_chain_fires_for_just_the_ends_of_its_paths(triples, chain):
    links, facts = links_and_facts(triples)
    code = 0
    for relation in chain:
        code = longer(code, relation, links.ways)
    index = ChainIndex(links, np.array([1]), np.array([code]))
    firings = index.fire(np.arange(ENTITIES), np.ones(ENTITIES, dtype=int))
    reached = set(zip(*firings.total(np.ones(len(firings.rule)), ENTITIES).nonzero(), strict=True))
    assert reached == pairs_by_chain(facts, len(chain))[tuple(chain)]
    for start, end in reached:
        path = index.path(0, start, end)
        assert set(map(tuple, path.tolist())) <= facts
        assert (path[0, 0], path[:, 1].tolist(), path[-1, 2]) == (start, chain, end)


def test_strengths_are_a_random_walks_chances():
    links, _ = links_and_facts([(0, 0, 1), (0, 0, 2), (1, 1, 3), (2, 1, 3), (2, 1, 4)])
    index = ChainIndex(links, np.array([0]), np.array([longer(longer(0, 0, 4), 1, 4)]))
    chances = index.fire(np.array([0]), np.array([0]), power=1).answers.toarray()
    assert chances.tolist() == [[0, 0, 0, 0.75, 0.25, 0, 0]]


def test_rules_read_as_written_by_hand():
    triples = [(p, "lives in", "Bonn") for p in "abcd"] + [("Bonn", "lies in", "Germany")]
    triples += [
        ("a", "citizen of", "Germany"),
        ("b", "citizen of", "Germany"),
        ("c", "citizen of", "France"),
    ]
    rules = {
        rule.pop("rule"): rule for rule in kg.mine_rules(triples, relation="citizen of", hops=2)
    }
    counts = {"support": 2, "head_coverage": 2 / 3, "confidence": 2 / 4, "pca_confidence": 2 / 3}
    assert rules["citizen of(X, Y) <= lives in(X, A), lies in(A, Y)"] == {
        "kind": "closed",
        **counts,
    }
    assert rules['citizen of(X, "Germany") <= lives in(X, "Bonn")'] == {
        "kind": "constants",
        **counts,
    }
    assert rules['citizen of(X, "Germany") <= lives in(X, A)']["support"] == 2


def test_vast_hubs_are_left_unjoined_and_other_counts_stay(towns, monkeypatch):
    triples = towns + [(f"person {n}", "is", "human") for n in range(180)]
    whole = kg.mine_rules(triples, top_k=10_000, hops=2, constants=False)
    monkeypatch.setattr(mining, "MOST_WALKS", 40_000)
    fewer = kg.mine_rules(triples, top_k=10_000, hops=2, constants=False)
    assert fewer and all(rule in whole for rule in fewer)
    with pytest.raises(kg.InputError, match="too many paths of 3 hops"):
        kg.mine_rules(triples, hops=3)
