"""The agent's first action: from the query alone, it commits to the shape of each walk.

If walks of every shape competed, weak evidence could be dodged by a shorter walk, and "who wears
the hat" would be answered without a look at the hat.
"""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from reasoning.walk.paths import IMPOSSIBLE

WALKS = 2  # the second serves "and", "or" and comparisons


class Filter(IntEnum):
    """What a step asks of its node's values, or of its box."""

    NONE = 0
    HAS = 1
    LACKS = 2
    BETWEEN = 3
    LARGEST = 4
    SMALLEST = 5
    LEFTMOST = 6
    RIGHTMOST = 7
    HIGHEST = 8
    LOWEST = 9


class Choice(NamedTuple):
    log_chances: Tensor  # [..., options]
    chosen: Tensor  # [...] drawn in training, else the likeliest


def log_chance_of(log_chances: Tensor, options: Tensor) -> Tensor:
    """[...] the entries of [..., options] log-chances that `options` picks."""
    return log_chances.gather(-1, options[..., None])[..., 0]


class Plan(NamedTuple):
    entry: Choice  # [graphs, walks] the step that leaves the hub; a short walk waits there
    stays: Choice  # [graphs, walks, steps] 1 to take the self-loop
    filters: Choice  # [graphs, walks, steps]
    directions: Tensor  # [graphs, walks, steps, 2] scores of forward and backward; the best is 0

    @property
    def since_entry(self) -> Tensor:
        """[graphs, walks, steps] negative while the walk waits at the hub."""
        steps = torch.arange(self.directions.shape[2], device=self.directions.device)
        return steps - self.entry.chosen[..., None]

    def log_chance(self) -> Tensor:
        """[graphs, walks] of the choices that have an effect."""
        entry, stays, filters = (
            log_chance_of(*choice) for choice in (self.entry, self.stays, self.filters)
        )
        return entry + (stays * (self.since_entry > 0) + filters * (self.since_entry >= 0)).sum(-1)

    def move_scores(self, direction_power: Tensor) -> Tensor:
        """[graphs, moves, slots] in the order of `Move`."""
        goes, since = self.stays.chosen == 0, self.since_entry
        allowed = torch.stack([goes, goes, since == 0, ~goes, since < 0], dim=-1).flatten(1, 2)
        directions = self.directions.flatten(1, 2) * direction_power[..., None]
        return (nn.functional.pad(directions, (0, 3)) + IMPOSSIBLE * ~allowed).transpose(1, 2)


class Planner(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.sizes = [1, 2, len(Filter), 2]
        self.gates = nn.Linear(width, sum(self.sizes))
        with torch.no_grad():  # most steps move, and test nothing
            self.gates.bias[[1, 3]] += 1
            self.gates.bias[3 + Filter.BETWEEN : 3 + len(Filter)] -= 2

    def forward(self, steps: Tensor) -> Plan:
        logits = 2 * self.gates(steps).unflatten(1, (WALKS, -1))
        entry, stays, filters, directions = logits.split(self.sizes, dim=-1)
        directions = directions - directions.amax(dim=-1, keepdim=True)
        plan = Plan(
            self._choose(entry[..., 0]), self._choose(stays), self._choose(filters), directions
        )
        # The hub would fail any filter, and with it the whole walk.
        chosen = plan.filters.chosen.where(plan.since_entry >= 0, Filter.NONE)
        return plan._replace(filters=plan.filters._replace(chosen=chosen))

    def _choose(self, logits: Tensor) -> Choice:
        options = Categorical(logits=logits, validate_args=False)
        return Choice(options.logits, options.sample() if self.training else logits.argmax(-1))
