"""The two agents' turns."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from reasoning.debate.claims import LIKENESSES, Claims
from reasoning.walk.navigator import Navigator
from reasoning.walk.rollouts import Chooser, Options, Stepper, Walkers, walk
from reasoning.walk.terrain import Trip

SIDES = ("for", "against")
_WIDTH = 32


def new_debater(ways: int, dimension: int) -> Navigator:
    return Navigator(ways, _WIDTH, LIKENESSES + 2, 2 * dimension)


class _Aimless(NamedTuple):
    def logits(self, walkers: Walkers, options: Options) -> Tensor:
        return torch.zeros(len(options.walker), device=options.walker.device)

    def remember(self, walkers: Walkers) -> Tensor:
        return walkers.memory


def argue(
    debaters: Sequence[Navigator | None], claims: Claims, trip: Trip, choose: Chooser,
    rounds: int, hops: int,
) -> list[Walkers]:  # fmt: skip
    """Each turn's walks, side by side in each round. A debater that is None walks at random.

    A debater remembers its earlier turns, and begins each argument with a different fact.
    """
    query = torch.arange(len(trip.start), device=trip.start.device)

    def cues(walkers: Walkers, options: Options) -> Tensor:
        claim, terrain = walkers.query.index_select(0, options.walker), trip.terrain
        relation, is_first = terrain.relation(options.action), not walkers.actions.shape[1]
        return torch.column_stack(
            [
                claims.likenesses(claim, relation, options.target, is_first),
                terrain.links(options.target, claims.tail.index_select(0, claim)) > 0,
                terrain.degree.index_select(0, options.target).log1p() / 2,
            ]
        )

    sides: list[tuple[Stepper, Tensor, Trip]] = []
    for debater in debaters:
        if debater is None:
            sides.append((_Aimless(), claims.units.new_zeros(len(query), 0), trip))
            continue
        asked = claims.units.index_select(0, trip.start), claims.tail_unit
        walkers, steering = debater.set_out(trip, claims.relation, cues, *asked)
        sides.append((steering, walkers.memory, trip))
    turns = []
    for _ in range(rounds):
        for side, (stepper, memory, own) in enumerate(sides):
            walkers = walk(Walkers.start(query, trip.start, memory), own, stepper, choose, hops)
            own = own._replace(hidden=torch.cat([own.hidden, walkers.actions[:, :1]], dim=1))
            sides[side] = stepper, walkers.memory, own
            turns.append(walkers)
    return turns
