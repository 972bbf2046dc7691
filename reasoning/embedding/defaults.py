"""Each model's settings for a graph that it has never met. All were chosen on validation splits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.facts import FactIndex
from reasoning.training.config import override

Settings = dict[str, Any]

_ADAMW: Settings = {"optimiser": "adamw", "learning_rate": 0.01, "initial_scale": 0.1}
_TRILINEAR: Settings = {"dimension": 1024, "epochs": 25, "answers": 8, "initial_scale": 0.03}
_BY_MODEL: dict[str, Settings] = {
    "complex": _TRILINEAR,
    "cp": _TRILINEAR | {"learning_rate": 0.15, "initial_scale": 0.001},
    "distmult": _TRILINEAR,
    "hole": _TRILINEAR | _ADAMW | {"learning_rate": 0.05, "dropout": 0.2, "initial_scale": 0.02},
    "rgcn": {"dimension": 512, "epochs": 25, "learning_rate": 0.4, "batch_size": 2048},
    "rescal": {
        "dimension": 128,
        "learning_rate": 0.2,
        "l2": 0.001,
        "dropout": 0.2,
        "initial_scale": 0.1,
    },
    "transe": {"epochs": 25, "learning_rate": 0.05, "initial_scale": 0.02},
    "murp": {"dimension": 256, "epochs": 30, "dropout": 0.1},
    "conve": _ADAMW | {"n3": 0.003},
    "ntn": _ADAMW
    | {"dimension": 48, "epochs": 30, "learning_rate": 0.08, "l2": 0.003, "dropout": 0.3},
    "ermlp": _ADAMW | {"dimension": 128, "dropout": 0.2, "initial_scale": 0.3, "samples": 256},
}
# What changes on a graph where most pairs of entities are somehow related.
_WHEN_DENSE: dict[str, Settings] = {
    "complex": {"learning_rate": 0.2},
    "cp": {"learning_rate": 0.2, "initial_scale": 0.1},
    "distmult": {"learning_rate": 0.2, "n3": 0.02, "dropout": 0.4, "initial_scale": 0.1},
    "hole": {"learning_rate": 0.1, "n3": 0.003, "dropout": 0.1, "batch_size": 128},
    "rgcn": {
        "learning_rate": 0.05,
        "n3": 0,
        "dropout": 0.2,
        "initial_scale": 0.02,
        "batch_size": 1024,
    },
    "rescal": {"dimension": 96, "n3": 0.02, "l2": 0.01, "dropout": 0, "initial_scale": 0.02},
    "transe": {"epochs": 40, "learning_rate": 0.1, "norm": 1, "dimension": 128, "l2": 0.01},
    "murp": {"epochs": 40, "learning_rate": 0.4, "n3": 0.003, "dropout": 0.2, "initial_scale": 0.3},
    "conve": {"dimension": 128, "n3": 0.001, "dropout": 0.1, "batch_size": 128},
    "ntn": {"learning_rate": 0.01, "l2": 0, "dropout": 0.5},
    "ermlp": {"learning_rate": 0.02, "initial_scale": 0.1},
}
_TRILINEAR_MODELS = ("complex", "cp", "distmult", "hole", "rgcn")
_DENSE = 0.05  # triples for each ordered pair of entities
# Scores in an epoch against all entities: where that gets slow, and where too slow.
_MEDIUM, _LARGE = 1e8, 3e9
_VAST = 300_000  # entities
_MOST_NUMBERS = 1.3e8  # in all entities' vectors: 1 GB with the optimiser's
_LEAST_STEPS, _MOST_QUERIES = 100, 5e6  # in a run


def choose_config(facts: FactIndex, given: Mapping[str, Any]) -> EmbeddingConfig:
    """The defaults for this graph, and then the user's settings."""
    model = override(EmbeddingConfig(), {"model": given.get("model", "complex")}).model
    entities, queries = facts.num_entities, len(facts.query_starts)
    usual, most = _BY_MODEL[model], 1024 if model in _TRILINEAR_MODELS else 512
    chosen = {"batch_size": 2 ** int(np.log2(np.clip(queries / 10, 64, most))), **usual}
    if model in _TRILINEAR_MODELS:
        chosen |= _for_trilinear(model, entities, queries, len(facts) / 2)
    elif entities * queries > _MEDIUM or entities > usual.get("samples", np.inf):
        chosen["negatives"] = "local"
    if len(facts) / 2 > _DENSE * entities**2:
        chosen |= _WHEN_DENSE[model]
    if given.get("loss", "softmax") != "softmax":
        chosen["negatives"] = "local"
    config = override(EmbeddingConfig(), chosen)
    if given.get("optimiser", config.optimiser) != config.optimiser:
        chosen["learning_rate"] = 0.01 if given["optimiser"] == "adamw" else 0.1

    epochs = min(config.epochs, max(4, _MOST_QUERIES // queries))
    if epochs < config.epochs and config.optimiser == "adagrad":
        # Adagrad's first steps are mostly noise, and a short run has no time to undo large ones.
        chosen["learning_rate"] = round(config.learning_rate * min(1, epochs / 25) ** 1.5, 4)
    if entities > _VAST and model in ("complex", "distmult"):
        # From random relations, so many entities take epochs to begin to agree.
        chosen |= {"start_alike": True} | ({} if "optimiser" in given else {"learning_rate": 0.1})
    chosen["epochs"] = int(max(epochs, _LEAST_STEPS // -(-queries // config.batch_size)))
    chosen["dimension"] = min(config.dimension, 2 ** max(5, int(np.log2(_MOST_NUMBERS / entities))))
    return override(EmbeddingConfig(), {**chosen, **given})


def _for_trilinear(model: str, entities: int, queries: int, triples: float) -> Settings:
    # The fewer triples an entity has, the harder its vector is held back.
    n3 = round(float(np.clip(0.3 * (entities / triples) ** 1.5, 0.01, 0.1)), 3)
    if entities * queries <= _MEDIUM:
        return {"n3": n3}
    larger: Settings = {"dimension": 512, "answers": 32} | (
        {} if model == "hole" else {"learning_rate": 0.4}
    )
    if entities * queries > _LARGE:
        return larger | {
            "n3": n3,
            "epochs": 50,
            "negatives": "local",
            "relation_weight": 0.06,
            "initial_scale": 0.001,
        }
    return larger | {
        "n3": max(n3, 0.05),
        "epochs": int(min(30, 12 * _LARGE / (entities * queries))),
        "relation_weight": 1,
        "dropout": 0.2,
        "initial_scale": 0.1,
    }
