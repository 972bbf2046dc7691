"""The warm start: imitating known walks, part by part.

Reward alone leaves much open. Where a scene has one shirt, "the red shirt" is found without
checking its colour, and a needless hop does no harm; the walk would be right but no explanation.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import IMPOSSIBLE, Flow, sum_walks
from reasoning.walk.plan import log_chance_of
from reasoning.walk.policy import Scores

UNKNOWN = -1


class KnownWalks(NamedTuple):
    """Any entry may be UNKNOWN."""

    kinds: Tensor  # [graphs]
    entries: Tensor  # [graphs, walks] the step that leaves the hub
    nodes: Tensor  # [graphs, walks, steps] the node of the batch that each step reaches
    filters: Tensor  # [graphs, walks, steps]
    is_named: Tensor  # [nodes, walks, steps] 1 if the step's name fits the node, 0 if not


def imitation_loss(arenas: Arenas, scores: Scores, flow: Flow, known: KnownWalks) -> Tensor:
    """[graphs] minus the log-chance of all that is known."""
    wanted = known.nodes.permute(2, 0, 1)[:, arenas.action_graph]
    strays = (wanted != UNKNOWN) & (wanted != arenas.target[:, None])
    on_track = sum_walks(arenas, scores.actions + IMPOSSIBLE * strays).totals[..., -1]
    walks = (on_track - flow.totals[..., -1]) * (on_track > IMPOSSIBLE / 2)
    walks = walks * (scores.plan.entry.chosen == known.entries)

    plan = scores.plan
    steps = torch.arange(known.nodes.shape[-1], device=wanted.device)
    has_entered = (known.entries[..., None] != UNKNOWN) & (steps > known.entries[..., None])
    keeps_moving = plan.stays.log_chances[..., 0] * has_entered
    by_step = keeps_moving + _log_chance(plan.filters.log_chances, known.filters)
    by_walk = walks + _log_chance(plan.entry.log_chances, known.entries) + by_step.sum(-1)

    unnamed = (-scores.names.clamp(max=-1e-6).expm1()).log()
    naming = scores.names * (known.is_named == 1) + unnamed * (known.is_named == 0)
    return -(
        by_walk.sum(-1)
        + scatter(naming.sum((1, 2)), arenas.node_graph, dim_size=arenas.num_graphs) / 4
        + _log_chance(scores.criteria.kind, known.kinds)
    )


def _log_chance(log_chances: Tensor, choices: Tensor) -> Tensor:
    return log_chance_of(log_chances, choices.clamp(min=0)) * (choices != UNKNOWN)
