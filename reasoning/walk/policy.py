"""The policy's scores: how well each action fits each step of each walk.

An action's score is a sum of log-chances: that its edge has the label the step wants, that its
target has the wanted name, that the target passes the step's filter (on its values or its box),
that the target fits in context, and that edge and target are really there. A "slot" is one step of
one walk.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.utils import scatter

from reasoning.devices import mixed_precision
from reasoning.walk.config import WalkerConfig
from reasoning.walk.environment import Arenas, Move
from reasoning.walk.expectation import Expectation
from reasoning.walk.gat import ContextGat
from reasoning.walk.layout import CLOSENESS, closeness, layout_scores
from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.plan import WALKS, Filter, Plan, Planner
from reasoning.walk.query import Queries, QueryReader, Reading, label_encoder
from reasoning.walk.readout import Criteria, CriteriaHead
from reasoning.walk.segments import padded_rows
from reasoning.walk.uncertainty import Uncertainty, UncertaintyHead

# A step asks for an edge label, a name, and a value to filter by. "Between" has no use for the
# first and the last, and names its two landmarks with them.
_ROLES = 3
_MATCH_GAIN = 8.0  # lets an exact match outweigh everything else from the first update
_TINY = 1e-12
_LEAST_EXPECTED = -15.0


class Scores(NamedTuple):
    actions: Tensor  # [steps, actions, walks]
    criteria: Criteria
    plan: Plan
    expected: Tensor | None  # [graphs, labels] logits; in training and on soft graphs
    names: Tensor  # [nodes, walks, steps] log-chance that the node has the step's name
    layout: Tensor  # [nodes, walks, steps] log-chance that its box passes the step's filter
    # What the steps looked for, so that an explanation can name it.
    edge_fit: Tensor  # [graphs * labels, 2, walks, steps] forward and backward
    name_fit: Tensor  # [graphs * labels, walks, steps]
    value_fit: Tensor  # [graphs * labels, walks, steps]


class Policy(nn.Module):
    def __init__(
        self,
        config: WalkerConfig,
        text_width: int,
        node_features: int,
        match_features: int,
    ) -> None:
        super().__init__()
        width, self.config = config.width, config
        self.reader = QueryReader(text_width, width, config.reader_layers, WALKS * config.steps)
        self.label = label_encoder(text_width, width)
        self.attend = nn.Linear(width, _ROLES * width)
        self.role = nn.Parameter(torch.zeros(_ROLES, 1, width))
        self.want = nn.Linear(width, width)
        self.weigh = nn.Linear(width, match_features + 1)
        # Some queries want a label one way only: the hat is on its wearer, but not the reverse.
        self.turn = nn.Linear(width, width, bias=False)
        # "To the left of the sofa" is the nearest thing there, and not a cushion on it.
        self.closeness = nn.Linear(width, CLOSENESS, bias=False)
        self.expectation = Expectation(text_width, width)
        self.planner = Planner(width)
        self.criteria = CriteriaHead(width)
        self.uncertainty = UncertaintyHead(width, node_features)
        self.gat = None
        if config.gat_layers:
            self.gat = ContextGat(config, node_features, match_features)
            self.context = nn.Linear(width, config.gat_width)
        with torch.no_grad():
            self.turn.weight.zero_()
            self.closeness.weight.zero_()
            self.weigh.weight *= 0.1
            self.weigh.bias.copy_(torch.tensor([0.5] * match_features + [-0.25]))

    def forward(
        self, arenas: Arenas, queries: Queries, dtype: torch.dtype = torch.float32
    ) -> Scores:
        """`dtype` is the precision of the reader; scores are always float32."""
        with mixed_precision(arenas.hub.device, dtype):
            reading = self.reader(queries)
            labels = self.label(queries.label_vectors).float()
            is_needed = self.training or bool(arenas.is_soft.any())
            expected = self.expectation(queries, reading) if is_needed else None
        uncertainty = self.uncertainty(arenas, reading)
        fit = (
            self._label_fit(queries, reading, labels)
            * uncertainty.fits.permute(2, 0, 1)[:, :, None]
        )
        edge_fit, name_fit, value_fit = fit.flatten(1, 2)
        turn = F.embedding(queries.label_rows, labels) @ self.turn(reading.steps).transpose(1, 2)
        edge_fit = torch.stack(
            [edge_fit, edge_fit + turn.flatten(0, 1) / self.config.width**0.5], dim=1
        )
        name_fit, value_fit = name_fit.sigmoid(), value_fit.sigmoid()
        plan = self.planner(reading.steps)

        def each_node(by_graph: Tensor) -> Tensor:
            return by_graph.index_select(0, arenas.node_graph)

        names = _name_scores(arenas, name_fit)
        filters = _filter_scores(arenas, value_fit, each_node(plan.filters.chosen.flatten(1)))
        layout = layout_scores(
            arenas,
            plan.filters.chosen.flatten(1),
            lambda: torch.stack(
                [_name_scores(arenas, f.sigmoid()) for f in fit.flatten(1, 2)]
            ).exp(),
        )
        nodes = each_node(uncertainty.name) * names + each_node(uncertainty.filter) * (
            filters + layout
        )
        is_dropped = self.training and torch.rand(()) < self.config.gat_dropout
        if self.gat is not None and not is_dropped:
            context = self._context_scores(
                arenas, reading, self.gat(arenas, queries, reading, labels)
            )
            nodes = nodes + each_node(uncertainty.context) * context
        salience = (each_node(uncertainty.salience) * arenas.features[:, None]).sum(-1) / 4
        arrivals = (
            nodes + salience + each_node(uncertainty.presence) * arenas.presence.log()[:, None]
        )
        if expected is not None:
            leaning = (expected - expected.amax(dim=1, keepdim=True)).clamp(min=_LEAST_EXPECTED)
            leaning = leaning.flatten()[arenas.top_label]
            arrivals = (
                arrivals
                + each_node(uncertainty.expectation) * (leaning * arenas.is_value)[:, None].detach()
            )
        actions = _action_scores(
            arenas, nodes, arrivals, edge_fit, plan.move_scores(uncertainty.direction), uncertainty
        )
        actions = _with_closeness(
            arenas, actions, self.closeness(reading.steps) + uncertainty.closeness
        )

        split = (WALKS, self.config.steps)
        return Scores(
            actions=actions.unflatten(1, split).permute(2, 0, 1),
            criteria=self.criteria(reading, uncertainty),
            plan=plan,
            expected=expected,
            names=names.unflatten(1, split),
            layout=layout.unflatten(1, split),
            edge_fit=edge_fit.sigmoid().unflatten(2, split),
            name_fit=name_fit.unflatten(1, split),
            value_fit=value_fit.unflatten(1, split),
        )

    def _label_fit(self, queries: Queries, reading: Reading, labels: Tensor) -> Tensor:
        """[roles, graphs, labels, slots] logits. Each role of each slot reads its own words."""
        graphs, slots, width = reading.steps.shape
        probes = self.attend(reading.steps).view(graphs, slots, _ROLES, width).transpose(1, 2)
        focus = probes.flatten(1, 2) @ reading.words.transpose(1, 2) / width**0.5
        focus = focus.masked_fill(~queries.is_token[:, None], IMPOSSIBLE).softmax(-1)
        roles = (reading.steps[:, None] + self.role).flatten(1, 2) + focus @ reading.words
        weights = self.weigh(roles) * _MATCH_GAIN
        pooled = (focus[..., None] * weights[:, :, None, :-1]).flatten(2)
        matching = pooled @ queries.matches.flatten(1, 2) + weights[..., -1:]
        table = F.embedding(queries.label_rows, labels)
        meaning = self.want(roles) @ table.transpose(1, 2) / width**0.5
        return (matching + meaning).view(graphs, _ROLES, slots, -1).permute(1, 0, 3, 2)

    def _context_scores(self, arenas: Arenas, reading: Reading, context: Tensor) -> Tensor:
        """[nodes, slots]"""
        rows, is_node = padded_rows(arenas.hub)
        dense = F.embedding(rows, context)
        agreement = dense @ self.context(reading.steps).transpose(1, 2) / context.shape[-1] ** 0.5
        return F.logsigmoid(agreement[is_node] + 3)


def _name_scores(arenas: Arenas, name_fit: Tensor) -> Tensor:
    """[nodes, slots] log-chance that the node has the name that the step wants."""
    shares = name_fit.index_select(0, arenas.naming_label) * arenas.naming_share[:, None]
    return (scatter(shares, arenas.named_node, dim_size=arenas.num_nodes) + _TINY).log()


def _filter_scores(arenas: Arenas, value_fit: Tensor, mode: Tensor) -> Tensor:
    """[nodes, slots] log-chance that the node has, or lacks, the value that the step names."""
    tests = arenas.is_testable
    fits = value_fit.index_select(0, arenas.top_label[arenas.target[tests]])
    misses = torch.log1p(-0.9999 * fits * arenas.confidence[tests, None])
    log_lacks = scatter(misses, arenas.source[tests], dim_size=arenas.num_nodes)
    log_has = (_TINY - log_lacks.expm1()).log()
    return log_has * (mode == Filter.HAS) + log_lacks * (mode == Filter.LACKS)


def _with_closeness(arenas: Arenas, actions: Tensor, weights: Tensor) -> Tensor:
    """Add to the [actions, slots] scores of the edges between entities."""
    is_edge = arenas.is_entity[arenas.source] & arenas.is_entity[arenas.target]
    rows = (is_edge & (arenas.move <= Move.BACKWARD)).nonzero()[:, 0]
    terms = weights.transpose(1, 2).index_select(0, arenas.action_graph[rows])
    return actions.index_add(0, rows, (terms * closeness(arenas, rows)[..., None]).sum(dim=1))


def _action_scores(
    arenas: Arenas,
    stays: Tensor,
    arrivals: Tensor,
    edge_fit: Tensor,
    move_fit: Tensor,
    uncertainty: Uncertainty,
) -> Tensor:
    """[actions, slots]. Terms are summed in small tables first, because actions are many."""
    graphs, moves, slots = move_fit.shape
    by_label = F.pad(F.logsigmoid(edge_fit), (0, 0, 0, moves - 2))  # only two moves have labels
    edges = move_fit[:, None] + by_label.view(graphs, -1, moves, slots)
    nodes = torch.cat([arrivals, stays])
    return torch.addcmul(
        nodes.index_select(0, arenas.target + len(stays) * (arenas.move == Move.STAY))
        + edges.flatten(0, 2).index_select(0, arenas.label * moves + arenas.move),
        uncertainty.confidence.index_select(0, arenas.action_graph),
        arenas.confidence.clamp(min=_TINY).log()[:, None],
    )
