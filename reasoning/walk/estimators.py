"""Policy gradients for an end-of-episode reward, exact and sampled, and the warm start.

An episode is: choose a kind, walk, abstain unless the premise was found, and read the outcome.
`rewards` is [graphs, outcomes]. Every function gives one loss for each graph.
"""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import IMPOSSIBLE, Flow, action_log_probs, sum_walks
from reasoning.walk.policy import Scores
from reasoning.walk.readout import (
    ABSTAIN,
    FIRST_LABEL,
    Kind,
    labels_read,
    outcomes_by_kind,
    weigh_evidence,
)

ANY_NODE = -1
_HOPELESS = 1e-4  # caps the pull of a wrongly labelled example


def expected_reward(arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor) -> Tensor:
    evidence = weigh_evidence(arenas, flow, scores.criteria)
    chances = outcomes_by_kind(arenas, flow, evidence, rewards.shape[1] - FIRST_LABEL)
    answering = torch.einsum("bk,bko,bo->b", scores.criteria.kind.exp(), chances, rewards)
    return evidence.found * answering + (1 - evidence.found) * rewards[:, ABSTAIN]


def exact_loss(arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor) -> Tensor:
    """Minus the log of the expected reward: the policy gradient, scaled up on hard queries."""
    return -(expected_reward(arenas, scores, flow, rewards) + _HOPELESS).log()


def sampled_loss(
    arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor, rollouts: int, entropy_bonus: float
) -> Tensor:
    """REINFORCE. Each rollout's baseline is the mean reward of the query's other rollouts."""
    num_labels = rewards.shape[1] - FIRST_LABEL
    evidence = weigh_evidence(arenas, flow, scores.criteria)
    graph = torch.arange(arenas.num_graphs, device=rewards.device)[:, None]

    kind = scores.criteria.kind.exp().multinomial(rollouts, replacement=True)
    found = torch.rand(kind.shape, device=kind.device) < evidence.found[:, None]
    last_action, walk_log_prob = sample_walks(arenas, scores.actions[..., :1], rollouts)
    label = labels_read(arenas)[kind.clamp(max=Kind.EDGE), last_action] % num_labels
    verdicts = (
        outcomes_by_kind(arenas, flow, evidence, num_labels)[graph, kind, :FIRST_LABEL] + 1e-9
    )
    verdict = torch.distributions.Categorical(verdicts).sample()

    reads_label = kind <= Kind.EDGE
    outcome = torch.where(reads_label, FIRST_LABEL + label, verdict).where(found, ABSTAIN)
    verdict_log_prob = verdicts.gather(2, verdict[..., None])[..., 0].log()
    log_prob = torch.where(found, evidence.found[:, None], 1 - evidence.found[:, None]).log()
    log_prob = log_prob + found * (
        scores.criteria.kind[graph, kind]
        + torch.where(reads_label, walk_log_prob, verdict_log_prob)
    )

    reward = rewards[graph, outcome]
    baseline = (reward.sum(dim=1, keepdim=True) - reward) / (rollouts - 1)
    surprise = -log_prob.detach()
    advantage = reward - baseline + entropy_bonus * (surprise - surprise.mean(dim=1, keepdim=True))
    return -(advantage * log_prob).mean(dim=1)


def sample_walks(arenas: Arenas, scores: Tensor, rollouts: int) -> tuple[Tensor, Tensor]:
    """Roll out one walk's policy. Gives [graphs, rollouts] last actions and log-chances."""
    position = arenas.hub[:, None].expand(-1, rollouts)
    numbers = torch.arange(len(arenas.source), device=scores.device)[:, None]
    log_prob = scores.new_zeros(position.shape)
    for log_probs in action_log_probs(arenas, scores):
        # Gumbel-max draws from each rollout's own set of actions at once.
        noise = -log_probs.new_empty(len(numbers), rollouts).exponential_().clamp(min=1e-20).log()
        is_open = arenas.source[:, None] == position[arenas.action_graph]
        draws = (log_probs.detach() + noise).where(is_open, -torch.inf)
        best = scatter(draws, arenas.action_graph, reduce="max")[arenas.action_graph]
        action = scatter(numbers * (draws == best), arenas.action_graph, reduce="max")
        log_prob = log_prob + log_probs[action, 0]
        position = arenas.target[action]
    return action, log_prob


def imitation_loss(
    arenas: Arenas, scores: Scores, flow: Flow, kinds: Tensor, nodes: Tensor
) -> Tensor:
    """Minus the log-chance of known kinds and walks, to warm-start with.

    `kinds` is [graphs], negative where unknown. `nodes` is [graphs, walks, steps]: the node of the
    batch that each step reaches, or ANY_NODE.
    """
    wanted = nodes.permute(2, 0, 1)[:, arenas.action_graph]
    strays = (wanted != ANY_NODE) & (wanted != arenas.target[:, None])
    on_track = sum_walks(arenas, scores.actions + IMPOSSIBLE * strays).totals[..., -1]
    walks = (flow.totals[..., -1] - on_track) * (on_track > IMPOSSIBLE / 2)
    kind = scores.criteria.kind.gather(1, kinds.clamp(min=0)[:, None])[:, 0]
    return walks.sum(dim=1) - kind * (kinds >= 0)
