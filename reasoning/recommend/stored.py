"""A trained recommender with its data, as one checkpoint."""

from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from reasoning.graph import Vocabulary
from reasoning.kg.dataset import graph_of
from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.method import Weights
from reasoning.recommend.protocol import Split
from reasoning.recommend.reading import Catalogue
from reasoning.recommend.shelf import Shelf
from reasoning.sparse import ones_at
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

_KIND = "recommender"


class Fitted(NamedTuple):
    config: RecommendConfig
    catalogue: Catalogue
    split: Split
    weights: Weights


def save_fitted(fitted: Fitted, folder: Path) -> None:
    config, (shelf, baskets, labels, sources), split, weights = fitted
    vocabularies = shelf.facts.node_vocabulary, shelf.facts.edge_vocabulary, baskets
    arrays = {"baskets": np.stack(shelf.baskets.tocoo().coords), "facts": shelf.facts.id_triples()}
    tensors = {
        "texts": json_tensor([*(vocabulary.labels for vocabulary in vocabularies), labels]),
        "sources": json_tensor(sources),
        **_tensors(arrays),
        **with_prefix("split", _tensors(split._asdict())),
        **with_prefix("model", _tensors(weights)),
    }
    save_checkpoint(folder / MODEL_FILE, _KIND, Checkpoint(tensors, asdict(config)))


def load_fitted(path: Path) -> Fitted:
    tensors, settings, _ = load_checkpoint(path, _KIND)
    config = stored_config(path, RecommendConfig(), settings)
    with assembling(path):
        *texts, labels = from_json_tensor(tensors["texts"])
        entities, relations, baskets = map(Vocabulary, texts)
        split, weights = (
            {name: tensor.numpy() for name, tensor in under_prefix(prefix, tensors).items()}
            for prefix in ("split", "model")
        )
        basket, item = tensors["baskets"].numpy()
        shelf = Shelf(
            ones_at(basket, item, (len(baskets), len(split["item"]))),
            graph_of(tensors["facts"].numpy(), entities, relations),
        )
        sources = from_json_tensor(tensors["sources"]) if "sources" in tensors else []
        catalogue = Catalogue(shelf, baskets, labels, sources)
        return Fitted(config, catalogue, Split(**split), weights)


def _tensors(arrays: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
