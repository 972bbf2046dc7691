"""A folder of baskets and facts."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.columns import Layout, titled_rows
from reasoning.kg.dataset import graph_of, labels_in, read_whole
from reasoning.kg.reading import find_file
from reasoning.kg.tables import as_number, read_lines
from reasoning.recommend.shelf import Shelf
from reasoning.sparse import ones_at

log = logging.getLogger(__name__)
MAX_ITEMS = 1_000_000
_TITLES = (
    "basket set user order solution configuration config cart transaction session",
    "item product part component article sku",
    "count quantity qty amount",
)


class Catalogue(NamedTuple):
    shelf: Shelf
    baskets: Vocabulary  # their ids
    labels: dict[str, str]


def read_catalogue(folder: Path) -> Catalogue:
    baskets, entities = Vocabulary(), Vocabulary()
    pairs = np.fromiter(
        ((baskets.add(basket), entities.add(item)) for basket, item in read_baskets(folder)),
        (np.int64, 2),
    )
    if listed := find_file(folder, "items"):
        entities.encode(filter(None, map(str.strip, read_lines(listed))))
    if (items := len(entities)) > MAX_ITEMS:
        raise InputError(f"{folder}: {items:,} items, and the limit is {MAX_ITEMS:,}")
    triples, relations, labels = np.zeros((0, 3), dtype=np.int64), Vocabulary(), {}
    if file := find_file(folder, "kg"):
        whole = read_whole(file, Layout())
        relations, labels, names = (
            whole.graph.edge_vocabulary,
            whole.labels,
            whole.graph.node_vocabulary,
        )
        is_item = np.array([name in entities.ids for name in names])
        triples = whole.train[is_item[whole.train[:, ::2]].any(axis=1)]
        used, places = np.unique(triples[:, ::2], return_inverse=True)
        triples[:, ::2] = entities.encode(map(names.__getitem__, used))[places].reshape(-1, 2)
    if not len(triples):
        log.warning("%s: no kg.txt with a fact about an item, so only baskets are used", folder)
    labels |= labels_in(folder)
    shelf = Shelf(
        ones_at(pairs[:, 0], pairs[:, 1], (len(baskets), items)),
        graph_of(triples, entities, relations),
    )
    return Catalogue(shelf, baskets, labels)


def read_baskets(folder: Path) -> Iterator[tuple[str, str]]:
    """Each basket and item, unless its count is 0."""
    if not folder.is_dir() or not (path := find_file(folder, "baskets")):
        raise InputError(f"{folder}: not a folder with baskets.tsv")
    is_empty = True
    for number, (basket, item, text) in titled_rows(path, _TITLES, required=2):
        if not 0 <= (count := as_number(text or "1")) < math.inf:
            raise InputError(f"{path}:{number}: {text!r} is not a count")
        if count:
            is_empty = False
            yield basket, item
    if is_empty:
        raise InputError(f"{path}: no baskets")
