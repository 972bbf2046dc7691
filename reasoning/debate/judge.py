"""The judge. Its log-odds are a prior for the relation and tail, plus each argument's weight."""

import torch
from torch import Tensor, nn

from reasoning.debate.claims import LIKENESSES, Claims
from reasoning.walk.terrain import Terrain

_RELATION, _HIDDEN = 24, 128


class Judge(nn.Module):
    """Of an entity on a path it sees how it bears on the claim, and how many facts it has."""

    def __init__(self, ways: int, hops: int) -> None:
        super().__init__()
        self.walked, self.claimed = nn.Embedding(ways + 1, _RELATION), nn.Embedding(ways, _RELATION)
        for table in (self.walked, self.claimed):
            nn.init.normal_(table.weight, std=0.3)
        claim_width, hop_width = _RELATION + 3, 2 * _RELATION + LIKENESSES + 2
        self.prior_of = _mlp(claim_width)
        self.weight_of = _mlp(claim_width + hops * hop_width)

    def prior(self, claims: Claims) -> Tensor:
        return self.prior_of(self._claim(claims))[:, 0]

    def weigh(self, claims: Claims, terrain: Terrain, claim: Tensor, actions: Tensor) -> Tensor:
        """[arguments] from the claim of each, and its [arguments, hops] actions."""
        parts = [self._claim(claims).index_select(0, claim)]
        claimed = self.claimed(claims.relation[claim])
        for hop, action in enumerate(actions.T):
            relation, entity = terrain.relation(action), terrain.target(action)
            likenesses = claims.likenesses(claim, relation, entity, not hop)
            walked, is_other = self.walked(relation), 1 - likenesses[:, :1]
            seen = [
                walked, walked * claimed, likenesses,
                terrain.degree[entity, None].log1p() / 2 * is_other,
                (relation == claims.relation[claim])[:, None],
            ]  # fmt: skip
            parts.append(torch.cat(seen, dim=1) * (relation != terrain.stay)[:, None])
        is_made = terrain.relation(actions[:, 0]) != terrain.stay
        return self.weight_of(torch.cat(parts, dim=1))[:, 0] * is_made

    def _claim(self, claims: Claims) -> Tensor:
        return torch.cat([self.claimed(claims.relation), claims.counts], dim=1)


def _mlp(inputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(),
        nn.Linear(_HIDDEN, 1),
    )  # fmt: skip
