"""What all embedding models share: vectors, and scoring many candidates at once."""

from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.embedding.config import EmbeddingConfig
from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.precision import quick_linear

MAX_NUMBERS = 4_000_000_000
_MANY = 64  # queries, from which the quicker product repays its set-up
_CHUNK = 1 << 22  # floats held at once


class Embedding(nn.Module):
    """A triple's score is `match(query(head, relation), target(tail))`.

    A model overrides `query`, and the other two unless they are plain.
    """

    is_dot_product: ClassVar[bool] = True  # which lets training take a faster way
    floats_per_score = 1  # held while matching
    effort = 1

    def __init__(self, config: EmbeddingConfig, graph: Graph) -> None:
        super().__init__()
        self.config, self.dimension = config, config.dimension
        self.num_entities, self.num_relations = graph.num_nodes, len(graph.edge_vocabulary)
        entity_width, relation_width = self.widths()
        rows = self.num_relations * (1 + config.reciprocal)
        numbers = self.num_entities * entity_width + (rows + config.batch_size) * relation_width
        if numbers > MAX_NUMBERS:
            raise InputError(
                f"this model needs {numbers:,} numbers, and the limit is {MAX_NUMBERS:,}; "
                "lower the dimension or the batch size"
            )
        self.entities, self.relations = (
            nn.Embedding.from_pretrained(torch.empty(shape), freeze=False)
            for shape in ((self.num_entities, entity_width), (rows, relation_width))
        )
        self.drop = nn.Dropout(config.dropout)

    @property
    def device(self) -> torch.device:
        return self.entities.weight.device

    def initialise(self) -> Self:
        """Left to those who train, since filling a large table takes seconds."""
        for table in (self.entities, self.relations):
            nn.init.normal_(table.weight, std=self.config.initial_scale)
        if self.config.start_alike:
            self.relations.weight.data += self.likeness()
        return self

    def likeness(self) -> Tensor:
        """The relation that holds between entities with like vectors, where that is not 0."""
        return torch.zeros(())

    def widths(self) -> tuple[int, int]:
        """Of an entity's vector, and of a relation's."""
        return self.dimension, self.dimension

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        """[n, any width] from [n, widths] vectors."""
        raise NotImplementedError

    def target(self, tail: Tensor) -> Tensor:
        return tail

    def match(self, queries: Tensor, targets: Tensor) -> Tensor:
        """[..., queries, targets]"""
        return dot(queries, targets)

    def pair(self, head: Tensor, tail: Tensor) -> Tensor | None:
        """What a relation's vector is multiplied by, if the score is linear in it."""
        return None

    def squares(self, vectors: Tensor) -> Tensor:
        """The squared sizes that the N3 and L2 penalties weigh."""
        return vectors * vectors

    def vectors(self, entity: Tensor | None = None) -> Tensor:
        """Of these entities, or of all."""
        return self.entities.weight if entity is None else self.entities(entity)

    def scores(self, entity: Tensor, relation: Tensor, candidates: Tensor | None = None) -> Tensor:
        """[queries, candidates], by default for all entities."""
        asked, offered = self.drop(self.vectors(entity)), self.vectors(candidates)
        is_ahead = relation < self.relations.num_embeddings
        if is_ahead.all():
            return self.match(self.query(asked, self.relations(relation)), self.target(offered))
        # With no vector for reading backwards, the candidates are the heads.
        scores = asked.new_empty(len(entity), len(offered))
        if is_ahead.any():
            scores[is_ahead] = self.scores(entity[is_ahead], relation[is_ahead], candidates)
        for backward in relation[~is_ahead].unique():
            vector = self.relations(backward - self.num_relations).expand(len(offered), -1)
            rows = relation == backward
            scores[rows] = self.match(self.query(offered, vector), self.target(asked[rows])).T
        return scores

    def triple_scores(self, entity: Tensor, relation: Tensor, answer: Tensor) -> Tensor:
        """[triples]"""
        rows = self.relations.num_embeddings
        head, tail = entity.where(relation < rows, answer), answer.where(relation < rows, entity)
        queries = self.query(self.drop(self.vectors(head)), self.relations(relation % rows))
        return self.match_pairs(queries, self.target(self.vectors(tail)))

    def match_pairs(self, queries: Tensor, targets: Tensor) -> Tensor:
        return self.match(queries[:, None], targets[:, None]).flatten()

    def relation_scores(self, head: Tensor, tail: Tensor) -> Tensor:
        """[pairs, the model's relations], from their vectors."""
        relations = self.relations(torch.arange(self.relations.num_embeddings, device=head.device))
        if (pair := self.pair(head, tail)) is not None:
            return pair @ relations.T
        parts, step = [], max(1, _CHUNK // relations.numel())
        for heads, tails in zip(head.split(step), tail.split(step), strict=True):
            queries = self.query(
                heads.repeat_interleave(len(relations), 0), relations.repeat(len(heads), 1)
            )
            queries = queries.view(len(heads), len(relations), -1)
            parts.append(self.match(queries, self.target(tails)[:, None])[..., 0])
        return torch.cat(parts)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """[..., first, second]"""
    if first.shape[-2] == second.shape[-2] == 1:  # many tiny matrix products are slow
        return (first * second).sum(dim=-1, keepdim=True)
    if first.ndim == 2 and len(first) >= _MANY and not torch.is_grad_enabled():
        return quick_linear(first, second.contiguous())
    return first @ second.mT


def with_ones(vectors: Tensor) -> Tensor:
    return F.pad(vectors, (0, 1), value=1.0)
