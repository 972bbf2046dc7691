import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reasoning.graph import Graph
from reasoning.walk.environment import batch_arenas, build_arena
from reasoning.walk.estimators import reinforce_loss
from reasoning.walk.rollouts import REST, Exits, Walkers, beam, sample, walk

GRAPH = Graph.from_triples([("a", "r", "b"), ("b", "r", "c"), ("a", "s", "c")])
ARENA = build_arena(GRAPH, np.array([True, True, False]), reversible=np.array([True, False, False]))


class Table(NamedTuple):
    """A policy whose logits depend on the last action, which it has to remember."""

    logits_after: torch.Tensor

    def logits(self, walkers, options):
        return self.logits_after[walkers.memory[options.walker, 0].long(), options.action]

    def remember(self, walkers):
        return walkers.actions[:, -1:].float()


def roll_out(policy, choose, queries, steps=3):
    arenas, query = batch_arenas([ARENA]), torch.tensor(queries)
    walkers = Walkers.start(query, arenas.hub.expand(len(query)), torch.zeros(len(query), 1))
    return walk(walkers, Exits.of(arenas), policy, choose, steps)


def brute_force(policy, steps=3):
    """Every walk's chance."""
    source, target = ARENA.actions[:2].tolist()
    chances = {}
    for actions in itertools.product([*range(len(source)), REST], repeat=steps):
        node, last, chance = ARENA.hub, 0, 1.0
        for action in actions:
            exits = [a for a, start in enumerate(source) if start == node] + [REST] * (node == 2)
            shares = dict(
                zip(exits, policy.logits_after[last, exits].softmax(0).tolist(), strict=True)
            )
            chance *= shares.get(action, 0)
            node, last = node if action == REST else target[action], action
        if chance:
            chances[actions] = chance
    return chances


def random_policy(seed):
    size = len(ARENA.confidence) + 1
    return Table(torch.randn(size, size, generator=torch.Generator().manual_seed(seed)))


@given(st.integers(0, 999))
def test_a_wide_beam_ranks_every_walk_for_each_query(seed):
    chances = brute_force(policy := random_policy(seed))
    walkers = roll_out(policy, beam(1000), [0, 1])
    assert walkers.query.tolist() == [0] * len(chances) + [1] * len(chances)
    found = [chances[tuple(actions)] for actions in walkers.actions.tolist()]
    assert walkers.log_prob.exp().tolist() == pytest.approx(found, abs=1e-5)
    assert found == pytest.approx(2 * sorted(chances.values(), reverse=True), abs=1e-5)
    assert roll_out(policy, beam(2), [0, 1]).query.tolist() == [0, 0, 1, 1]


def test_samples_follow_the_policy():
    torch.manual_seed(0)
    chances = brute_force(policy := random_policy(0))
    drawn = Counter(map(tuple, roll_out(policy, sample, [0] * 20_000).actions.tolist()))
    assert drawn.keys() <= chances.keys()
    assert [drawn[actions] / 20_000 for actions in chances] == pytest.approx(
        list(chances.values()), abs=0.01
    )


def test_reinforce_uses_a_standardised_advantage_and_an_entropy_bonus():
    walkers = roll_out(Table(torch.zeros(99, 99)), sample, [0, 0], steps=1)
    assert walkers.entropy.tolist() == pytest.approx([np.log(3)] * 2)  # two entities, or wait
    walkers = walkers._replace(log_prob=torch.tensor([-1.0, -3.0]))
    loss = reinforce_loss(walkers, torch.tensor([1.0, 0.0]), entropy_bonus=0.5)
    assert float(loss) == pytest.approx(-(-1 + 3) / 2 - 0.5 * np.log(3), abs=1e-4)
