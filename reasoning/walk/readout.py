"""From walks to outcomes. The query picks how the walks are read; only the walks give an answer."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.utils import scatter

from reasoning.walk.environment import Arenas
from reasoning.walk.paths import Flow
from reasoning.walk.plan import WALKS
from reasoning.walk.query import Reading
from reasoning.walk.segments import padded_rows
from reasoning.walk.uncertainty import Uncertainty

MAX_COUNT = 20

# An outcome is one of these, or FIRST_COUNT + a number, or FIRST_LABEL + a label of the arena.
ABSTAIN, NO, YES, FIRST_COUNT = range(4)
FIRST_LABEL = FIRST_COUNT + MAX_COUNT + 1
_FLOOR = -80.0  # log-weights below this all mean that there is no walk
_FAINT = -8.0  # a fainter total lowers the bar for counting no further


class Kind(IntEnum):
    END = 0  # the label of the node where the walk ends
    EDGE = 1  # the label of the walk's last edge
    HOLDS = 2  # whether the walk's score passes its threshold
    BOTH = 3
    EITHER = 4
    SAME = 5  # whether the two walks end on the same nodes
    DIFFERENT = 6
    COUNT = 7  # how many ends pass a threshold

    @property
    def family(self) -> int:
        """0 for a label, 1 for yes or no, 2 for a number."""
        return (self > Kind.EDGE) + (self == Kind.COUNT)


class Criteria(NamedTuple):
    """How the query wants its walks read. None of this sees the graph."""

    kind: Tensor  # [graphs, kinds] log-chances
    step_weights: Tensor  # [graphs, walks, steps, 2] for the claim, and for its premise
    thresholds: Tensor  # [graphs, walks, 2] likewise
    slopes: Tensor  # [graphs, 2] for agreement of two walks, and for counting an end
    offsets: Tensor  # [graphs, 2] likewise
    count_anchor: Tensor  # [graphs] the share of the walk's total that an end's offset follows

    @property
    def walks_used(self) -> Tensor:
        """[graphs, walks] the chance that each walk is read at all."""
        second = self.kind.detach()[:, Kind.BOTH : Kind.COUNT].exp().sum(dim=1).clamp(max=1)
        return torch.stack([torch.ones_like(second), second], dim=1)


class CriteriaHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, len(Kind) + 4)
        )
        self.step = nn.Linear(width, 4)

    def forward(self, reading: Reading, uncertainty: Uncertainty) -> Criteria:
        kind, scales = self.query(reading.summary).split([len(Kind), 4], dim=-1)
        slopes, offsets = (scales + uncertainty.query_criteria).split(2, dim=-1)
        steps = (self.step(reading.steps) + uncertainty.step_criteria).unflatten(1, (WALKS, -1))
        weights, thresholds = steps.split(2, dim=-1)
        return Criteria(
            kind=kind.log_softmax(-1),
            step_weights=F.softplus(weights),
            thresholds=thresholds.sum(dim=2) - 4,
            slopes=F.softplus(slopes + 1),
            offsets=2 * offsets - 2,
            count_anchor=uncertainty.count_anchor,
        )


class Evidence(NamedTuple):
    """What the walks found, against the query's thresholds."""

    score: Tensor  # [graphs, walks] each step's gain in log-weight, weighted
    found: Tensor  # [graphs] chance that the walks found what the query takes for granted
    yes: Tensor  # [graphs, 5] chance of yes for the kinds HOLDS to DIFFERENT
    counted: Tensor  # [nodes] chance that the node is one of those counted
    counts: Tensor  # [graphs, MAX_COUNT + 1] chances


