"""A trained model with its data, as one checkpoint, so that it answers and is evaluated alone."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from reasoning.embedding.models import MODELS, Embedding
from reasoning.errors import ModelError
from reasoning.explainer import Explainer
from reasoning.graph import Vocabulary
from reasoning.kg.catalogue import CONFIGS
from reasoning.kg.dataset import Dataset, graph_of
from reasoning.kg.models import EXPLAINERS
from reasoning.training.checkpoint import (
    MODEL_FILE,
    Checkpoint,
    assembling,
    from_json_tensor,
    json_tensor,
    load_checkpoint,
    save_checkpoint,
    stored_config,
    under_prefix,
    with_prefix,
)

_KIND, _BEST_KIND = "knowledge-graph model", "best weights so far"
BEST_FILE = "best.state.safetensors"
_UNFITTED = np.zeros(0)


Model = Embedding | Explainer


class Trained(NamedTuple):
    model: Model
    dataset: Dataset
    calibration: np.ndarray = _UNFITTED  # of answers to queries
    classifier: np.ndarray = _UNFITTED  # of whole triples


def save_trained(trained: Trained, folder: Path) -> None:
    model, dataset, calibration, classifier = trained
    graph = dataset.graph
    texts = [graph.node_vocabulary.labels, graph.edge_vocabulary.labels, dataset.labels]
    splits = {"train": dataset.train, **dataset.held}
    arrays = {
        "calibration": calibration,
        "classifier": classifier,
        **({} if graph.literals is None else {"literals": graph.literals}),
        **{f"triples.{name}": triples.astype(np.int32) for name, triples in splits.items()},
    }
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    tensors["texts"] = json_tensor([*texts, *dataset.attributes])
    tensors["sources"] = json_tensor(dataset.sources)
    checkpoint = Checkpoint(
        tensors | with_prefix("model", model.state_dict()), asdict(model.config)
    )
    save_checkpoint(folder / MODEL_FILE, _KIND, checkpoint)


def load_trained(path: Path, device: torch.device) -> Trained:
    tensors, settings, _ = load_checkpoint(path, _KIND)
    with assembling(path):
        if (name := settings["model"]) not in CONFIGS:
            raise ModelError(f"{path}: a {name!r} model needs a newer release")
        config = stored_config(path, CONFIGS[name](), settings)
        entities, relations, labels, *attributes = from_json_tensor(tensors["texts"])
        sources = from_json_tensor(tensors["sources"]) if "sources" in tensors else []
        held = {name: t.long().numpy() for name, t in under_prefix("triples", tensors).items()}
        graph = graph_of(held.pop("train"), Vocabulary(entities), Vocabulary(relations))
        if "literals" in tensors:
            graph = replace(graph, literals=tensors["literals"].numpy())
        build: Any = EXPLAINERS[name][0] if name in EXPLAINERS else MODELS[name]
        model = build(config, graph)
        model.load_state_dict(under_prefix("model", tensors), assign=True)
        return Trained(
            model.to(device).eval().requires_grad_(False),
            Dataset(graph, held, labels, attributes, sources=sources),
            tensors["calibration"].numpy(),
            tensors["classifier"].numpy(),
        )


def save_best(model: Model, folder: Path) -> None:
    """Of a kind of its own, since without calibration it is no finished model."""
    save_checkpoint(folder / BEST_FILE, _BEST_KIND, Checkpoint(model.state_dict(), {}))


def restore_best(model: Model, folder: Path) -> None:
    model.load_state_dict(load_checkpoint(folder / BEST_FILE, _BEST_KIND).tensors)
