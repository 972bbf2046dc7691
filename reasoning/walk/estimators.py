"""Policy gradients for an end-of-episode reward, exact and sampled.

An episode is: plan, choose a kind, walk, abstain unless the premise was found, read the outcome.
The plan is drawn once for each query, so both estimators train it by REINFORCE. `rewards` is
[graphs, outcomes], and each loss is [graphs].
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import IMPOSSIBLE, Flow, action_log_probs
from reasoning.walk.plan import log_chance_of
from reasoning.walk.policy import Scores
from reasoning.walk.readout import (
    ABSTAIN,
    FIRST_LABEL,
    NO,
    YES,
    Kind,
    labels_read,
    outcomes_by_kind,
    weigh_evidence,
)
from reasoning.walk.recurrent import Rollouts
from reasoning.walk.rollouts import Exits, Options, Walkers, reinforce_loss, sample, walk

_HOPELESS = 1e-4  # caps the pull of a wrongly labelled example


def expected_reward(arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor) -> Tensor:
    evidence = weigh_evidence(arenas, flow, scores.criteria)
    chances = outcomes_by_kind(arenas, flow, evidence, rewards.shape[1] - FIRST_LABEL)
    answering = torch.einsum("bk,bko,bo->b", scores.criteria.kind.exp(), chances, rewards)
    return evidence.found * answering + (1 - evidence.found) * rewards[:, ABSTAIN]


def exact_loss(arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor) -> Tensor:
    """Minus the log of the expected reward: the policy gradient, scaled up on hard queries."""
    reward = expected_reward(arenas, scores, flow, rewards)
    return -(reward + _HOPELESS).log() + _plan_loss(scores, reward)


def sampled_loss(
    arenas: Arenas, scores: Scores, flow: Flow, rewards: Tensor, rollouts: int, entropy_bonus: float
) -> Tensor:
    """REINFORCE. Each rollout's baseline is the mean reward of the query's other rollouts."""
    num_labels = rewards.shape[1] - FIRST_LABEL
    evidence = weigh_evidence(arenas, flow, scores.criteria)
    graph = torch.arange(arenas.num_graphs, device=rewards.device)[:, None]

    kind = scores.criteria.kind.exp().multinomial(rollouts, replacement=True)
    found = torch.rand(kind.shape, device=kind.device) < evidence.found[:, None]
    last_action, walk_log_prob = _sample_walks(arenas, scores.actions, rollouts)
    label = labels_read(arenas)[kind.clamp(max=Kind.EDGE), last_action] % num_labels
    verdicts = (
        outcomes_by_kind(arenas, flow, evidence, num_labels)[graph, kind, :FIRST_LABEL] + 1e-9
    )
    verdict = torch.distributions.Categorical(verdicts).sample()

    reads_label = kind <= Kind.EDGE
    outcome = torch.where(reads_label, FIRST_LABEL + label, verdict).where(found, ABSTAIN)
    verdict_log_prob = log_chance_of(verdicts.log(), verdict)
    log_prob = torch.where(found, evidence.found[:, None], 1 - evidence.found[:, None]).log()
    log_prob = log_prob + found * (
        scores.criteria.kind[graph, kind]
        + torch.where(reads_label, walk_log_prob, verdict_log_prob)
    )

    reward = rewards[graph, outcome]
    baseline = (reward.sum(dim=1, keepdim=True) - reward) / (rollouts - 1)
    surprise = -log_prob.detach()
    advantage = reward - baseline + entropy_bonus * (surprise - surprise.mean(dim=1, keepdim=True))
    return -(advantage * log_prob).mean(dim=1) + _plan_loss(scores, reward.mean(dim=1))


def _plan_loss(scores: Scores, reward: Tensor) -> Tensor:
    """Zero in value, with the gradient of REINFORCE against the batch's mean reward."""
    log_prob = (scores.plan.log_chance() * scores.criteria.walks_used).sum(dim=1)
    return -(reward - reward.mean()).detach() * (log_prob - log_prob.detach())


def recurrent_loss(rollouts: Rollouts, rewards: Tensor, entropy_bonus: float) -> Tensor:
    """One number for the batch. Open and yes/no queries have a baseline each."""
    loss = F.binary_cross_entropy_with_logits(rollouts.is_yes_no, is_yes_no(rewards).float())
    for walkers, outcomes in rollouts.episodes:
        loss = loss + reinforce_loss(walkers, rewards[walkers.query, outcomes], entropy_bonus)
    return loss


def is_yes_no(rewards: Tensor) -> Tensor:
    return rewards[:, [NO, YES]].any(dim=1)


class _LookAhead(NamedTuple):
    """The look-ahead policy, step by step. It has no memory."""

    log_probs: Tensor  # [steps, actions + 1]; the last column is for REST

    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        return self.log_probs[walkers.actions.shape[1], options.action]

    def remember(self, walkers: Walkers) -> Tensor:
        return walkers.memory


def _sample_walks(arenas: Arenas, scores: Tensor, rollouts: int) -> tuple[Tensor, Tensor]:
    """Roll out the first walk. Gives [graphs, rollouts] last actions and log-chances."""
    policy = _LookAhead(
        F.pad(action_log_probs(arenas, scores[..., :1])[..., 0], (0, 1), value=IMPOSSIBLE)
    )
    query = torch.arange(arenas.num_graphs, device=scores.device).repeat_interleave(rollouts)
    walkers = Walkers.start(query, arenas.hub[query], scores.new_zeros(len(query), 0))
    walkers = walk(walkers, Exits.of(arenas), policy, sample, len(scores))
    return walkers.actions[:, -1].view(-1, rollouts), walkers.log_prob.view(-1, rollouts)
