"""What each kind of recommender provides."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.protocol import Scores
from reasoning.recommend.shelf import Shelf

Weights = dict[str, np.ndarray]


class Method(NamedTuple):
    # One fit for each setting worth trying, the usual one first. Validation picks among them.
    fits: Callable[[Shelf, RecommendConfig, torch.device], Iterator[Weights]]
    scorer: Callable[[Shelf, Weights], Scores]


def sum_rows(baskets: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`baskets @ table`, reading only the rows of items that were chosen."""
    chosen = np.flatnonzero(baskets.any(axis=0))
    return baskets[:, chosen] @ table[chosen]


def low_rank(shelf: Shelf, weights: Weights) -> Scores:
    return lambda baskets: sum_rows(baskets, weights["left"]) @ weights["right"].T
