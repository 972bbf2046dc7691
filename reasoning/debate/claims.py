"""What a judge is told of a claim: its relation and its tail, and never its head."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.embedding.models import Embedding
from reasoning.walk.segments import pair_dots
from reasoning.walk.terrain import Terrain

LIKENESSES = 4
_SHARPNESS = 4  # brings cosines to about the range of other inputs


class Claims(NamedTuple):
    embedding: Embedding
    units: Tensor  # [entities, dimension] their vectors, of length 1
    relation: Tensor  # [claims]
    tail: Tensor
    tail_unit: Tensor  # [claims, dimension]
    ideal: Tensor  # likewise: of a head that the claim would be true of
    counts: Tensor  # [claims, 3] how usual the tail is

    @classmethod
    def of(
        cls, embedding: Embedding, units: Tensor, terrain: Terrain, relation: Tensor, tail: Tensor,
        is_stored: Tensor,
    ) -> "Claims":  # fmt: skip
        """A claim that the graph holds does not count for itself."""
        answered = (terrain.times_answered(relation, tail) - is_stored.long()).clamp(min=0)
        degree = (terrain.degree[tail] - is_stored.long()).clamp(min=0)
        counts = torch.stack([answered.log1p() / 2, answered == 0, degree.log1p() / 2], dim=1)
        ideal = _source(embedding, relation, tail)
        return cls(embedding, units, relation, tail, units.index_select(0, tail), ideal, counts)

    def likenesses(self, claim: Tensor, relation: Tensor, entity: Tensor, is_first: bool) -> Tensor:
        """[hops, LIKENESSES] how a hop along a relation to an entity bears on a claim."""
        # Only a first hop says what the head is like.
        fits = torch.zeros(len(claim), device=claim.device)
        if is_first:
            source = _source(self.embedding, relation, entity)
            fits = (source * self.ideal.index_select(0, claim)).sum(dim=1)
        cosines = [
            pair_dots(side, self.units, claim, entity) for side in (self.tail_unit, self.ideal)
        ]
        is_tail = entity == self.tail.index_select(0, claim)
        return torch.stack([is_tail, *(_SHARPNESS * cosine for cosine in (*cosines, fits))], dim=1)


def _source(embedding: Embedding, relation: Tensor, entity: Tensor) -> Tensor:
    """The unit vector of what would have this relation to this entity."""
    inverse = (relation + embedding.num_relations) % (2 * embedding.num_relations)
    query = embedding.query(embedding.vectors(entity), embedding.relations(inverse))
    return F.normalize(query, dim=1)
