"""How a recommender is tested: whole baskets are held out, and part of each is hidden."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from reasoning.embedding.facts import find
from reasoning.embedding.ranking import Tally, ranks
from reasoning.errors import ModelError
from reasoning.recommend.shelf import Shelf
from reasoning.sparse import ones_at

TRAIN, VALID, TEST = range(3)
_BASKET_SHARES, _ITEM_SHARES = (0.7, 0.2), (0.7, 0.1)  # the rest are for the test
_CELLS = 1 << 19  # baskets times items, scored at once

Scores = Callable[[np.ndarray], np.ndarray]  # from [baskets, items] of 0 and 1, to the same shape


class Split(NamedTuple):
    basket: np.ndarray  # [baskets] TRAIN, VALID or TEST
    item: np.ndarray  # [items] likewise; all are TRAIN unless some start cold


class Quiz(NamedTuple):
    shown: csr_array  # [baskets, items]
    hidden: csr_array
    candidates: np.ndarray  # the items that are ranked


def split(shelf: Shelf, seed: int, cold_start: bool) -> Split:
    rng = np.random.default_rng(seed)

    def parts(count: int, shares: tuple[float, float]) -> np.ndarray:
        return np.searchsorted(np.cumsum(shares) * count, rng.permutation(count) + 0.5)

    baskets, items = parts(shelf.baskets.shape[0], _BASKET_SHARES), np.full(shelf.num_items, TRAIN)
    if cold_start:
        described = np.unique(shelf.own_facts[:, 0])
        items[described] = parts(len(described), _ITEM_SHARES)
    return Split(baskets, items)


def quiz(baskets: csr_array, item_parts: np.ndarray, part: int, seed: int) -> Quiz:
    """Half of each basket is hidden; in a cold start, those of its items that are this part's."""
    baskets.sort_indices()
    basket, item = baskets.tocoo().coords
    if item_parts.any():
        is_shown, is_hidden = item_parts[item] == TRAIN, item_parts[item] == part
        candidates = np.flatnonzero(item_parts == part)
    else:
        is_hidden = hide_half(baskets, np.random.default_rng([seed, part]))
        is_shown, candidates = ~is_hidden, np.arange(len(item_parts))
    shown, hidden = (ones_at(basket[m], item[m], baskets.shape) for m in (is_shown, is_hidden))
    usable = np.flatnonzero(np.diff(shown.indptr) * np.diff(hidden.indptr))
    return Quiz(shown[usable], hidden[usable], candidates)


def hide_half(baskets: csr_array, rng: np.random.Generator) -> np.ndarray:
    """A mask over the stored cells."""
    sizes = np.diff(baskets.indptr)
    basket = np.arange(len(sizes)).repeat(sizes)
    turn = (basket + rng.random(len(basket))).argsort().argsort() - baskets.indptr[basket]
    return turn < sizes[basket] // 2


def runs(baskets: csr_array) -> list[slice]:
    size = max(1, _CELLS // baskets.shape[1])
    return [slice(start, start + size) for start in range(0, baskets.shape[0], size)]


def measure(scores: Scores, asked: Quiz) -> dict[str, float]:
    """An item is ranked against none of its basket's others. Empty if nothing is asked."""
    tally, near_top = Tally(), 0
    for rows in runs(asked.shown):
        shown, hidden = asked.shown[rows], asked.hidden[rows]
        given = scores(shown.toarray())[:, asked.candidates]
        if not np.isfinite(given).all():
            raise ModelError("the model gives scores that are NaN or infinite")
        basket, answer = hidden[:, asked.candidates].tocoo().coords
        others = (shown + hidden)[:, asked.candidates].tocoo().coords
        for start in range(0, len(basket), step := max(1, 8 * _CELLS // given.shape[1])):
            own, answers = basket[start : start + step], answer[start : start + step]
            row, place = find(others[0], own)
            filtered, _ = ranks(
                torch.from_numpy(given[own]), answers.astype(np.int64), (row, others[1][place])
            )
            tally.add(filtered)
            near_top += int((filtered <= 0.1 * len(asked.candidates)).sum())
    return tally.figures() | {"hits@10%": near_top / tally.count} if tally.count else {}
