import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from reasoning.graph import Graph
from reasoning.training.loop import LoopConfig, train
from reasoning.walk.config import WalkerConfig
from reasoning.walk.environment import Move, batch_arenas, build_arena
from reasoning.walk.estimators import exact_loss, expected_reward, sampled_loss
from reasoning.walk.paths import action_log_probs, sum_walks
from reasoning.walk.policy import Policy
from reasoning.walk.query import Queries
from reasoning.walk.readout import FIRST_LABEL, YES, outcomes_by_kind, weigh_evidence
from reasoning.walk.readout import _count_chances as count_chances
from reasoning.walk.search import BestWalks

FAMILY = [
    ("ann", "likes", "bob"),
    ("bob", "likes", "cy"),
    ("cy", "likes", "ann"),
    ("ann", "fears", "cy"),
]
WORDS = ["", "ann", "bob", "cy", "likes", "fears"]
small_graphs = st.lists(
    st.tuples(*(st.sampled_from(texts) for texts in ("abc", "rs", "abc"))), min_size=1, max_size=3
)


def every_walk(arena, steps):
    source, target = arena.actions[:2]
    for walk in itertools.product(range(len(source)), repeat=steps):
        stops = [arena.hub, *target[list(walk)]]
        if all(source[action] == stop for action, stop in zip(walk, stops, strict=False)):
            yield walk


def setting(asked, graph=FAMILY):
    """Arenas and queries for (head, relation) questions, with one-hot words."""
    arena = build_arena(Graph.from_triples(graph))
    rows = torch.tensor([WORDS.index(label) for label in arena.labels]).expand(len(asked), -1)
    words = torch.tensor([[WORDS.index(word) for word in pair] for pair in asked])
    vectors = torch.eye(len(WORDS))
    matches = (words[:, :, None, None] == rows[:, None, None]).float()
    queries = Queries(vectors[words], torch.ones_like(words).bool(), vectors, rows, matches)
    return arena, batch_arenas([arena] * len(asked)), queries


def small_policy():
    torch.manual_seed(0)
    config = WalkerConfig(steps=2, width=16, reader_layers=1, gat_width=8, gat_layers=1)
    return Policy(config, text_width=len(WORDS), node_features=0, match_features=1)


def test_the_arena_adds_hub_inverse_edges_and_self_loops():
    arena = build_arena(Graph.from_triples([("a", "r", "b")]), is_entity=np.array([True, False]))
    actions = {(s, t, arena.labels[label], Move(move)) for s, t, label, move in arena.actions.T}
    assert actions == {
        (0, 1, "r", Move.FORWARD),
        (1, 0, "r", Move.BACKWARD),
        (2, 0, "", Move.ENTER),
        (0, 0, "", Move.STAY),
        (2, 2, "", Move.WAIT),
    }


@given(small_graphs, st.integers(0, 99))
def test_sums_policy_and_search_agree_with_brute_force(rows, seed):
    arena, steps = build_arena(Graph.from_triples(rows)), 3
    arenas = batch_arenas([arena])
    scores = torch.randn(
        steps, len(arena.confidence), 1, generator=torch.Generator().manual_seed(seed)
    )
    walks = torch.tensor(list(every_walk(arena, steps)))
    weights = scores[torch.arange(steps), walks, 0].sum(dim=1)

    torch.testing.assert_close(sum_walks(arenas, scores).totals[0, 0, -1], weights.logsumexp(0))
    drawn = action_log_probs(arenas, scores)[torch.arange(steps), walks, 0].sum(dim=1)
    torch.testing.assert_close(drawn, weights.log_softmax(0), atol=1e-4, rtol=0)
    best = BestWalks(arena, scores[..., 0].numpy()).finishing_with(np.ones(scores.shape[1], bool))
    assert best == walks[weights.argmax()].tolist()


def test_counts_are_those_of_independent_events():
    arenas = batch_arenas([build_arena(Graph.from_triples([("a", "r", "b")]))])
    counts = count_chances(arenas, torch.tensor([0.5, 0.2, 0.0]))
    assert counts[0, :4].tolist() == pytest.approx([0.4, 0.5, 0.1, 0])


def test_every_kind_gives_a_distribution():
    arena, arenas, queries = setting([("ann", "likes"), ("cy", "fears")])
    scores = small_policy()(arenas, queries)
    flow = sum_walks(arenas, scores.actions)
    evidence = weigh_evidence(arenas, flow, scores.criteria)
    totals = outcomes_by_kind(arenas, flow, evidence, len(arena.labels)).sum(dim=-1)
    torch.testing.assert_close(totals, torch.ones_like(totals))


def test_a_walk_that_waits_at_the_hub_is_not_filtered_there():
    torch.manual_seed(0)
    plan = small_policy().planner(torch.randn(200, 4, 16))
    assert plan.filters.chosen[plan.since_entry >= 0].any()
    assert not plan.filters.chosen[plan.since_entry < 0].any()


def test_the_gat_sees_edge_labels_and_the_query():
    policy = small_policy().eval()

    def context(asked, graph):
        _, arenas, queries = setting([asked], graph)
        return policy.gat(
            arenas, queries, policy.reader(queries), policy.label(queries.label_vectors)
        )

    usual = context(("ann", "likes"), FAMILY)
    relabelled = [("ann", "fears", "bob"), *FAMILY[1:]]
    assert not torch.allclose(usual, context(("ann", "likes"), relabelled), atol=1e-4)
    assert not torch.allclose(usual, context(("bob", "likes"), FAMILY), atol=1e-4)


def test_the_sampled_gradient_estimates_the_exact_one():
    arena, arenas, queries = setting([("ann", "likes")] * 50)
    rewards = torch.zeros(50, FIRST_LABEL + len(arena.labels))
    rewards[:, FIRST_LABEL + arena.labels.index("bob")] = 1
    rewards[:, YES] = 0.2
    policy = small_policy().eval()  # one plan for both
    policy.planner.gates.weight.data.zero_()  # the plain one: two moves, with no filter

    def gradient(loss):
        scores = policy(arenas, queries)
        value = loss(arenas, scores, sum_walks(arenas, scores.actions), rewards).mean()
        return torch.cat(
            [
                part.flatten()
                for part in torch.autograd.grad(
                    value, [*policy.parameters()], materialize_grads=True
                )
            ]
        )

    exact = -gradient(expected_reward)
    sampled = gradient(lambda *parts: sampled_loss(*parts, rollouts=4000, entropy_bonus=0))
    assert (sampled - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize(
    "loss",
    [exact_loss, lambda *parts: sampled_loss(*parts, rollouts=64, entropy_bonus=0.15)],
    ids=["exact", "sampled"],
)
def test_reward_alone_teaches_a_knowledge_graph_walk(loss):
    arena, arenas, queries = setting([row[:2] for row in FAMILY] * 8)
    rewards = torch.zeros(8 * len(FAMILY), FIRST_LABEL + len(arena.labels))
    for row, (_, _, tail) in zip(rewards, FAMILY * 8, strict=True):
        row[FIRST_LABEL + arena.labels.index(tail)] = 1
    policy = small_policy()

    def parts():
        scores = policy(arenas, queries)
        return arenas, scores, sum_walks(arenas, scores.actions), rewards

    assert expected_reward(*parts()).max() < 0.2
    train(policy, lambda _: loss(*parts()).mean(), LoopConfig(250, 5e-3), title="test")
    assert expected_reward(*parts()).min() > 0.9
