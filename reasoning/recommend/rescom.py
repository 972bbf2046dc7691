"""RESCOM (Hildebrandt et al. 2018): RESCAL over baskets and facts, and then a projection."""

from collections.abc import Iterator

import numpy as np
import torch

from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.fitting import fit_embedding
from reasoning.embedding.models import MODELS, Embedding
from reasoning.graph import Vocabulary
from reasoning.kg.dataset import graph_of
from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.method import Method, Weights, low_rank
from reasoning.recommend.shelf import Shelf
from reasoning.seeding import seeded

_RIDGES = (1e-2, 1e-6, 1e-3, 1e-1, 1.0)  # as shares of the largest squared singular value
_STEPS, _BATCH = 500, 512


def new_factorisation(
    shelf: Shelf, config: RecommendConfig, device: torch.device
) -> tuple[Embedding, FactIndex]:
    """Baskets follow the other entities, and the last relation is "contains". Call it seeded."""
    first, contains = shelf.facts.num_nodes, len(shelf.facts.edge_vocabulary)
    basket, item = shelf.baskets.tocoo().coords
    held = np.column_stack([first + basket.astype(np.int64), np.full(len(item), contains), item])
    triples = np.concatenate([shelf.facts.id_triples(), held])
    sizes = first + shelf.baskets.shape[0], contains + 1
    facts = FactIndex(triples, *sizes)
    settings = EmbeddingConfig(
        "rescal", config.dimension, epochs=-(-_STEPS // -(-len(facts.query_starts) // _BATCH)),
        patience=0, batch_size=_BATCH, answers=8, optimiser="adamw", learning_rate=0.02,
        negatives="local", samples=512, l2=0.02, dropout=0.2, initial_scale=0.1, seed=config.seed,
    )  # fmt: skip
    graph = graph_of(triples, *(Vocabulary(map(str, range(size))) for size in sizes))
    return MODELS[settings.model](settings, graph).initialise().to(device), facts


def projections(basis: np.ndarray) -> Iterator[Weights]:
    """Onto the columns of [items, d]. A ridge on the singular values keeps a thin one harmless."""
    vectors, values, _ = np.linalg.svd(basis.astype(float), full_matrices=False)
    squares = (values / max(values.max(), 1e-30)) ** 2
    for ridge in _RIDGES:
        left = vectors * (squares / (squares + ridge))
        yield {"left": left.astype(np.float32), "right": vectors.astype(np.float32)}


def _fits(shelf: Shelf, config: RecommendConfig, device: torch.device) -> Iterator[Weights]:
    with seeded(config.seed):
        model, facts = new_factorisation(shelf, config, device)
    fit_embedding(model, facts)
    items = model.vectors()[: shelf.num_items]
    contains = model.relations.weight[facts.num_relations - 1].view(config.dimension, -1)
    return projections((items @ contains.T).detach().cpu().numpy())


RESCOM = Method(_fits, low_rank)
