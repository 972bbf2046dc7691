"""Training a recommender, and asking it."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import torch

from reasoning.devices import choose_device
from reasoning.errors import InputError, checked_top_k
from reasoning.graph import Vocabulary
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import Dataset
from reasoning.kg.names import Names
from reasoning.kg.wording import Wording
from reasoning.recommend.baselines import BASELINES
from reasoning.recommend.baskets import read_baskets
from reasoning.recommend.blend import BLEND
from reasoning.recommend.config import RecommendConfig
from reasoning.recommend.nectr import NECTR
from reasoning.recommend.protocol import TEST, TRAIN, VALID, Split, measure, quiz, split
from reasoning.recommend.reading import Catalogue, read_catalogue
from reasoning.recommend.rescom import RESCOM
from reasoning.recommend.shelf import Shelf
from reasoning.recommend.stored import Fitted, load_fitted, save_fitted
from reasoning.recommend.support import Support, Supporter
from reasoning.sparse import ones_at
from reasoning.training.checkpoint import MODEL_FILE
from reasoning.training.config import override
from reasoning.training.folder import claimed

log = logging.getLogger(__name__)
METHODS = {"blend": BLEND, "rescom": RESCOM, "nectr": NECTR, **BASELINES}
_PARTS = {"valid": VALID, "test": TEST}

Place = str | os.PathLike[str]


class Suggestion(TypedDict):
    item: str
    label: str
    score: float  # only its order means anything; for an empty basket, how many baskets hold it
    support: list[Support]


def train(
    data: Place, output: Place | None = None, *, columns: Sequence[str] = (),
    header: bool | None = None, device: str | None = None, **settings: Any,
) -> "Recommender":  # fmt: skip
    """From a folder with baskets.tsv and kg.txt; as `kg-reason recommend train` does."""
    config, place = override(RecommendConfig(), settings), choose_device(device)
    catalogue = read_catalogue(Path(data), Layout(columns, header))
    if output is None:
        return Recommender(_fit(catalogue, config, place), place)
    if (Path(output) / MODEL_FILE).exists():
        raise InputError(f"{output} holds a model already; choose another folder")
    # A killed run has learned nothing worth keeping, so any later one may take its folder.
    with claimed(Path(output), {"kind": "recommender"}, resume=True):
        save_fitted(fitted := _fit(catalogue, config, place), Path(output))
    return Recommender(fitted, place)


def load(path: Place, device: str | None = None) -> "Recommender":
    return Recommender(load_fitted(Path(path)), choose_device(device))


class Recommender:
    def __init__(self, fitted: Fitted, device: torch.device) -> None:
        self.fitted, self._device = fitted, device
        config, (whole, _, labels, _), parts, weights = fitted
        self._shelf = _learned_from(whole, parts)
        self._scores = METHODS[config.model].scorer(self._shelf, weights)
        items = Vocabulary(islice(whole.facts.node_vocabulary, whole.num_items))
        self.items = Names("item", items, labels)
        self._support = Supporter(self._shelf, Wording(Dataset(whole.facts, {}, labels)))

    def suggest(self, items: Iterable[str] = (), top_k: int = 10) -> list[Suggestion]:
        """Unknown items are named in a warning, and skipped. An empty basket gets popular ones."""
        checked_top_k(top_k)
        chosen = []
        for name in [items] if isinstance(items, str) else items:
            try:
                chosen.append(self.items.find(name))
            except InputError as error:
                log.warning("skipped an item: %s", error)
        chosen, basket = list(dict.fromkeys(chosen)), np.zeros((1, len(self.items.ids)), np.float32)
        basket[0, chosen] = 1
        scores = self._scores(basket)[0] if chosen else self._shelf.popularity.copy()
        scores[chosen] = -np.inf
        count = min(top_k, len(scores) - len(chosen))
        least = np.partition(scores, -count)[-count] if count else np.inf
        best = np.flatnonzero(scores >= least)
        best = best[np.lexsort((-self._shelf.popularity[best], -scores[best]))][:count].tolist()
        return [
            Suggestion(
                item=self.items.ids[item], label=self.items.label(item),
                score=float(scores[item]), support=support,
            )
            for item, support in zip(best, self._support(chosen, best), strict=True)
        ]  # fmt: skip

    def evaluate(
        self, data: Place | None = None, *, split: str = "test", cold_start: bool = False,
        columns: Sequence[str] = (), header: bool | None = None,
    ) -> dict[str, Any]:  # fmt: skip
        """On the held-out baskets, or on those in `data` that it was not trained or tuned on.

        A cold start of a model that was not trained for one trains it again.
        """
        config, catalogue, parts, _ = self.fitted
        if split not in _PARTS:
            raise InputError(f"the split is valid or test, not {split!r}")
        if cold_start and not config.cold_start:
            again = _fit(catalogue, replace(config, cold_start=True, refit=False), self._device)
            return Recommender(again, self._device).evaluate(
                data, split=split, columns=columns, header=header
            )
        baskets = catalogue.shelf.baskets[np.flatnonzero(parts.basket == _PARTS[split])]
        if data is not None and split == "test":
            baskets = self._new_baskets(Path(data), Layout(columns, header))
        asked = quiz(baskets, parts.item, _PARTS[split], config.seed)
        if not (figures := measure(self._scores, asked)):
            raise InputError(
                f"no {split} basket that is new to the model has items to show and hide"
            )
        if split == "valid":
            log.warning("the model was tuned on these baskets, so the figures may be too good")
        return figures | {
            "split": split,
            "cold_start": config.cold_start,
            "baskets": asked.shown.shape[0],
            "ranks": asked.hidden.nnz,
            "candidates": len(asked.candidates),
            "filtered": True,
        }

    def _new_baskets(self, folder: Path, layout: Layout) -> Any:
        known, parts = self.fitted.catalogue.baskets.ids, self.fitted.split.basket
        baskets, items, pairs, strangers = Vocabulary(), self.items.ids.ids, [], set()
        found = read_baskets(folder, layout)
        for row, column in found.pairs.tolist():
            basket, item = found.ids[row], found.items[column]
            if item not in items:
                strangers.add(item)
            elif basket not in known or parts[known[basket]] == TEST:
                pairs.append((baskets.add(basket), items[item]))
        if used := sum(name in known and parts[known[name]] != TEST for name in found.ids):
            log.warning("left out %d baskets whose id the model was trained or tuned on", used)
        if strangers:
            log.warning("skipped %d unknown items, such as %r", len(strangers), min(strangers))
        rows, columns = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return ones_at(rows, columns, (len(baskets), len(items)))


def _fit(catalogue: Catalogue, config: RecommendConfig, device: torch.device) -> Fitted:
    whole, method = catalogue.shelf, METHODS[config.model]
    parts = split(whole, config.seed, config.cold_start)
    if config.cold_start and not (parts.item == TEST).any():
        raise InputError("a cold start needs facts about more of the items")
    shelf, held = _learned_from(whole, parts), whole.baskets[np.flatnonzero(parts.basket == VALID)]
    asked = quiz(held, parts.item, VALID, config.seed)
    log.info(
        "%d items, %d facts; %d baskets to train on, %d to validate, %d to test",
        whole.num_items, whole.facts.num_edges, *np.bincount(parts.basket, minlength=3),
    )  # fmt: skip
    tried = (
        (measure(method.scorer(shelf, weights), asked).get("mrr", 0), -number, weights)
        for number, weights in enumerate(method.fits(shelf, config, device))
    )
    figure, number, weights = max(tried, key=lambda trial: trial[:2])
    log.info("validation MRR %.3f", figure)
    if config.refit:
        parts = parts._replace(basket=np.full_like(parts.basket, TRAIN))
        *_, weights = islice(method.fits(whole, config, device), 1 - number)
    return Fitted(config, catalogue, parts, weights)


def _learned_from(whole: Shelf, parts: Split) -> Shelf:
    return whole.part(np.flatnonzero(parts.basket == TRAIN), parts.item == TRAIN)
