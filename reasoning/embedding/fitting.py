"""Training an embedding, through the one loop."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from reasoning.embedding.adversary import Clause
from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.models import MODELS, RGCN, Embedding
from reasoning.embedding.objective import Objective
from reasoning.embedding.ranking import two_sided_mrr
from reasoning.embedding.scorer import Scorer
from reasoning.graph import Graph
from reasoning.seeding import seeded
from reasoning.training.loop import LoopConfig, Validation, train

_VALIDATIONS = 12
_VALIDATION_SCORES = 6e7  # triples times entities; validation on more would rival training
_LEAST_VALIDATED = 500


def new_model(config: EmbeddingConfig, graph: Graph, device: torch.device) -> Embedding:
    with seeded(config.seed):
        return MODELS[config.model](config, graph).initialise().to(device)


def validation_by_mrr(
    model: Scorer, valid: np.ndarray, known: FactIndex, keep: Callable[[], None]
) -> Validation:
    count = max(int(_VALIDATION_SCORES / model.num_entities), _LEAST_VALIDATED)
    sample = np.random.default_rng(0).permutation(valid)[:count]
    return Validation(
        lambda: {"MRR": two_sided_mrr(model, sample, known)} if len(sample) else {}, keep
    )


def fit_embedding(
    model: Embedding,
    facts: FactIndex,
    validation: Validation | None = None,
    folder: Path | None = None,
    clauses: Sequence[Clause] = (),
) -> None:
    config, objective = model.config, Objective(model, facts, clauses)
    # A step meets few of a large graph's entities. GPUs gain nothing, and NCCL cannot share this.
    model.entities.sparse = (
        (config.negatives != "all" and config.optimiser == "adagrad")
        and model.entities.weight.is_cpu
        and model.num_entities > 8 * (config.batch_size + config.samples)
        and not isinstance(model, RGCN)
    )
    per_epoch = objective.batches.steps_per_epoch
    loop = LoopConfig(
        steps=config.epochs * per_epoch,
        learning_rate=config.learning_rate,
        weight_decay=0.0,
        max_gradient_norm=0.0,
        validate_every=-(-config.epochs // _VALIDATIONS) * per_epoch,
        seed=config.seed,
        optimiser=config.optimiser,
        patience=config.patience,
    )
    train(model, objective, loop, title=config.model, validation=validation, folder=folder)
    model.zero_grad()