def weigh_evidence(arenas: Arenas, flow: Flow, criteria: Criteria) -> Evidence:
    totals = flow.totals.clamp(min=_FLOOR)
    gains = torch.diff(totals, dim=-1, prepend=torch.zeros_like(totals[..., :1]))
    scores = (gains[..., None] * criteria.step_weights).sum(dim=2)
    # With no walk at all nothing holds, however low the threshold.
    passes = (scores - criteria.thresholds).sigmoid()
    first, second = (passes[..., 0] * (totals[..., -1] > _FLOOR)).unbind(1)

    ends = (flow.ends - flow.totals[..., -1].index_select(0, arenas.node_graph)).clamp(
        _FLOOR / 2, 0
    )
    overlap = scatter(ends.sum(dim=1).exp(), arenas.node_graph, dim_size=arenas.num_graphs)
    same = (criteria.slopes[:, 0] * (overlap.logit(1e-4) - criteria.offsets[:, 0])).sigmoid()
    yes = [first, first.minimum(second), first.maximum(second), same, 1 - same]

    bar = criteria.offsets[:, 1] + criteria.count_anchor * totals[:, 0, -1].clamp(min=_FAINT)
    margins = flow.ends[:, 0].clamp(min=_FLOOR) - bar[arenas.node_graph]
    counted = (criteria.slopes[arenas.node_graph, 1] * margins).sigmoid() * arenas.is_entity
    return Evidence(
        score=scores[..., 0],
        found=(1 - criteria.walks_used * (1 - passes[..., 1])).prod(dim=1),
        yes=torch.stack(yes, dim=1),
        counted=counted,
        counts=_count_chances(arenas, counted),
    )


def _count_chances(arenas: Arenas, counted: Tensor) -> Tensor:
    """The distribution of the number of independent events, over the likeliest MAX_COUNT."""
    rows, is_node = padded_rows(arenas.hub)
    chances = counted[rows] * is_node
    counts = F.pad(chances.new_ones(arenas.num_graphs, 1), (0, MAX_COUNT))
    for chance in chances.topk(min(MAX_COUNT, chances.shape[1])).values.T:
        counts = torch.lerp(counts, counts.roll(1, dims=1), chance[:, None])
    return counts


def labels_read(arenas: Arenas) -> Tensor:
    """[2, actions] the label that a walk finishing with each action gives, for END and EDGE."""
    return torch.stack([arenas.top_label[arenas.target], arenas.label])


def last_objects(arenas: Arenas, flow: Flow, criteria: Criteria) -> Tensor:
    """[nodes] the chance of being the last entity on a walk, averaged over the walks read."""
    finish = flow.last_actions - flow.totals[arenas.action_graph, :, -1]
    shares = criteria.walks_used / criteria.walks_used.sum(dim=1, keepdim=True)
    chances = (finish.clamp(_FLOOR / 2, 0).exp() * shares[arenas.action_graph]).sum(dim=1)
    node = arenas.target.where(arenas.is_entity[arenas.target], arenas.source)
    return scatter(chances, node, dim_size=arenas.num_nodes) * arenas.is_entity


def outcomes_by_kind(arenas: Arenas, flow: Flow, evidence: Evidence, num_labels: int) -> Tensor:
    """[graphs, kinds, outcomes] exact chances, given the kind and that the premise was found."""
    graphs = arenas.num_graphs
    finish = flow.last_actions[:, 0] - flow.totals[arenas.action_graph, 0, -1]
    finish = finish.clamp(_FLOOR / 2, 0).exp()
    chances = finish.new_zeros(graphs, len(Kind), FIRST_LABEL + num_labels)
    for kind, labels in enumerate(labels_read(arenas)):
        by_label = scatter(finish, labels, dim_size=graphs * num_labels)
        chances[:, kind, FIRST_LABEL:] = by_label.view(graphs, num_labels)
    chances[:, Kind.HOLDS : Kind.COUNT, YES] = evidence.yes
    chances[:, Kind.HOLDS : Kind.COUNT, NO] = 1 - evidence.yes
    chances[:, Kind.COUNT, FIRST_COUNT:FIRST_LABEL] = evidence.counts
    return chances
