"""Node vectors that are learned without classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from reasoning.represent.config import RepresentConfig
from reasoning.sparse import product, row_means
from reasoning.training.loop import LoopConfig, train
from reasoning.training.order import Epochs

_NODES, _RIVALS = 256, 1024  # in a step
_LEAST_STEPS, _MOST_EPOCHS = 400, 40
_WALK, _WINDOW, _NOISE = 20, 5, 5  # the last is negatives for each pair
_MARGIN = 5.0


class Vectors(NamedTuple):
    own: np.ndarray  # [nodes, dimension]
    # A link scores one end's `asking` times the other's `offered`, both ways round.
    asking: np.ndarray
    offered: np.ndarray


def factorise(
    adjacency: csr_array, words: object, config: RepresentConfig, device: torch.device
) -> Vectors:
    """The V that minimises |A - V V'|, which is from A's largest eigenvalues."""
    nodes = adjacency.shape[0]
    start, count = (
        np.random.default_rng(config.seed).random(nodes),
        min(config.dimension, nodes - 1),
    )
    values, directions = sparse.linalg.eigsh(adjacency.astype(float), count, which="LA", v0=start)
    vectors = (directions * np.sqrt(values.clip(0)))[:, ::-1].astype(np.float32)
    vectors = np.pad(vectors, ((0, 0), (0, config.dimension - count)))
    return Vectors(vectors, vectors, vectors)


def deepwalk(
    adjacency: csr_array, words: object, config: RepresentConfig, device: torch.device
) -> Vectors:
    """Skip-gram with negative sampling, over random walks (Perozzi et al. 2014)."""
    nodes, degree = adjacency.shape[0], np.diff(adjacency.indptr)
    tables = _tables([nodes, nodes], config.dimension, device)
    apart = (torch.arange(_WALK)[:, None] - torch.arange(_WALK)).abs().to(device)
    window = ((apart > 0) & (apart <= _WINDOW)).float()

    def loss(starts: np.ndarray, rng: np.random.Generator) -> Tensor:
        walks = [starts]
        for _ in range(_WALK - 1):
            here = walks[-1]
            edge = adjacency.indptr[here] + rng.integers(degree[here].clip(1))
            walks.append(np.where(degree[here], adjacency.indices.take(edge, mode="clip"), here))
        visited = torch.from_numpy(np.stack(walks, axis=1)).to(device)
        centres, contexts = (F.embedding(visited, table) for table in tables)
        noise = tables[1][rng.choice(adjacency.indices, 64)]
        near = (F.softplus(-centres @ contexts.mT) * window).sum() / window.sum() / len(starts)
        return near + _NOISE * F.softplus(centres @ noise.T).mean()

    _fit(tables, loss, nodes, 0.02, config)
    vectors = _array(F.normalize(tables[0], dim=1))
    return Vectors(vectors, vectors, vectors)


def autoencode(
    adjacency: csr_array, words: object, config: RepresentConfig, device: torch.device
) -> Vectors:
    """A node's row of the adjacency matrix, with itself, from a noisy copy of that row."""
    nodes = adjacency.shape[0]
    rows = (adjacency + sparse.eye_array(nodes, dtype=np.float32)).tocsr()
    means, [table] = (
        row_means(rows),
        (tables := _tables([nodes], config.dimension, device)),
    )
    decoder = nn.Sequential(nn.Dropout(0.3), nn.Linear(config.dimension, config.dimension)).to(
        device
    )

    def encode(chosen: np.ndarray | slice, dropout: float) -> Tensor:
        return product(means[chosen], table, dropout).tanh()

    def decode(codes: Tensor) -> Tensor:
        return 2 * F.normalize(codes + decoder(codes), dim=1)

    def loss(chosen: np.ndarray, rng: np.random.Generator) -> Tensor:
        columns = np.union1d(rows[chosen].indices, rng.integers(nodes, size=_RIVALS))
        logits = decode(encode(chosen, 0.5)) @ table[columns].T
        wanted = torch.from_numpy(means[chosen][:, columns].toarray()).to(device)
        return F.cross_entropy(logits, wanted) + 0.1 * table[columns].square().sum(dim=1).mean()

    _fit(nn.ModuleList([tables, decoder]), loss, nodes, 0.02, config)
    codes = encode(slice(None), 0)
    return Vectors(_array(F.normalize(codes, dim=1)), _array(decode(codes)), _array(table))


def propagate(
    adjacency: csr_array, words: csr_array | None, config: RepresentConfig, device: torch.device
) -> Vectors:
    """Embedding Propagation (García-Durán and Niepert 2017), on a node's identity and its words.

    For each, the mean over a node's neighbours must lie nearer to it than to a random node.
    With words, a vector is twice as long.
    """
    nodes = adjacency.shape[0]
    labels = [sparse.eye_array(nodes, dtype=np.float32, format="csr")]
    labels += [] if words is None else [row_means(words)]
    around = [row_means(adjacency) @ own for own in labels]
    tables = _tables([own.shape[1] for own in labels], config.dimension, device)

    def loss(chosen: np.ndarray, rng: np.random.Generator) -> Tensor:
        total, others = torch.zeros((), device=device), rng.integers(nodes, size=64)
        for own, near, table in zip(labels, around, tables, strict=True):
            centre = product(near[chosen], table, 0.2)
            gap = (centre - product(own[chosen], table, 0.2)).norm(dim=1, keepdim=True)
            total = (
                total
                + (_MARGIN + gap - torch.cdist(centre, product(own[others], table))).relu().mean()
            )
        return total

    _fit(tables, loss, nodes, 0.05, config)
    parts = [
        F.normalize(product(own, table), dim=1) for own, table in zip(labels, tables, strict=True)
    ]
    vectors = _array(torch.cat(parts, dim=1))
    return Vectors(vectors, vectors, vectors)


def _tables(sizes: list[int], width: int, device: torch.device) -> nn.ParameterList:
    return nn.ParameterList([0.1 * torch.randn(size, width) for size in sizes]).to(device)


def _fit(
    model: nn.Module, loss: Callable[[np.ndarray, np.random.Generator], Tensor], nodes: int,
    rate: float, config: RepresentConfig,
) -> None:  # fmt: skip
    # Each step updates whole tables, so a large graph takes larger steps rather than more.
    epochs = Epochs(nodes, max(_NODES, nodes // 100), config.seed)
    steps = min(_MOST_EPOCHS * epochs.steps, max(_LEAST_STEPS, 10 * epochs.steps))
    train(
        model,
        lambda step: loss(epochs[step], np.random.default_rng([config.seed, step])),
        LoopConfig(max(steps, 100), rate, max_gradient_norm=0, validate_every=0, seed=config.seed),
        title=config.model,
    )


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


UNSUPERVISED = {"mf": factorise, "deepwalk": deepwalk, "autoencoder": autoencode, "ep": propagate}
