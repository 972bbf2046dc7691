"""How far to trust each part of a score when the graph is soft, as a detector's is.

These few weights are all that learns from soft graphs. The rest of the policy learns on true ones,
where guessing never pays.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoning.walk.environment import Arenas
from reasoning.walk.layout import CLOSENESS
from reasoning.walk.query import Reading

_HIDDEN = 48
_DIRECTION_POWER = 3.0  # a faint edge must not tempt a walk to read another one backwards
_LOG_POWER_RANGE = 1.5


class Uncertainty(NamedTuple):
    """Powers are [graphs, slots] and 1 on a certain graph; the rest is 0 there."""

    direction: Tensor
    confidence: Tensor
    presence: Tensor
    name: Tensor
    filter: Tensor
    context: Tensor
    expectation: Tensor  # how far a value that the query is likely to be after is preferred
    fits: Tensor  # [graphs, slots, 3] sharpness of each role's fit to labels
    salience: Tensor  # [graphs, slots, node features] which nodes tend to be meant
    step_criteria: Tensor  # [graphs, slots, 4] added to the criteria's raw values
    query_criteria: Tensor  # [graphs, 4] likewise
    closeness: Tensor  # [graphs, slots, CLOSENESS] added to the policy's own weights
    count_anchor: Tensor  # [graphs] how far an end is judged against all ends, not on its own


class UncertaintyHead(nn.Module):
    def __init__(self, width: int, node_features: int) -> None:
        super().__init__()
        self.sizes = [5, 3, node_features, 4]
        self.step = _silent_mlp(2 * width, sum(self.sizes))
        self.query = _silent_mlp(width, 4)
        self.expectation = _silent_mlp(2 * width, 1)
        self.closeness = _silent_mlp(2 * width, CLOSENESS)
        self.count_anchor = nn.Parameter(torch.zeros(()))

    def forward(self, arenas: Arenas, reading: Reading) -> Uncertainty:
        is_soft = arenas.is_soft[:, None]
        steps = torch.cat([reading.steps, reading.summary[:, None].expand_as(reading.steps)], -1)
        powers, fits, salience, criteria = (self.step(steps) * is_soft[..., None]).split(
            self.sizes, -1
        )
        confidence, presence, name, filter_, context = _power(powers).unbind(-1)
        direction = torch.where(is_soft, _DIRECTION_POWER, torch.ones_like(name))
        # Never below 1: a blunter fit would let any label count as evidence, and be shown as such.
        sharpness = 1 + 2 * (fits - 2).sigmoid() * is_soft[..., None]
        query = self.query(reading.summary) * is_soft
        return Uncertainty(
            direction,
            confidence,
            presence,
            name,
            filter_,
            context,
            self.expectation(steps)[..., 0].tanh() * is_soft,
            sharpness,
            salience,
            criteria,
            query,
            self.closeness(steps) * is_soft[..., None],
            self.count_anchor * arenas.is_soft,
        )


def _power(raw: Tensor) -> Tensor:
    return (_LOG_POWER_RANGE * (raw / _LOG_POWER_RANGE).tanh()).exp()


def _silent_mlp(inputs: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(_HIDDEN, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Dropout(0.1), nn.Linear(inputs, _HIDDEN), nn.GELU(), last)
