"""Path queries (Guu et al. 2015): where a chain of relations leads, through missing facts too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from reasoning.embedding.facts import FactIndex, backwards, is_seen
from reasoning.embedding.ranking import Tally, ranks
from reasoning.embedding.scorer import Scorer
from reasoning.kg.completion import best_answers
from reasoning.kg.dataset import Dataset
from reasoning.kg.logistic import sigmoid

MAX_HOPS = 8
_BEAM, _GUESSES = 64, 64  # entities that go on from each hop, and new answers tried from each


class Reached(NamedTuple):
    """Likeliest first."""

    trails: np.ndarray  # [ends, hops + 1] the entities of the best way to each end
    chance: np.ndarray  # [ends] the product over its hops, where a known fact counts 1


def follow(
    scorer: Scorer,
    known: FactIndex,
    false: FactIndex,
    calibration: np.ndarray,
    start: int,
    relations: Sequence[int],
) -> Reached:
    trails, chance = np.array([[start]]), np.ones(1)
    for relation in relations:
        queries = np.column_stack([trails[:, -1], np.full(len(trails), relation)])
        parts = [(*(found := known.answers(*queries.T)), np.ones(len(found[0])))]
        for answers in best_answers(scorer, known, false, queries[:_BEAM], _GUESSES):
            parts.append((answers.query, answers.entity, sigmoid(answers.log_odds(calibration))))
        parent, end, hop = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-(chance := chance[parent] * hop), kind="stable")
        best = order[np.sort(np.unique(end[order], return_index=True)[1])]
        trails, chance = np.column_stack([trails[parent[best]], end[best]]), chance[best]
    return Reached(trails, chance)


def rank_paths(
    scorer: Scorer, dataset: Dataset, calibration: np.ndarray, split: str, hops: int, count: int
) -> tuple[Tally, Tally]:
    """Filtered and raw, over random paths whose end no chain of training triples reaches."""
    rng, tallies = np.random.default_rng(0), (Tally(), Tally())
    held = dataset.held[split][is_seen(dataset.held[split])]
    for triple in rng.permutation(held):
        start, relations, end = _path_through(triple, hops, dataset.known, rng)
        if end in _ends(dataset.trained, start, relations):
            continue
        trails, chance = follow(
            scorer, dataset.trained, dataset.false, calibration, start, relations
        )
        scores = np.zeros((1, scorer.num_entities))
        scores[0, trails[:, -1]] = chance
        others = _ends(dataset.known, start, relations)
        results = ranks(torch.from_numpy(scores), np.array([end]), (0 * others, others))
        for tally, result in zip(tallies, results, strict=True):
            tally.add(result)
        if tallies[0].count == count:
            break
    return tallies


def _path_through(
    triple: np.ndarray, hops: int, facts: FactIndex, rng: np.random.Generator
) -> tuple[int, list[int], int]:
    """A walk that grows from the triple at random ends, and is read in a random direction."""
    path = triple[None]
    for _ in range(hops - 1):
        if rng.random() < 0.5:
            path = backwards(path, facts.num_relations)[::-1]
        path = np.vstack([path, rng.choice(facts.about(path[-1:, 2])[1])])
    if rng.random() < 0.5:
        path = backwards(path, facts.num_relations)[::-1]
    return path[0, 0], path[:, 1].tolist(), path[-1, 2]


def _ends(facts: FactIndex, start: int, relations: Sequence[int]) -> np.ndarray:
    ends = np.array([start])
    for relation in relations:
        ends = np.unique(facts.answers(ends, np.full(len(ends), relation))[1])
    return ends
