"""A folder of baskets and facts."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reasoning.checksums import file_checksum
from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.columns import Column, Layout, Schema
from reasoning.kg.dataset import graph_of, labels_in, read_whole
from reasoning.kg.folders import data_files, find_file
from reasoning.kg.tables import Table
from reasoning.recommend.baskets import ITEM, read_baskets
from reasoning.recommend.shelf import Shelf
from reasoning.sparse import ones_at
from reasoning.text import plain_name, read_lines

log = logging.getLogger(__name__)
MAX_ITEMS = 1_000_000
_ITEMS = Schema([Column("item", f"{ITEM.titles} | id | name")], required=1, untitled=1)


class Catalogue(NamedTuple):
    shelf: Shelf
    baskets: Vocabulary  # their ids
    labels: dict[str, str]
    sources: Sequence[str] = ()  # checksums of the files that it was read from


def read_catalogue(folder: Path, layout: Layout | None = None) -> Catalogue:
    pairs, baskets, entities = read_baskets(folder, layout)
    if listed := find_file(folder, "items"):
        entities.encode(_read_items(listed))
    if (items := len(entities)) > MAX_ITEMS:
        raise InputError(f"{folder}: {items:,} items, and the limit is {MAX_ITEMS:,}")
    triples, relations, labels = np.zeros((0, 3), dtype=np.int64), Vocabulary(), {}
    if file := find_file(folder, "kg"):
        whole = read_whole(file, None)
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
    return Catalogue(shelf, baskets, labels, list(map(file_checksum, data_files(folder))))


def _read_items(path: Path) -> Iterator[str]:
    if plain_name(path).suffix == ".txt":  # a list, whose commas are part of its names
        return filter(None, map(str.strip, read_lines(path)))
    return (record[0] for record in Table(path, _ITEMS))
