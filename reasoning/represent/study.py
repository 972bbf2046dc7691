"""One model on one data set: how well it classifies and finds links, and its vectors."""

import os
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from torch.nn import functional as F

from reasoning.devices import choose_device
from reasoning.errors import InputError
from reasoning.kg.columns import Layout
from reasoning.represent.config import RepresentConfig
from reasoning.represent.patchy import PatchySan, patches
from reasoning.represent.protocol import few_labels, folds, link_auc
from reasoning.represent.reading import NO_CLASS, read_subjects
from reasoning.represent.unsupervised import UNSUPERVISED, Vectors
from reasoning.seeding import seeded
from reasoning.training.config import override
from reasoning.training.loop import LoopConfig, Validation, train

_VALIDATIONS = 10
_GRAPHS = 64  # in a step


class Outcome(NamedTuple):
    vectors: np.ndarray  # [subjects, dimension]
    chances: np.ndarray  # [subjects, classes]


class Study:
    """`Study("Cora", model="gat").evaluate()`; as `kg-reason represent` does."""

    def __init__(
        self, data: str | os.PathLike[str], *, columns: Sequence[str] = (),
        header: bool | None = None, device: str | None = None, **settings: Any,
    ) -> None:  # fmt: skip
        self.subjects = read_subjects(Path(data), Layout(columns, header))
        self._device = choose_device(device)
        self._is_set = self.subjects.owner is not None
        self._labelled = np.flatnonzero(self.subjects.classes != NO_CLASS)
        self._has_classes = len(self.subjects.class_names) > 1
        usual = "patchy-san" if self._is_set else "gcn" if self._has_classes else "deepwalk"
        self.config = config = override(RepresentConfig(), {"model": usual, **settings})
        if self._is_set != (config.model == "patchy-san"):
            raise InputError("a set of graphs takes patchy-san, and one graph any other model")
        if config.model not in UNSUPERVISED and not self._has_classes:
            raise InputError(
                f"{config.model} needs two or more classes; {', '.join(UNSUPERVISED)} need none"
            )

    def evaluate(self) -> dict[str, Any]:
        """Accuracy over the splits, if there are classes; and without supervision, link AUC."""
        report: dict[str, Any] = {"model": self.config.model}
        if self._has_classes:
            classes, figures = self.subjects.classes, []
            splits = (folds if self._is_set else few_labels)(classes, self.config)
            for number, (taught, checked, asked) in enumerate(splits):
                guesses = self._learn(taught, checked, number).chances[asked].argmax(axis=1)
                figures.append((guesses == classes[asked]).mean())
            accuracy, spread = float(np.mean(figures)), float(np.std(figures))
            report |= {"accuracy": accuracy, "spread": spread, "splits": len(figures)}
        if self.config.model in UNSUPERVISED:
            figure = link_auc(self.subjects.adjacency, self._embed, self.config.seed)
            report |= {} if figure is None else {"link_auc": figure}
        return report

    def vectors(self) -> tuple[list[str], np.ndarray]:
        """Ids, and a row for each. A model that uses classes has learned from all of them."""
        is_unsupervised = self.config.model in UNSUPERVISED
        return self.subjects.ids, self._vectors if is_unsupervised else self._final.vectors

    def predictions(self) -> list[dict[str, Any]]:
        if not self._has_classes:
            raise InputError("predicting classes needs examples of two or more")
        _, ids, classes, names, *_ = self.subjects
        return [
            {
                "id": name, "class": names[chances.argmax()], "probability": float(chances.max()),
                "given": "" if given == NO_CLASS else names[given],
            }
            for name, given, chances in zip(ids, classes, self._final.chances, strict=True)
        ]  # fmt: skip

    @cached_property
    def _final(self) -> Outcome:
        return self._learn(self._labelled, self._labelled[:0], 0)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._embed(self.subjects.adjacency).own

    @cached_property
    def _network(self) -> Callable[[], Any]:
        subjects, classes = self.subjects, len(self.subjects.class_names)
        if self._is_set:
            return partial(PatchySan, patches(subjects), classes, self.config)
        from reasoning.represent.networks import NodeNetwork  # PyG takes seconds to import

        return partial(NodeNetwork, subjects.adjacency, subjects.words, classes, self.config)

    def _embed(self, adjacency: csr_array) -> Vectors:
        learn = UNSUPERVISED[self.config.model]
        with seeded(self.config.seed):
            return learn(adjacency, self.subjects.words, self.config, self._device)

    def _learn(self, taught: np.ndarray, checked: np.ndarray, number: int) -> Outcome:
        classes = self.subjects.classes
        if self.config.model in UNSUPERVISED:
            fitted = LogisticRegression(max_iter=1000).fit(self._vectors[taught], classes[taught])
            return Outcome(self._vectors, fitted.predict_proba(self._vectors))
        with seeded(seed := 1000 * self.config.seed + number):
            network, best = self._network().to(self._device), {}
        truth = torch.from_numpy(classes).to(self._device)

        def loss_at(step: int) -> torch.Tensor:
            rows = taught
            if self._is_set:
                rows = np.random.default_rng([seed, step]).permutation(taught)[:_GRAPHS]
            return F.cross_entropy(network(rows)[1], truth[rows]) + network.penalty()

        @torch.no_grad()
        def figures() -> dict[str, float]:
            if not len(checked):
                return {}
            is_right = network(checked)[1].argmax(dim=1) == truth[checked]
            return {"accuracy": is_right.float().mean().item()}

        steps = max(network.steps, 20 * len(taught) // _GRAPHS * self._is_set)
        loop = LoopConfig(
            steps, network.learning_rate, weight_decay=0, max_gradient_norm=0,
            validate_every=steps // _VALIDATIONS, seed=seed,
        )  # fmt: skip
        validation = Validation(figures, lambda: best.update(deepcopy(network.state_dict())))
        train(network, loss_at, loop, title=self.config.model, validation=validation, is_quiet=True)
        network.load_state_dict(best)
        with torch.no_grad():
            vectors, logits = network(np.arange(len(classes)))
        return Outcome(vectors.cpu().numpy(), logits.softmax(dim=1).cpu().numpy())
