"""What the ranker and every task need of a model, and how its scores are taken in pieces."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from reasoning.errors import ModelError
from reasoning.heap import tidy_heap

_FLOATS = 1 << 22  # scored at once
_LEAST_QUERIES = 32  # with fewer, reading the entities' vectors is all the cost
_TRIPLES = 512


class Scorer(Protocol):
    num_entities: int
    num_relations: int
    floats_per_score: int

    def scores(self, entity: Tensor, relation: Tensor, candidates: Tensor | None = None) -> Tensor:
        """[queries, candidates]. Relation r + R asks for the head of relation r."""

    def triple_scores(self, entity: Tensor, relation: Tensor, answer: Tensor) -> Tensor: ...

    def parameters(self) -> Iterator[nn.Parameter]: ...


def device_of(scorer: Scorer) -> torch.device:
    return next(scorer.parameters()).device


@torch.no_grad()
def score_queries(
    scorer: Scorer, queries: np.ndarray, candidates: np.ndarray | None = None
) -> Iterator[tuple[slice, Tensor]]:
    """Runs of the [n, 2 or more] queries, with their scores, which the caller may overwrite."""
    device = device_of(scorer)
    offered = None if candidates is None else torch.from_numpy(candidates).to(device)
    width = scorer.num_entities if candidates is None else len(candidates)
    size = max(_FLOATS // width, _LEAST_QUERIES)
    size = max(1, min(size // scorer.floats_per_score, _TRIPLES))
    for start in range(0, len(queries), size):
        tidy_heap()
        rows = slice(start, start + size)
        entity, relation = torch.from_numpy(queries[rows, :2]).to(device).T
        yield rows, _finite(scorer.scores(entity, relation, offered))


@torch.no_grad()
def score_triples(scorer: Scorer, triples: np.ndarray) -> np.ndarray:
    scores = np.empty(len(triples), dtype=np.float32)
    for start in range(0, len(triples), _TRIPLES):
        part = torch.from_numpy(triples[start : start + _TRIPLES]).to(device_of(scorer))
        scores[start : start + _TRIPLES] = _finite(scorer.triple_scores(*part.T)).cpu().numpy()
    return scores


def _finite(scores: Tensor) -> Tensor:
    if not scores.sum().isfinite():
        raise ModelError("the model gives scores that are NaN or infinite")
    return scores
