"""One model on one data set: how well it classifies and finds links, and its vectors."""

import os
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F

from reasoning.devices import choose_device
from reasoning.errors import InputError
from reasoning.represent.config import RepresentConfig
from reasoning.represent.patchy import PatchySan, patches
from reasoning.represent.reading import NO_CLASS, read_subjects
from reasoning.represent.unsupervised import UNSUPERVISED
from reasoning.sparse import ones_at
from reasoning.training.config import override
from reasoning.training.loop import LoopConfig, Validation, train

_MOST_VALIDATED, _VALIDATIONS = 500, 10
_HELD_EDGES = 0.1
_GRAPHS = 64  # in a step


class Outcome(NamedTuple):
    vectors: np.ndarray  # [subjects, dimension]
    chances: np.ndarray  # [subjects, classes]


class Study:
    """`Study("Cora", model="gat").evaluate()`; as `kg-reason represent` does."""

    def __init__(
        self, data: str | os.PathLike[str], *, device: str | None = None, **settings: Any
    ) -> None:
        self.subjects, self._device = read_subjects(Path(data)), choose_device(device)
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
            figures = [
                (
                    self._learn(taught, checked, n).chances[asked].argmax(1)
                    == self.subjects.classes[asked]
                ).mean()
                for n, (taught, checked, asked) in enumerate(self._splits())
            ]
            report |= {
                "accuracy": float(np.mean(figures)),
                "spread": float(np.std(figures)),
                "splits": len(figures),
            }
        if self.config.model in UNSUPERVISED:
            report |= self._find_links()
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
        learn, subjects = UNSUPERVISED[self.config.model], self.subjects
        return learn(subjects.adjacency, subjects.words, self.config, self._device).own

    @cached_property
    def _network(self) -> Callable[[], Any]:
        subjects, classes = self.subjects, len(self.subjects.class_names)
        if self._is_set:
            return partial(PatchySan, patches(subjects), classes, self.config)
        from reasoning.represent.networks import NodeNetwork  # PyG takes seconds to import

        return partial(NodeNetwork, subjects.adjacency, subjects.words, classes, self.config)

    def _splits(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The subjects to train on, to stop by, and to test on."""
        rng, classes, count = (
            np.random.default_rng(self.config.seed),
            self.subjects.classes,
            self.config.splits,
        )

        def by_class() -> np.ndarray:
            order = rng.permutation(self._labelled)
            return order[classes[order].argsort(kind="stable")]

        if self._is_set:
            if not 2 <= count <= len(order := by_class()):
                raise InputError(f"splits must be from 2 to the number of graphs, {len(classes)}")
            for fold in range(count):
                yield np.delete(order, np.s_[fold::count]), order[:0], order[fold::count]
            return
        sizes = np.bincount(classes[self._labelled])
        for _ in range(count):
            order = by_class()
            turn = np.arange(len(order)) - classes[order].searchsorted(classes[order])
            is_taught = turn < np.minimum(self.config.labels, -(-sizes // 2))[classes[order]]
            if not len(rest := rng.permutation(order[~is_taught])):
                raise InputError("measuring accuracy needs some class with two or more nodes")
            checked = min(_MOST_VALIDATED, len(rest) // 3)
            yield order[is_taught], rest[:checked], rest[checked:]

    def _learn(self, taught: np.ndarray, checked: np.ndarray, number: int) -> Outcome:
        classes = self.subjects.classes
        if self.config.model in UNSUPERVISED:
            fitted = LogisticRegression(max_iter=1000).fit(self._vectors[taught], classes[taught])
            return Outcome(self._vectors, fitted.predict_proba(self._vectors))
        torch.manual_seed(seed := 1000 * self.config.seed + number)
        network, truth, best = (
            self._network().to(self._device),
            torch.from_numpy(classes).to(self._device),
            {},
        )

        def loss_at(step: int) -> torch.Tensor:
            rows = (
                np.random.default_rng([seed, step]).permutation(taught)[:_GRAPHS]
                if self._is_set
                else taught
            )
            return F.cross_entropy(network(rows)[1], truth[rows]) + network.penalty()

        @torch.no_grad()
        def figures() -> dict[str, float]:
            if not len(checked):
                return {}
            return {
                "accuracy": (network(checked)[1].argmax(1) == truth[checked]).float().mean().item()
            }

        steps = max(network.steps, 20 * len(taught) // _GRAPHS * self._is_set)
        loop = LoopConfig(steps, network.learning_rate, 0, 0, steps // _VALIDATIONS, seed)
        validation = Validation(figures, lambda: best.update(deepcopy(network.state_dict())))
        train(network, loss_at, loop, title=self.config.model, validation=validation, is_quiet=True)
        network.load_state_dict(best)
        with torch.no_grad():
            vectors, logits = network(np.arange(len(classes)))
        return Outcome(vectors.cpu().numpy(), logits.softmax(dim=1).cpu().numpy())

    def _find_links(self) -> dict[str, float]:
        """Held-out edges against as many pairs that have none."""
        rng, whole = np.random.default_rng(self.config.seed), self.subjects.adjacency
        edges = np.column_stack(whole.tocoo().coords)
        edges = rng.permutation(edges[edges[:, 0] < edges[:, 1]])
        held, kept = np.split(edges, [int(_HELD_EDGES * len(edges))])
        pairs = rng.integers(whole.shape[0], size=(4 * len(held) + 1, 2))
        pairs = pairs[(whole[pairs[:, 0], pairs[:, 1]] == 0) & (pairs[:, 0] != pairs[:, 1])][
            : len(held)
        ]
        if not len(pairs):
            return {}
        rest = ones_at(kept.T.ravel(), kept.T[::-1].ravel(), whole.shape)
        _, asking, offered = UNSUPERVISED[self.config.model](
            rest, self.subjects.words, self.config, self._device
        )
        first, second = np.concatenate([held, pairs]).T
        scores = (asking[first] * offered[second] + asking[second] * offered[first]).sum(axis=1)
        return {"link_auc": float(roc_auc_score(np.arange(len(scores)) < len(held), scores))}
