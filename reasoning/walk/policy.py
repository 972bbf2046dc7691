"""The policy's scores: how well each action fits each step of each walk.

An action's score is a sum of log-chances, none above zero: that its edge has the label the step
wants, that its target has the wanted name, that the target passes the step's filter (has, or
lacks, some value), that the target fits in context, and that edge and target are really there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.utils import scatter, to_dense_batch

from reasoning.walk.environment import Arenas, Move
from reasoning.walk.gat import ContextGat
from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.query import Queries, QueryReader
from reasoning.walk.readout import WALKS, Criteria, CriteriaHead

_ROLES = 3  # a step asks for an edge label, a name, and a value to filter by
_MATCH_GAIN = 8.0  # lets an exact match outweigh everything else from the first update
_TINY = 1e-9


@dataclass(frozen=True)
class WalkerConfig:
    steps: int = 4
    width: int = 160
    reader_layers: int = 3
    gat_width: int = 48
    gat_layers: int = 2  # 0 leaves the GAT out


class Scores(NamedTuple):
    actions: Tensor  # [steps, actions, walks]
    criteria: Criteria
    # What the steps looked for, so that an explanation can name it.
    name_fit: Tensor  # [graphs * labels, walks, steps]
    value_fit: Tensor  # [graphs * labels, walks, steps]
    filter_mode: Tensor  # [graphs, walks, steps, 3] chance of: no filter, has, lacks


class Policy(nn.Module):
    def __init__(
        self, config: WalkerConfig, text_width: int, node_features: int, match_features: int
    ) -> None:
        super().__init__()
        width = config.width
        self.steps = config.steps
        self.reader = QueryReader(text_width, width, config.reader_layers, WALKS * config.steps)
        self.label = nn.Sequential(
            nn.LayerNorm(text_width),
            nn.Linear(text_width, width),
            nn.GELU(),
            nn.Linear(width, width),
        )
        self.attend = nn.Linear(width, _ROLES * width)
        self.want = nn.Linear(width, width)
        self.weigh = nn.Linear(width, match_features + 1)
        self.role = nn.Parameter(torch.zeros(_ROLES, 1, width))
        # Soft graphs call for other thresholds and priors, but not for another reading.
        self.softness = nn.Embedding(2, width)
        nn.init.zeros_(self.softness.weight)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.gates = nn.Linear(width, len(Move) + 3 + 2)
        self.criteria = CriteriaHead(width)
        self.gat = None
        if config.gat_layers:
            self.gat = ContextGat(
                width, config.gat_width, config.gat_layers, node_features, match_features
            )
            self.context = nn.Linear(width, config.gat_width)
        with torch.no_grad():
            self.weigh.weight *= 0.1
            self.weigh.bias.copy_(torch.tensor([0.5] * match_features + [-0.25]))

    def forward(
        self, arenas: Arenas, queries: Queries, dtype: torch.dtype = torch.float32
    ) -> Scores:
        """`dtype` is the precision of the reader; scores are always float32."""
        with torch.autocast(arenas.hub.device.type, dtype, enabled=dtype != torch.float32):
            reading = self.reader(queries)
            labels = self.label(queries.label_vectors).float()
        graphs, slots, width = reading.steps.shape
        softness = self.softness(arenas.is_soft.long())[:, None]

        # Each role of each step attends to its own words, and scores every label by them.
        probes = self.attend(reading.steps).view(graphs, slots, _ROLES, width).transpose(1, 2)
        focus = probes.flatten(1, 2) @ reading.words.transpose(1, 2) / width**0.5
        focus = focus.masked_fill(~queries.is_token[:, None], IMPOSSIBLE).softmax(-1)
        roles = (
            (reading.steps[:, None] + self.role).flatten(1, 2) + focus @ reading.words + softness
        )
        weights = self.weigh(roles) * _MATCH_GAIN
        pooled = (focus[..., None] * weights[:, :, None, :-1]).flatten(2)
        fit = pooled @ queries.matches.flatten(1, 2) + weights[..., -1:]
        table = F.embedding(queries.label_rows, labels)
        fit = fit + self.want(roles) @ table.transpose(1, 2) / width**0.5
        fit = fit.view(graphs, _ROLES, slots, -1).permute(1, 0, 3, 2).flatten(1, 2)
        edge_fit, name_fit, value_fit = F.logsigmoid(fit[0]), fit[1].sigmoid(), fit[2].sigmoid()

        steps = reading.steps + softness
        steps = steps + self.mix(steps)
        move, filter_mode, trust = self.gates(steps).split([len(Move), 3, 2], dim=-1)
        filter_mode = (2 * filter_mode).softmax(-1)
        trust = (0.5 * trust * arenas.is_soft[:, None, None]).exp()  # powers of the confidences

        nodes = _name_scores(arenas, name_fit) + _filter_scores(arenas, value_fit, filter_mode)
        if self.gat is not None:
            context, is_node = to_dense_batch(
                self.gat(arenas, queries, reading, labels), arenas.node_graph, batch_size=graphs
            )
            agreement = context @ self.context(steps).transpose(1, 2) / context.shape[-1] ** 0.5
            nodes = nodes + F.logsigmoid(agreement[is_node] + 3)

        actions = _action_scores(arenas, nodes, edge_fit, F.logsigmoid(2 * move), trust)
        split = (WALKS, self.steps)
        return Scores(
            actions=actions.unflatten(1, split).permute(2, 0, 1) + self._must_leave_hub(arenas),
            criteria=self.criteria(reading.summary + softness[:, 0], steps.unflatten(1, split)),
            name_fit=name_fit.unflatten(1, split),
            value_fit=value_fit.unflatten(1, split),
            filter_mode=filter_mode.unflatten(1, split),
        )

    def _must_leave_hub(self, arenas: Arenas) -> Tensor:
        barrier = arenas.confidence.new_zeros(self.steps, len(arenas.target), 1)
        barrier[-1, arenas.target == arenas.hub[arenas.action_graph]] = IMPOSSIBLE
        return barrier


def _name_scores(arenas: Arenas, name_fit: Tensor) -> Tensor:
    """[nodes, slots] log-chance that the node has the name that the step wants."""
    shares = name_fit.index_select(0, arenas.naming_label) * arenas.naming_share[:, None]
    return (scatter(shares, arenas.named_node, dim_size=arenas.num_nodes) + _TINY).log()


def _filter_scores(arenas: Arenas, value_fit: Tensor, mode: Tensor) -> Tensor:
    """[nodes, slots] log-chance that the node has, or lacks, the value that the step names."""
    is_value = (arenas.move == Move.FORWARD) & ~arenas.is_entity[arenas.target]
    fits = value_fit.index_select(0, arenas.top_label[arenas.target[is_value]])
    misses = torch.log1p(-0.9999 * fits * arenas.confidence[is_value, None])
    log_lacks = scatter(misses, arenas.source[is_value], dim_size=arenas.num_nodes)
    ignore, has, lacks = mode.index_select(0, arenas.node_graph).unbind(-1)
    return (ignore - has * log_lacks.expm1() + lacks * log_lacks.exp() + _TINY).log()


def _action_scores(
    arenas: Arenas, nodes: Tensor, edge_fit: Tensor, move_fit: Tensor, trust: Tensor
) -> Tensor:
    """[actions, slots]"""
    is_edge = (arenas.move <= Move.BACKWARD)[:, None]
    arrives = (arenas.move != Move.STAY)[:, None]
    moves = move_fit.transpose(1, 2).flatten(0, 1)
    presence = trust[..., 1].index_select(0, arenas.node_graph) * arenas.presence.log()[:, None]
    confidence = arenas.confidence.clamp(min=_TINY).log()[:, None]
    return (
        nodes.index_select(0, arenas.target)
        + edge_fit.index_select(0, arenas.label) * is_edge
        + moves.index_select(0, arenas.action_graph * len(Move) + arenas.move)
        + presence.index_select(0, arenas.target) * arrives
        + trust[..., 0].index_select(0, arenas.action_graph) * confidence
    )
