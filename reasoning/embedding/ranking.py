"""The one ranker. Scores that tie share their mean rank."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from reasoning.embedding.facts import FactIndex, backwards, is_seen
from reasoning.embedding.scorer import Scorer, score_queries, score_triples

HITS = (1, 3, 5, 10)
_PAIRS = 256  # whose relations are ranked at once


@dataclass
class Tally:
    """Sums over ranks, so that memory does not grow with their number."""

    count: int = 0
    sums: np.ndarray = field(default_factory=lambda: np.zeros(2 + len(HITS)))

    def add(self, ranks: np.ndarray) -> None:
        self.count += len(ranks)
        self.sums += [(1 / ranks).sum(), ranks.sum(), *((ranks <= k).sum() for k in HITS)]

    def miss(self, count: int, candidates: int) -> None:
        """Questions that cannot be scored: never a hit, and ranked after every candidate."""
        self.count += count
        self.sums[1] += count * (candidates + 1)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.count + other.count, self.sums + other.sums)

    def figures(self) -> dict[str, float]:
        names = ("mrr", "mr", *(f"hits@{k}" for k in HITS))
        return dict(zip(names, (self.sums / self.count).tolist(), strict=True))


def ranks(
    scores: Tensor, answers: np.ndarray, hidden: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's answer's rank: without the row's other `hidden` (row, column) places, and raw.

    `scores` is overwritten.
    """
    columns = torch.from_numpy(answers).to(scores.device)[:, None]
    # A better candidate counts 1, a tie a half, a worse one 0: that is (1 + sign) / 2.
    signs = scores.sub_(scores.gather(1, columns)).sign_()
    raw = (signs.sum(dim=1).cpu().double().numpy() + signs.shape[1] + 1) / 2
    row, column = (part[hidden[1] != answers[hidden[0]]] for part in hidden)
    ahead = (signs[row, column].cpu().numpy() + 1) / 2
    return raw - np.bincount(row, ahead, len(raw)), raw


def rank_side(
    scorer: Scorer, triples: np.ndarray, known: FactIndex, side: str
) -> tuple[Tally, Tally]:
    """Filtered and raw."""
    seen, tallies = triples[is_seen(triples)], (Tally(), Tally())
    if side == "relation":
        results, candidates = _rank_relations(scorer, seen, known), scorer.num_relations
    else:
        queries = seen if side == "tail" else backwards(seen, scorer.num_relations)
        results, candidates = _rank_entities(scorer, queries, known), scorer.num_entities
    for result in results:
        for tally, values in zip(tallies, result, strict=True):
            tally.add(values)
    for tally in tallies:
        tally.miss(len(triples) - len(seen), candidates)
    return tallies


def two_sided_mrr(scorer: Scorer, triples: np.ndarray, known: FactIndex) -> float:
    heads, tails = (rank_side(scorer, triples, known, side)[0] for side in ("head", "tail"))
    return (heads + tails).figures()["mrr"]


def every_relation(pairs: np.ndarray, num_relations: int) -> np.ndarray:
    """[pairs * relations, 3] from triples whose relation is ignored."""
    triples = pairs.repeat(num_relations, axis=0)
    triples[:, 1] = np.arange(len(triples)) % num_relations
    return triples


def relation_scores(scorer: Scorer, triples: np.ndarray) -> np.ndarray:
    """The sum over both directions, which is comparable between relations."""
    return sum(
        score_triples(scorer, way) for way in (triples, backwards(triples, scorer.num_relations))
    )  # type: ignore[return-value]


def _rank_entities(
    scorer: Scorer, queries: np.ndarray, known: FactIndex
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    queries = queries[queries[:, 1].argsort(kind="stable")]  # some models loop over relations
    for rows, scores in score_queries(scorer, queries):
        entity, relation, answer = queries[rows].T
        yield ranks(scores, answer, known.answers(entity, relation))


def _rank_relations(
    scorer: Scorer, triples: np.ndarray, known: FactIndex
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(triples), _PAIRS):
        pairs = triples[start : start + _PAIRS]
        candidates = every_relation(pairs, scorer.num_relations)
        scores = torch.from_numpy(relation_scores(scorer, candidates)).view(len(pairs), -1)
        row, column = known.contains(candidates).reshape(len(pairs), -1).nonzero()
        yield ranks(scores, pairs[:, 1], (row, column))
