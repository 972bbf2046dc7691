"""Weights for sparse features of answers, by a softmax over sampled rivals and an elastic net."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from reasoning.embedding.facts import FactIndex
from reasoning.embedding.scorer import query_runs

if TYPE_CHECKING:
    from reasoning.rules.ranker import ChainRanker

_RIVALS = 48  # drawn for each query
_L1, _L2, _WARMTH_L2 = 0.05, 0.5, 20  # against the sum of the queries' losses
_ITERATIONS = 80
_NEVER = 1e-20


class Lists(NamedTuple):
    """Each query's answer and rivals, one after another."""

    sizes: np.ndarray  # [queries]
    entity: np.ndarray  # [candidates]
    is_answer: np.ndarray  # [candidates]
    offsets: np.ndarray  # [candidates] the log of how many entities each stands for
    base: np.ndarray  # [candidates] scores
    features: csr_array  # [candidates, features]


def fit_weights(
    model: ChainRanker, triples: np.ndarray, known: FactIndex, hints: np.ndarray
) -> np.ndarray:
    """One for each feature, and last for the base scores.

    A weight strays from a common function of its [features, any] hints only as the data asks.
    """
    count = len(hints)
    if not len(triples):
        return np.append(np.zeros(count), 1)
    sizes, _, is_answer, offsets, base, features = rival_lists(model, triples, known, count)[1]
    starts, hints = sizes.cumsum() - sizes, np.column_stack([np.ones(count), hints])
    # Scaled by their curvature, common and rare features converge alike.
    uses = features[is_answer].power(2).sum(axis=0)
    scale = 1 / np.sqrt(0.2 * uses + _L2)
    shared_scale = 1 / np.sqrt(0.2 * np.square(features[is_answer] @ hints).sum(axis=0) + _L2)
    base_scale = 1 / np.sqrt(len(sizes))

    def unpack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """An own weight is the difference of two positive ones, which makes its L1 norm smooth."""
        up, down = values[: 2 * count].reshape(2, -1) * scale
        return up, down, values[2 * count : -1] * shared_scale, values[-1] * base_scale

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        up, down, shared, warmth = unpack(values)
        own = up - down
        logits = (
            features @ (own + hints @ shared).astype(np.float32) + (1 + warmth) * base + offsets
        )
        logits -= np.maximum.reduceat(logits, starts).repeat(sizes)
        totals = np.add.reduceat(chances := np.exp(logits), starts)
        errors = chances / totals.repeat(sizes) - is_answer
        slope = errors.astype(np.float32) @ features
        squares = _L2 * (own @ own + shared @ shared) + _WARMTH_L2 * warmth**2
        penalty = _L1 * (up + down).sum() + squares / 2
        slopes = (
            (_L1 + slope + _L2 * own) * scale,
            (_L1 - slope - _L2 * own) * scale,
            (slope @ hints + _L2 * shared) * shared_scale,
            [(errors @ base + _WARMTH_L2 * warmth) * base_scale],
        )
        return np.log(totals).sum() - logits[is_answer].sum() + penalty, np.concatenate(slopes)

    lowest = np.append(np.zeros(2 * count), np.full(hints.shape[1] + 1, -np.inf))
    fitted = minimize(
        loss, np.zeros(len(lowest)), jac=True, method="L-BFGS-B", bounds=Bounds(lowest),
        options={"maxiter": _ITERATIONS, "ftol": 1e-6},
    )  # fmt: skip
    up, down, shared, warmth = unpack(fitted.x)
    return np.append(up - down + hints @ shared, 1 + warmth)


@torch.no_grad()
def rival_lists(
    model: ChainRanker, triples: np.ndarray, known: FactIndex, features: int
) -> tuple[np.ndarray, Lists]:
    """The triples in a new order, and their lists."""
    generator = torch.Generator().manual_seed(model.config.seed)
    triples = triples[triples[:, 1].argsort(kind="stable")]
    runs = query_runs(model, len(triples))
    parts = [_lists(model, triples[rows], known, features, generator) for rows in runs]
    *arrays, matrices = zip(*parts, strict=True)
    return triples, Lists._make([*map(np.concatenate, arrays), sparse.vstack(matrices, "csr")])


def _lists(
    model: ChainRanker,
    triples: np.ndarray,
    known: FactIndex,
    count: int,
    generator: torch.Generator,
) -> Lists:
    entity, relation, answer = triples.T
    firings, width = model.features(entity, relation), model.num_entities
    base = model.base_scores(entity, relation).cpu().log_softmax(dim=1)
    # A rival is drawn for its base score, or for having many features.
    featured = torch.from_numpy(firings.total(np.ones(len(firings.rule)), len(entity))).square_()
    chance = torch.full_like(base, _NEVER)
    for part in (base.clamp(min=-30).exp_(), featured):
        part[known.answers(entity, relation)] = 0
        chance += part / part.sum(dim=1, keepdim=True).clamp(min=_NEVER)
    drawn = chance.multinomial(_RIVALS, replacement=True, generator=generator).numpy()
    first = np.arange(len(entity)) * width
    cells, draws = np.unique(np.column_stack([answer, drawn]) + first[:, None], return_counts=True)
    query, own_chance = cells // width, chance.numpy().ravel()[cells]
    is_answer = cells == (first + answer)[query]
    offsets = np.log(draws * chance.sum(dim=1).numpy()[query] / (_RIVALS * own_chance))
    offsets[own_chance < 2 * _NEVER] = -50  # drawn only if every entity is a known answer
    offsets[is_answer] = 0

    place = np.full(len(entity) * width, -1, dtype=np.int32)
    place[cells] = np.arange(len(cells))
    given = firings.answers.tocoo()
    row, column = given.coords
    candidate = place[first[firings.query][row] + column]
    is_listed = candidate >= 0
    places = candidate[is_listed], firings.rule[row[is_listed]].astype(np.int32)
    features = csr_array((given.data[is_listed], places), (len(cells), count))
    return Lists(
        np.bincount(query), cells % width, is_answer, offsets, base.numpy().ravel()[cells], features
    )
