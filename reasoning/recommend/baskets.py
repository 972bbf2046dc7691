"""A table of baskets and their items."""

import logging
import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.cells import as_number
from reasoning.kg.columns import Column, Layout, Schema
from reasoning.kg.folders import find_file
from reasoning.kg.tables import Table

log = logging.getLogger(__name__)


def _are_no_line_numbers(cells: list[str]) -> bool:
    """An order's lines count up in even steps, and each order begins again."""
    if not all(cell.isdecimal() and len(cell) < 7 for cell in cells):
        return True
    numbers = list(map(int, cells))
    first = min(numbers, default=0)
    steps = [after - before for before, after in pairwise(numbers) if after != first]
    return numbers.count(first) < 2 or steps.count(first or 1) < 0.8 * len(steps)


def _count(cell: str) -> float:
    """Only its sign and sum matter, so 1,000 may be read either way."""
    return as_number(cell.replace(",", "") if math.isnan(as_number(cell)) else cell)


ITEM = Column(
    "item", "item product part component article sku stock material asin", _are_no_line_numbers
)
_SCHEMA = Schema(
    [
        Column(
            "basket",
            "basket set order solution configuration config cart transaction invoice receipt bill"
            "| session visit | user customer client member",
        ),
        ITEM,
        Column(
            "count",
            "count quantity qty | amount",
            lambda cells: all(math.isfinite(_count(cell)) for cell in cells),
        ),
    ],
    required=2,
    untitled=3,
    choice="BASKET,ITEM[,COUNT]",
)


class Baskets(NamedTuple):
    pairs: np.ndarray  # [n, 2] basket and item
    ids: Vocabulary
    items: Vocabulary


def read_baskets(folder: Path, layout: Layout | None) -> Baskets:
    """An item is in a basket if its counts there add up to more than 0."""
    if not folder.is_dir() or not (path := find_file(folder, "baskets")):
        raise InputError(f"{folder}: not a folder with baskets.tsv")
    table, ids, items = Table(path, _SCHEMA, layout), Vocabulary(), Vocabulary()
    rows = np.fromiter(
        ((ids.add(basket), items.add(item), count) for basket, item, count in _counted(table)),
        (np.float64, 3),
    )
    table.check_first_row()
    baskets = Baskets(rows[:, :2].astype(np.int64), ids, items)
    if returns := (rows[:, 2] < 0).sum():
        log.warning(
            "%s: %d of its rows had a count below 0; such a return is taken off its basket",
            path, returns,
        )  # fmt: skip
        totals = coo_array((rows[:, 2], baskets.pairs.T)).tocsr()[*baskets.pairs.T]
        baskets = _only(baskets, totals > 0)
    if not len(baskets.pairs):
        raise InputError(f"{path}: no baskets")
    return baskets


def _counted(table: Table) -> Iterator[tuple[str, str, float]]:
    for basket, item, text in table:
        if not math.isfinite(count := _count(text) if text else 1):
            raise table.question(f"{text!r} is not a count")
        if count:
            yield basket, item, count


def _only(baskets: Baskets, is_kept: np.ndarray) -> Baskets:
    """Those pairs, without the baskets and items that are left with none."""
    (ids, basket), (items, item) = (
        np.unique(column, return_inverse=True) for column in baskets.pairs[is_kept].T
    )
    return Baskets(
        np.column_stack([basket, item]),
        Vocabulary(map(baskets.ids.__getitem__, ids)),
        Vocabulary(map(baskets.items.__getitem__, items)),
    )
