"""What the ranker and every task need of a model, and how its scores are taken in pieces."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from reasoning.errors import ModelError
from reasoning.heap import tidy_heap

_FLOATS = 1 << 22  # scored at once
_LEAST_QUERIES = 32  # with fewer, reading the entities' vectors is all the cost
_TRIPLES = 512


class Scorer(Protocol):
    num_entities: int
    num_relations: int
    floats_per_score: int
    effort: int  # of a query, against an embedding's; the more, the fewer are calibrated on

    def scores(self, entity: Tensor, relation: Tensor, candidates: Tensor | None = None) -> Tensor:
        """[queries, candidates]. Relation r + R asks for the head of relation r."""

    def triple_scores(self, entity: Tensor, relation: Tensor, answer: Tensor) -> Tensor: ...

    @property
    def device(self) -> torch.device: ...


def query_runs(scorer: Scorer, count: int, candidates: int | None = None) -> Iterator[slice]:
    """Of so many queries, as many at a time as can be scored in bounded memory."""
    size = max(_FLOATS // (candidates or scorer.num_entities), _LEAST_QUERIES)
    size = max(1, min(size // scorer.floats_per_score, _TRIPLES))
    for start in range(0, count, size):
        tidy_heap()
        yield slice(start, start + size)


@torch.no_grad()
def score_queries(
    scorer: Scorer, queries: np.ndarray, candidates: np.ndarray | None = None
) -> Iterator[tuple[slice, Tensor]]:
    """Runs of the [n, 2 or more] queries, with their scores, which the caller may overwrite."""
    device = scorer.device
    offered = None if candidates is None else torch.from_numpy(candidates).to(device)
    for rows in query_runs(scorer, len(queries), None if candidates is None else len(candidates)):
        entity, relation = torch.from_numpy(queries[rows, :2]).to(device).T
        yield rows, _finite(scorer.scores(entity, relation, offered))


@torch.no_grad()
def score_triples(scorer: Scorer, triples: np.ndarray) -> np.ndarray:
    scores = np.empty(len(triples), dtype=np.float32)
    for start in range(0, len(triples), _TRIPLES):
        part = torch.from_numpy(triples[start : start + _TRIPLES]).to(scorer.device)
        scores[start : start + _TRIPLES] = _finite(scorer.triple_scores(*part.T)).cpu().numpy()
    return scores


def _finite(scores: Tensor) -> Tensor:
    if not scores.sum().isfinite():
        raise ModelError("the model gives scores that are NaN or infinite")
    return scores
