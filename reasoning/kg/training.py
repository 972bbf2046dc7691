"""A training run, from triples to a model folder."""

import logging
import os
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from reasoning import team
from reasoning.devices import choose_device
from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.defaults import choose_config
from reasoning.embedding.fitting import fit_embedding, new_model, validation_by_mrr
from reasoning.kg.classification import fit_classifier
from reasoning.kg.columns import Layout
from reasoning.kg.completion import calibrate_answers
from reasoning.kg.dataset import SPLITS, Dataset, read_dataset
from reasoning.kg.reading import Data
from reasoning.kg.reasoner import Reasoner
from reasoning.kg.stored import Trained, load_weights, save_trained
from reasoning.training.folder import claimed

log = logging.getLogger(__name__)


def train(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str] = (),
    header: bool | None = None,
    names: str | os.PathLike[str] | None = None,
    keep_repeats: bool = False,
    device: str | None = None,
    resume: bool = False,
    **settings: Any,
) -> Reasoner:
    """Learn from a folder, a file, a DataFrame, a Graph or rows; as `kg-reason train` does."""
    place = choose_device(device)
    labels = None if names is None else Path(names)
    dataset = read_dataset(data, Layout(columns, header), labels, keep_repeats)
    config = choose_config(dataset.trained, settings)
    record = {
        "data": zlib.crc32(np.ascontiguousarray(dataset.train).data),
        "config": asdict(config),
    }
    with ExitStack() as stack:
        stack.enter_context(team.joined(place))
        folder = Path(stack.enter_context(TemporaryDirectory()) if output is None else output)
        stack.enter_context(claimed(folder, record, resume))
        return Reasoner(_train(dataset, config, place, folder))


def _train(
    dataset: Dataset, config: EmbeddingConfig, device: torch.device, folder: Path
) -> Trained:
    sizes = (len(dataset.train), *(len(dataset.held[split]) for split in SPLITS))
    log.info(
        "%d entities, %d relations; %d triples to train on, %d to validate, %d to test",
        *dataset.sizes,
        *sizes,
    )
    trained = Trained(model := new_model(config, dataset.graph, device), dataset)
    validation = validation_by_mrr(
        model, dataset.held["valid"], dataset.known, lambda: save_trained(trained, folder)
    )
    fit_embedding(model, dataset.trained, validation, folder)
    if team.is_leader():
        load_weights(model, folder)
        model.eval().requires_grad_(False)
        trained = Trained(
            model, dataset, calibrate_answers(model, dataset), fit_classifier(model, dataset)
        )
        save_trained(trained, folder)
    return trained
