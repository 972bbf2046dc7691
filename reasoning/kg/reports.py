"""Figures on held-out triples. Each report says what was ranked against what."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from reasoning.embedding.facts import FactIndex, is_seen
from reasoning.embedding.ranking import Tally, rank_side
from reasoning.errors import InputError
from reasoning.kg.catalogue import ON_AN_EMBEDDING
from reasoning.kg.classification import (
    classification_figures,
    fit_classifier,
    labelled,
    plausibility,
)
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import SPLITS, Dataset, why_nothing_is_held
from reasoning.kg.folders import find_file, folder_of
from reasoning.kg.paths import MAX_HOPS, rank_paths
from reasoning.kg.stored import Trained
from reasoning.kg.tables import Data

log = logging.getLogger(__name__)
_SIDES = {"both": ("head", "tail"), "head": ("head",), "tail": ("tail",), "relation": ("relation",)}
_PATHS = 1000
_MOST_RELATION_QUERIES = 200_000  # triples times relations, for a model that is no embedding

Report = dict[str, Any]


def with_data(dataset: Dataset, data: Data, layout: Layout, split: str) -> Dataset:
    """With a folder's held-out files, or with whatever one source holds that is new, as `split`."""
    if split not in SPLITS:
        raise InputError(f"the split is valid or test, not {split!r}")
    if data is None:
        return dataset
    if folder := folder_of(data):
        if not any(find_file(folder, name) for name in ("train", split, f"{split}_labelled")):
            raise InputError(f"{folder}: no {split}.txt")
        return dataset.with_held(folder, layout)
    triples = dataset.read(data, layout)
    is_used = dataset.facts(*{*SPLITS} - {split}).contains(triples)
    if (other := dataset.held.get("valid_labelled")) is not None and split == "test":
        is_used |= FactIndex(other[:, :3], *dataset.sizes).contains(triples) & (triples[:, 3] == 0)
    if is_used[triples[:, 3] == 1].all():
        raise InputError(f"none of these {len(triples)} triples is new to the model")
    if is_used.any():
        log.warning("left out %d triples that the model was trained or chosen on", is_used.sum())
    # What was held out before is still true, and is still filtered.
    dataset = replace(dataset, held=dataset.held | {"earlier": dataset.held[split]})
    return dataset.with_split(split, triples[~is_used])


def validation_use(trained: Trained, triples: np.ndarray) -> Report:
    """How training used these triples, if it was validated on any of them."""
    model, dataset, *_ = trained
    if not (count := FactIndex(dataset.held["valid"], *dataset.sizes).contains(triples).sum()):
        return {"used_in_training": None}
    use = "fitted" if model.config.model in ON_AN_EMBEDDING else "tuned"
    log.warning(
        "this %s model was %s on %d of these %d triples, so the figures %s too good",
        model.config.model, use, count, len(triples), "are" if use == "fitted" else "may be",
    )  # fmt: skip
    return {"used_in_training": use}


def ranking_report(trained: Trained, split: str, side: str, hops: int) -> Report:
    model, dataset, calibration, _ = trained
    triples = _held(dataset, split)
    if side not in _SIDES:
        raise InputError(f"the side is one of {', '.join(_SIDES)}, not {side!r}")
    if not 1 <= hops <= MAX_HOPS or (hops > 1 and side != "both"):
        raise InputError(f"a path has 1 to {MAX_HOPS} hops, and is ranked from either end")
    queries = len(triples) * model.num_relations
    if side == "relation" and model.effort > 1 and queries > _MOST_RELATION_QUERIES:
        raise InputError(
            f"ranking relations takes {queries:,} queries, and a {model.config.model} model's "
            f"limit is {_MOST_RELATION_QUERIES:,}; give fewer triples"
        )
    if hops > 1:
        sides = {}
        filtered, raw = rank_paths(model, dataset, calibration, split, hops, _PATHS)
        if not filtered.count:
            raise InputError(f"no path of {hops} hops needs a held-out triple")
    else:
        sides = {name: rank_side(model, triples, dataset.known, name) for name in _SIDES[side]}
        filtered, raw = (sum(tallies, Tally()) for tallies in zip(*sides.values(), strict=True))
    kind, count = (
        ("relations", model.num_relations)
        if side == "relation"
        else ("entities", model.num_entities)
    )
    return {
        **filtered.figures(),
        "split": split,
        "side": side,
        "hops": hops,
        "candidates": f"all {count} {kind}",
        "filtered": True,
        "triples": len(triples),
        "ranks": filtered.count,
        "unseen": int((~is_seen(triples)).sum()),
        "raw": raw.figures(),
        **{name: tally.figures() for name, (tally, _) in sides.items() if side == "both"},
    }


def classification_report(trained: Trained, refit: bool) -> Report:
    model, dataset, _, classifier = trained
    if "test_labelled" not in dataset.held:
        _held(dataset, "test")
    classifier = fit_classifier(model, dataset) if refit else classifier
    examples = labelled(dataset, "test")
    truth = examples[:, 3]
    if not len(classifier) or not 0 < truth.sum() < len(truth):
        raise InputError("classifying needs true and false triples, in validation and in the test")
    return {
        **classification_figures(plausibility(model, dataset.trained, classifier, examples), truth),
        "split": "test",
        "triples": len(examples),
        "negatives": "given" if examples is dataset.held.get("test_labelled") else "generated",
        "thresholds": "for each relation, from validation",
        "unseen": int((~is_seen(examples)).sum()),
    }


def _held(dataset: Dataset, split: str) -> Any:
    if not len(dataset.held[split]):
        raise InputError(f"no {split} triples: {why_nothing_is_held(len(dataset.train))}")
    return dataset.held[split]
