"""The loss of an embedding at each step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning import team
from reasoning.devices import fast_dtype, mixed_precision
from reasoning.embedding.adversary import Adversary, Clause
from reasoning.embedding.batches import Batch, Batches
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.models import Embedding
from reasoning.embedding.negatives import sample_negatives
from reasoning.embedding.softmax import CrossEntropy
from reasoning.walk.paths import scatter_logsumexp

_MASKED = -1e9


class _Step(NamedTuple):
    """A batch on the device, with its vectors."""

    entity: Tensor  # [queries]
    relation: Tensor
    owner: Tensor  # [answers]
    answer: Tensor
    used: Tensor  # the distinct entities
    vectors: Tensor  # theirs
    head_row: Tensor  # [queries] into those
    tail_row: Tensor  # [answers] likewise
    relations: Tensor  # [queries, width]
    queries: Tensor | None  # None where some are asked backwards, with no vector for that


class Objective:
    def __init__(self, model: Embedding, facts: FactIndex, clauses: Sequence[Clause] = ()) -> None:
        self._model, self._config, self._facts = model, model.config, facts
        self._device = model.device
        config = model.config
        self.batches = Batches(facts, config.batch_size, config.answers, config.seed)
        self._workspace: Tensor | None = None
        self._adversary = Adversary(model, clauses) if clauses else None

    def __call__(self, number: int) -> Tensor:
        config, batch = self._config, self.batches[number]
        step = self._embed(batch)
        if config.negatives == "all":
            loss = self._against_all(step)
        else:
            rng = np.random.default_rng([config.seed, number, team.rank(), 1])
            loss = self._against_samples(step, batch, rng)
        if config.relation_weight:
            loss = loss + config.relation_weight * self._naming_relations(step)
        if config.n3 or config.l2:
            entities, relations = map(self._penalty, (step.vectors, step.relations))
            each = (
                entities[step.head_row[step.owner]]
                + entities[step.tail_row]
                + relations[step.owner]
            )
            loss = loss + each.sum()
        loss = loss / self.batches.mean_answers
        return loss + config.rule_weight * self._adversary.penalty() if self._adversary else loss

    def _embed(self, batch: Batch) -> _Step:
        model = self._model
        entity, relation, owner, answer = map(self._tensor, batch)
        # One look-up, since each makes a gradient as large as the table.
        used, rows = torch.cat([entity, answer]).unique(return_inverse=True)
        vectors, (head_row, tail_row) = model.vectors(used), rows.split([len(entity), len(answer)])
        relations, queries = model.relations(relation % model.relations.num_embeddings), None
        if self._config.reciprocal:
            queries = model.query(model.drop(vectors.index_select(0, head_row)), relations)
        return _Step(
            entity, relation, owner, answer, used, vectors, head_row, tail_row, relations, queries
        )

    def _against_all(self, step: _Step) -> Tensor:
        model, queries = self._model, step.queries
        if queries is None:
            scores = model.scores(step.entity, step.relation)
        elif not model.is_dot_product:
            scores = model.match(queries, model.target(model.vectors()))
        else:
            if self._workspace is None:
                shape = len(queries) + 1, model.num_entities  # batches differ by one query at most
                self._workspace = queries.new_empty(shape, dtype=fast_dtype(self._device))
            targets = model.target(model.vectors())
            return CrossEntropy.apply(queries, targets, step.owner, step.answer, self._workspace)
        return -scores.log_softmax(dim=1)[step.owner, step.answer].sum()

    def _against_samples(self, step: _Step, batch: Batch, rng: np.random.Generator) -> Tensor:
        model, config, owner = self._model, self._config, step.owner
        drawn = sample_negatives(
            config.negatives, batch.entity, batch.relation, config.samples, self._facts, rng
        )
        entity, pool, is_false = map(self._tensor, drawn)
        # An entity is a tempting answer to its own query, and a sample would seldom hold it.
        own = torch.arange(len(entity), device=self._device)
        positives, itself = self._pair_scores(
            step, torch.cat([owner, own]), torch.cat([step.tail_row, step.head_row])
        ).split([len(owner), len(own)])
        is_loop = self._facts.contains(
            np.column_stack([batch.entity, batch.relation, batch.entity])
        )
        itself = itself.masked_fill(self._tensor(is_loop), _MASKED)
        if step.queries is None or drawn.entity is not batch.entity:
            scores = model.scores(entity, step.relation, pool)
        else:
            targets = model.target(model.vectors(pool))
            with self._rounded():
                scores = model.match(step.queries, targets).float()

        scores = scores.where(is_false, _MASKED)
        if config.loss == "softmax":
            # An estimate of the total over all entities, of which the pool is a share.
            others = scores.logsumexp(dim=1) + math.log(model.num_entities / len(pool))
            terms = torch.cat([positives, itself, others])[:, None]
            totals = scatter_logsumexp(terms, torch.cat([owner, own, own]), len(own))[:, 0]
            return (totals[owner] - positives).sum()
        scores = torch.cat([scores, itself[:, None]], dim=1)
        # Negatives count by how well they pass (Sun et al. 2019); most are too easy to teach.
        weights = scores.detach().softmax(dim=1)
        if config.loss == "logistic":
            return (F.softplus(-positives) + (weights * F.softplus(scores)).sum(dim=1)[owner]).sum()
        return (weights[owner] * (config.margin - positives[:, None] + scores[owner]).relu()).sum()

    def _pair_scores(self, step: _Step, query: Tensor, row: Tensor) -> Tensor:
        """Of these queries, each with one of the step's distinct entities."""
        model = self._model
        if step.queries is None:
            return model.triple_scores(step.entity[query], step.relation[query], step.used[row])
        targets = model.target(step.vectors).index_select(0, row)
        return model.match_pairs(step.queries.index_select(0, query), targets)

    def _naming_relations(self, step: _Step) -> Tensor:
        relation = step.relation[step.owner]
        has_vector = relation < self._model.relations.num_embeddings
        heads, tails = (
            step.vectors.index_select(0, rows[has_vector])
            for rows in (step.head_row[step.owner], step.tail_row)
        )
        with self._rounded():
            logits = self._model.relation_scores(heads, tails).float()
        return F.cross_entropy(logits, relation[has_vector], reduction="sum")

    def _rounded(self) -> torch.autocast:
        """Distances are small differences of large products, so they stay in float32."""
        is_safe = self._model.is_dot_product
        return mixed_precision(self._device, fast_dtype(self._device) if is_safe else torch.float32)

    def _penalty(self, vectors: Tensor) -> Tensor:
        """Its gradient is that of n3 * |x|^3 + l2 * x^2, for a third of the work."""
        squares, config = self._model.squares(vectors), self._config
        return (squares * (1.5 * config.n3 * squares.detach().sqrt() + config.l2)).sum(dim=1)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)
