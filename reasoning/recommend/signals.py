"""The signs that an item belongs with a basket, from past baskets and from facts."""

import numpy as np
import torch
from scipy import sparse

from reasoning.recommend.baselines import ease, ease_fits
from reasoning.recommend.method import Weights
from reasoning.recommend.shelf import LINK, Shelf

SIGNALS = 16
_RIDGE = 100
_PRIOR = 20  # pairs


def fit_signals(shelf: Shelf, device: torch.device) -> Weights:
    [regression] = ease_fits(shelf.baskets, device, [_RIDGE])
    return regression | {"bonds": _bonds(shelf), "fame": _fame(shelf)}


class Signals:
    def __init__(self, shelf: Shelf, weights: Weights) -> None:
        baskets, holders, popularity = shelf.baskets, shelf.traits.holders, shelf.popularity
        self._ease, self._holders, self._having = ease(shelf, weights), holders, holders.T.tocsr()
        sizes = baskets.sum(axis=1).clip(1)
        self._likeness = (baskets / np.sqrt(sizes)[:, None] / (1 + popularity) ** 0.25).tocsr()
        self._containing = baskets.T.tocsr()
        self._bonds, self._rarity = weights["bonds"][:, None], 1 / shelf.traits.sizes[:, None]
        self._taste = 1 / (self._having @ popularity + 20)[:, None]
        self._damping = holders.sum(axis=1).clip(1)[:, None] ** -0.5
        facts = np.bincount(shelf.own_facts[:, 0], minlength=shelf.num_items)
        self._fixed = np.array(
            [np.log1p(popularity), popularity == 0, weights["fame"], np.log1p(facts) / 2],
            np.float32,
        )

    def __call__(self, baskets: np.ndarray) -> np.ndarray:
        """[SIGNALS, baskets, items]"""
        sizes = baskets.sum(axis=1)
        alike = self._likeness @ baskets.T / np.sqrt(sizes)
        alike /= alike.sum(axis=0).clip(1e-9)
        sharper = alike**3
        near, nearest = (
            self._containing @ votes for votes in (alike, sharper / sharper.sum(axis=0).clip(1e-30))
        )
        traits, spread = self._having @ baskets.T, self._having @ (baskets.T * self._damping)
        by_trait = (
            30 * self._bonds * traits,
            30 * self._bonds * traits * (traits - 1),  # shared with several of the chosen
            30 * self._bonds**2 * traits,  # which is mostly the strongest bond
            30 * self._rarity * traits,
            3000 * self._taste * (self._having @ near),  # had by what like baskets hold
            300 * self._bonds * spread,
            100 * self._rarity**0.5 * spread,
        )
        by_item = [self._holders @ weights for weights in by_trait]
        for damped in by_item[-2:]:  # as a cosine is, for an item with many facts
            damped *= self._damping
        regressed = self._ease(baskets)
        signals = np.empty((SIGNALS, *baskets.shape), dtype=np.float32)
        for row, values in enumerate((100 * abs(regressed.T), 300 * near, 100 * nearest, *by_item)):
            np.log1p(values.T, out=signals[row])
        np.copysign(signals[0], regressed, out=signals[0])
        signals[-6] = np.log(sizes)[:, None]
        signals[-5] = signals[3].max(axis=1, keepdims=True)
        signals[-4:] = self._fixed[:, None]
        return signals


def _bonds(shelf: Shelf) -> np.ndarray:
    """[traits] the chance that two of its holders share a basket, from its relation and size."""
    traits, is_met = shelf.traits, (shelf.popularity > 0).astype(np.float32)
    meetings = shelf.baskets @ traits.holders
    meetings.data *= meetings.data - 1
    met, partners = traits.holders.T @ is_met, (traits.sizes - 1).clip(1)
    kind = 2 * traits.relation + (traits.value == LINK)
    observed, chances = meetings.sum(axis=0), met * (met - 1) / partners
    rates = np.full(len(kind), usual := max(observed.sum() / max(chances.sum(), 1), 1e-9))
    # Each finer group strays from the one before only as far as its own cases say.
    for group in (kind, 32 * kind + np.log2(partners).astype(int)):
        seen, expected = (np.bincount(group, x)[group] for x in (observed, chances))
        rates = (seen + _PRIOR * rates) / (expected + _PRIOR)
    return (rates / usual / partners).astype(np.float32)


def _fame(shelf: Shelf) -> np.ndarray:
    """[items] the log-popularity that its facts alone suggest."""
    from sklearn.linear_model import Ridge

    is_met, (item, relation, _) = shelf.popularity > 0, shelf.own_facts.T
    if not len(item) or not is_met.any():
        return np.zeros(shelf.num_items, dtype=np.float32)
    counts = sparse.csr_array(
        (np.ones(len(item)), (item, relation)), (shelf.num_items, relation.max() + 1)
    )
    inputs = sparse.hstack([3 * counts.log1p(), shelf.traits.holders], "csr")
    fitted = Ridge(alpha=30).fit(inputs[is_met], np.log(shelf.popularity[is_met]))
    return fitted.predict(inputs).astype(np.float32)
