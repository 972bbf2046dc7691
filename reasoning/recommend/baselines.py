"""Popularity, item neighbours, fact overlap, matrix factorisation and EASE."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from scipy.sparse import csr_array

from reasoning.recommend.method import Method, Weights, low_rank, sum_rows
from reasoning.recommend.protocol import Scores
from reasoning.recommend.shelf import Shelf

MOST_EASE_ITEMS = 10_000  # the most popular; its matrix is square in them
_RIDGES = (30, 3, 10, 100, 300, 1000)
_RANKS = (32, 4, 8, 16, 64, 128, 256)


def _popular(shelf: Shelf, weights: Weights) -> Scores:
    return lambda baskets: np.tile(shelf.popularity, (len(baskets), 1))


def _powers(*choices: Sequence[float]) -> Iterator[Weights]:
    return ({"powers": np.array(powers, np.float32)} for powers in product(*choices))


def _by_shared(members: csr_array, weights: Weights) -> Scores:
    """Through the groups of [items, groups], each damped by powers of its size and the items'."""
    chosen, group, offered = weights["powers"]
    counts, sizes = (members.sum(axis=axis).clip(1) for axis in (1, 0))
    into = (members.T * counts**-chosen).tocsr()
    out_of = (members * sizes**-group * counts[:, None] ** -offered).tocsr()
    return lambda baskets: (out_of @ (into @ baskets.T)).T


def _factorised(shelf: Shelf, *_: object) -> Iterator[Weights]:
    """PureSVD (Cremonesi et al. 2010), into which a new basket folds by projection."""
    from sklearn.utils.extmath import randomized_svd

    rank = min(max(_RANKS), *shelf.baskets.shape)
    vectors = randomized_svd(shelf.baskets, rank, random_state=0)[2].T
    vectors[shelf.popularity == 0] = 0  # or rounding would favour whichever is listed first
    for rank in _RANKS:
        yield dict.fromkeys(("left", "right"), vectors[:, :rank].copy())


def ease_fits(
    baskets: csr_array, device: torch.device, ridges: Sequence[float] = _RIDGES
) -> Iterator[Weights]:
    """Each item as a ridge regression on the others (Steck 2019)."""
    popularity = baskets.sum(axis=0)
    items = np.argsort(-popularity, kind="stable")[: min(MOST_EASE_ITEMS, (popularity > 0).sum())]
    gram = torch.from_numpy((baskets[:, items].T @ baskets[:, items]).toarray()).to(device)
    for ridge in ridges:
        damped = gram.clone()
        damped.diagonal().add_(ridge)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(damped))
        table = (inverse / -inverse.diagonal()).fill_diagonal_(0).contiguous()
        yield {"items": items, "table": table.cpu().numpy()}


def ease(shelf: Shelf, weights: Weights) -> Scores:
    items, table = weights["items"], weights["table"]

    def scores(baskets: np.ndarray) -> np.ndarray:
        result = np.zeros_like(baskets)
        result[:, items] = sum_rows(baskets[:, items], table)
        return result

    return scores


BASELINES = {
    "popularity": Method(lambda *_: iter([{}]), _popular),
    "neighbours": Method(
        lambda *_: _powers((0.5, 1, 0), (0, 0.5, 1), (0.5, 0.25, 0)),
        lambda shelf, weights: _by_shared(shelf.baskets.T.tocsr(), weights),
    ),
    "overlap": Method(
        lambda *_: _powers((0, 0.5), (0, 0.5, 1), (0, 0.5)),
        lambda shelf, weights: _by_shared(shelf.traits.holders, weights),
    ),
    "mf": Method(_factorised, low_rank),
    "ease": Method(lambda shelf, config, device: ease_fits(shelf.baskets, device), ease),
}
