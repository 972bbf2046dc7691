"""Sums over all walks, by one sparse product a step.

A walk's weight is the exponential of its actions' scores. The policy looks ahead: it takes an
action in proportion to the weight of every walk that goes on from it, so it draws whole walks in
proportion to their weights.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from reasoning.walk.environment import Arenas
from reasoning.walk.segments import max_by

IMPOSSIBLE = -1e4  # a finite log of zero, so that dead ends give no NaN gradients


class Flow(NamedTuple):
    """Log-weights of all walks from the hub."""

    totals: Tensor  # [graphs, walks, steps] after each step
    last_actions: Tensor  # [actions, walks] of the walks that finish with each action
    ends: Tensor  # [nodes, walks] of the walks that finish on each node


def sum_walks(arenas: Arenas, scores: Tensor) -> Flow:
    """`scores` is [steps, actions, walks]."""
    nodes = scores.new_full((arenas.num_nodes, scores.shape[-1]), IMPOSSIBLE)
    nodes[arenas.hub] = 0
    totals = []
    for step_scores in scores:
        actions = nodes.index_select(0, arenas.source) + step_scores
        nodes = scatter_logsumexp(actions, arenas.target, arenas.num_nodes)
        totals.append(scatter_logsumexp(nodes, arenas.node_graph, arenas.num_graphs))
    return Flow(torch.stack(totals, dim=-1), actions, nodes)


def action_log_probs(arenas: Arenas, scores: Tensor) -> Tensor:
    """The policy: [steps, actions, walks] log-chance of each action from its source."""
    values = scores.new_zeros(arenas.num_nodes, scores.shape[-1])
    steps = []
    for step_scores in scores.flip(0):
        ahead = step_scores + values.index_select(0, arenas.target)
        values = scatter_logsumexp(ahead, arenas.source, arenas.num_nodes)
        steps.append(ahead - values.index_select(0, arenas.source))
    return torch.stack(steps[::-1])


def scatter_logsumexp(values: Tensor, index: Tensor, size: int) -> Tensor:
    """[size, columns] log-sum-exp of the rows in each group; IMPOSSIBLE or less where none."""
    peak = max_by(values, index, size, 2 * IMPOSSIBLE)
    # The floor keeps exp out of the denormal range, where CPUs are a hundred times slower.
    shifted = (values - peak.index_select(0, index)).clamp(min=-50).exp()
    return torch.zeros_like(peak).index_add_(0, index, shifted).clamp(min=1e-20).log() + peak
