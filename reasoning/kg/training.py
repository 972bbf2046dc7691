"""A training run, from triples to a model folder."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from reasoning import team
from reasoning.checksums import file_checksum
from reasoning.devices import choose_device
from reasoning.embedding.adversary import Clause
from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.facts import is_seen
from reasoning.embedding.fitting import fit_embedding, new_model, validation_by_mrr
from reasoning.embedding.models import Embedding
from reasoning.errors import InputError
from reasoning.explainer import Course
from reasoning.kg.catalogue import ON_AN_EMBEDDING
from reasoning.kg.choosing import choose_settings
from reasoning.kg.classification import fit_classifier
from reasoning.kg.clauses import mine_clauses, read_clauses
from reasoning.kg.columns import Layout
from reasoning.kg.completion import calibrate_answers
from reasoning.kg.dataset import SPLITS, Dataset, read_dataset
from reasoning.kg.folders import data_files, find_file, folder_of
from reasoning.kg.literals import with_literals
from reasoning.kg.models import EXPLAINERS
from reasoning.kg.patterns import with_patterns
from reasoning.kg.reasoner import Reasoner
from reasoning.kg.stored import (
    BEST_FILE,
    Model,
    Trained,
    load_trained,
    restore_best,
    save_best,
    save_trained,
)
from reasoning.kg.tables import Data
from reasoning.progress import content_fingerprint
from reasoning.seeding import seeded
from reasoning.training.checkpoint import MODEL_FILE, tensors_checksum
from reasoning.training.folder import claimed

log = logging.getLogger(__name__)
_LATENT_FOLDER = "embedding"
_RULE_WEIGHT = 0.05  # where rules are given

Place = str | os.PathLike[str] | None


def train(
    data: Data,
    output: Place = None,
    *,
    columns: Sequence[str] = (),
    header: bool | None = None,
    names: Place = None,
    literals: Place = None,
    patterns: Place = None,
    rules: Place = None,
    embedding: Place = None,
    keep_repeats: bool = False,
    device: str | None = None,
    resume: bool = False,
    **settings: Any,
) -> Reasoner:
    """Learn from a folder, a file, a DataFrame, a Graph or rows; as `kg-reason train` does."""
    place = choose_device(device)
    labels = None if names is None else Path(names)
    dataset = read_dataset(data, Layout(columns, header), labels, keep_repeats)
    if patterns is not None:
        dataset = with_patterns(dataset, Path(patterns))
    if rules is not None:
        settings = {"rule_weight": _RULE_WEIGHT, **settings}
    latent: Model | None = None
    if embedding is not None:
        latent = _finished_embedding(Path(embedding), dataset, place)
    config = choose_settings(dataset, settings, latent.config if latent else None)
    if config.model == "kblrn":
        if literals is None and (source := folder_of(data)):
            literals = find_file(source, "numeric_literals")
        dataset = with_literals(dataset, None if literals is None else Path(literals))
    elif literals is not None:
        raise InputError("only the kblrn model uses literals")
    sources = list(map(file_checksum, data_files(data, names, literals, patterns, rules)))
    dataset = replace(dataset, literals=(), sources=sources)
    clauses: list[Clause] = []
    rule_weight = getattr(getattr(config, "embedding", config), "rule_weight", 0)
    if rule_weight and not latent:
        clauses = mine_clauses(dataset) if rules is None else read_clauses(Path(rules), dataset)
    record = {
        "data": _fingerprints(dataset),
        **({"rules": content_fingerprint(clauses)} if clauses else {}),
        **({"embedding": tensors_checksum(latent.state_dict())} if latent else {}),
        "config": asdict(config),
    }
    with ExitStack() as stack:
        stack.enter_context(team.joined(place))
        if team.size() > 1 and config.model in EXPLAINERS:
            raise InputError(f"{config.model} trains in one process; only embeddings use torchrun")
        folder = Path(stack.enter_context(TemporaryDirectory()) if output is None else output)
        stack.enter_context(claimed(folder, record, resume))
        log.info(
            "%d entities, %d relations; %d triples to train on, %d to validate, %d to test",
            *dataset.sizes, len(dataset.train), *(len(dataset.held[split]) for split in SPLITS),
        )  # fmt: skip
        if config.model not in EXPLAINERS:
            return Reasoner(_train_embedding(dataset, config, clauses, place, folder))
        if config.model in ON_AN_EMBEDDING and not latent:
            (inner := folder / _LATENT_FOLDER).mkdir(exist_ok=True)
            latent = _train_embedding(dataset, config.embedding, clauses, place, inner).model
        return Reasoner(_train_explainer(dataset, config, place, folder, latent))


def _fingerprints(dataset: Dataset) -> dict[str, str]:
    graph = dataset.graph
    names = graph.node_vocabulary.labels, graph.edge_vocabulary.labels, dataset.labels
    return {
        "train": content_fingerprint(dataset.train),
        **{split: content_fingerprint(triples) for split, triples in dataset.held.items()},
        "names": content_fingerprint(*names),
        "literals": content_fingerprint(graph.literals, dataset.attributes),
    }


def _train_embedding(
    dataset: Dataset,
    config: EmbeddingConfig,
    clauses: list[Clause],
    device: torch.device,
    folder: Path,
) -> Trained:
    if (folder / MODEL_FILE).exists():  # the run that is resumed got this far
        return load_trained(folder, device)
    model = new_model(config, dataset.graph, device)
    validation = validation_by_mrr(
        model, dataset.held["valid"], dataset.known, lambda: save_best(model, folder)
    )
    fit_embedding(model, dataset.trained, validation, folder, clauses)
    if not team.is_leader():
        return Trained(model, dataset)
    restore_best(model, folder)
    return _finish(model, dataset, folder)


def _train_explainer(
    dataset: Dataset, config: Any, device: torch.device, folder: Path, latent: Model | None
) -> Trained:
    if (folder / MODEL_FILE).exists():
        return load_trained(folder, device)
    build, fit = EXPLAINERS[config.model]
    with seeded(getattr(config, "seed", 0), device):
        model = build(config, dataset.graph).to(device)
        if latent is not None:
            model.latent = latent
        valid = dataset.held["valid"]
        course = Course(
            valid[is_seen(valid)], dataset.facts("valid"), folder,
            keep=lambda: save_best(model, folder), restore=lambda: restore_best(model, folder),
        )  # fmt: skip
        fit(model, course)
        return _finish(model, dataset, folder)


def _finish(model: Model, dataset: Dataset, folder: Path) -> Trained:
    """The model file is written once, at the end, so that a killed run has none."""
    model.eval().requires_grad_(False)
    fitted = calibrate_answers(model, dataset), fit_classifier(model, dataset)
    save_trained(trained := Trained(model, dataset, *fitted), folder)
    (folder / BEST_FILE).unlink(missing_ok=True)
    return trained


def _finished_embedding(path: Path, dataset: Dataset, device: torch.device) -> Embedding:
    model, other, *_ = load_trained(path, device)
    if not isinstance(model, Embedding):
        raise InputError(f"{path}: a {model.config.model} model is not an embedding")
    vocabularies = [
        (data.graph.node_vocabulary.labels, data.graph.edge_vocabulary.labels)
        for data in (dataset, other)
    ]
    if vocabularies[0] != vocabularies[1] or not np.array_equal(dataset.train, other.train):
        raise InputError(f"{path}: this embedding was trained on other triples")
    return model
