"""How representations are tested: splits of the classes, and held-out edges."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from reasoning.errors import InputError
from reasoning.represent.config import RepresentConfig
from reasoning.represent.reading import NO_CLASS
from reasoning.represent.unsupervised import Vectors
from reasoning.sparse import ones_at

_MOST_VALIDATED = 500
_HELD_EDGES = 0.1


class Split(NamedTuple):
    taught: np.ndarray
    checked: np.ndarray  # by which training stops
    asked: np.ndarray


def folds(classes: np.ndarray, config: RepresentConfig) -> Iterator[Split]:
    order, count = _by_class(classes, np.random.default_rng(config.seed)), config.splits
    if not 2 <= count <= len(order):
        raise InputError(f"splits must be from 2 to the number of graphs, {len(order)}")
    for fold in range(count):
        yield Split(np.delete(order, np.s_[fold::count]), order[:0], order[fold::count])


def few_labels(classes: np.ndarray, config: RepresentConfig) -> Iterator[Split]:
    rng, sizes = np.random.default_rng(config.seed), np.bincount(classes[classes != NO_CLASS])
    for _ in range(config.splits):
        order = _by_class(classes, rng)
        turn = np.arange(len(order)) - classes[order].searchsorted(classes[order])
        is_taught = turn < np.minimum(config.labels, -(-sizes // 2))[classes[order]]
        if not len(rest := rng.permutation(order[~is_taught])):
            raise InputError("measuring accuracy needs some class with two or more nodes")
        checked = min(_MOST_VALIDATED, len(rest) // 3)
        yield Split(order[is_taught], rest[:checked], rest[checked:])


def link_auc(whole: csr_array, learn: Callable[[csr_array], Vectors], seed: int) -> float | None:
    """Held-out edges against as many pairs that have none. None if there are too few of either."""
    rng, edges = np.random.default_rng(seed), np.column_stack(whole.tocoo().coords)
    edges = rng.permutation(edges[edges[:, 0] < edges[:, 1]])
    held, kept = np.split(edges, [int(_HELD_EDGES * len(edges))])
    pairs = rng.integers(whole.shape[0], size=(4 * len(held) + 1, 2))
    is_apart = (whole[pairs[:, 0], pairs[:, 1]] == 0) & (pairs[:, 0] != pairs[:, 1])
    if not len(pairs := pairs[is_apart][: len(held)]):
        return None
    _, asking, offered = learn(ones_at(kept.T.ravel(), kept.T[::-1].ravel(), whole.shape))
    first, second = np.concatenate([held, pairs]).T
    scores = (asking[first] * offered[second] + asking[second] * offered[first]).sum(axis=1)
    return float(roc_auc_score(np.arange(len(scores)) < len(held), scores))


def _by_class(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(np.flatnonzero(classes != NO_CLASS))
    return order[classes[order].argsort(kind="stable")]
