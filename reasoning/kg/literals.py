"""Entities' numbers, from a table of entity, attribute and value, and from the data itself."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.cells import Literals
from reasoning.kg.columns import Column, Schema
from reasoning.kg.dataset import Dataset
from reasoning.kg.tables import Table

log = logging.getLogger(__name__)
MAX_CELLS = 200_000_000  # entities times attributes
_SCHEMA = Schema(
    [
        Column("entity", "entity subject head | id"),
        Column("attribute", "attribute property predicate relation"),
        Column("value", "value literal | number object tail"),
    ],
    required=3,
    untitled=3,
)


def with_literals(dataset: Dataset, path: Path | None) -> Dataset:
    """With the data's own and the file's in its graph. Several of one attribute give their mean."""
    entities, attributes = dataset.graph.node_vocabulary, Vocabulary()
    rows = [*dataset.literals, *(_read(path, entities) if path else ())]
    if not (rows := [row for row in rows if row[0] in entities.ids]):
        return dataset
    entity, attribute, values = zip(*rows, strict=True)
    column = attributes.encode(attribute)
    if (cells := len(entities) * len(attributes)) > MAX_CELLS:
        raise InputError(f"{cells:,} entities times attributes; the limit is {MAX_CELLS:,}")
    cell = entities.encode(entity) * len(attributes) + column
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, values, cells) / np.bincount(cell, minlength=cells)
    graph = replace(dataset.graph, literals=means.reshape(len(entities), -1))
    return replace(dataset, graph=graph, attributes=attributes.labels)


def _read(path: Path, entities: Vocabulary) -> Iterator[tuple[str, str, float]]:
    literals, read, strangers = Literals(), 0, 0
    for entity, attribute, text in (table := Table(path, _SCHEMA)):
        if entity not in entities.ids:
            strangers += 1
        elif math.isnan(value := literals.read(text, table.place)):
            raise InputError(
                f"{table.place}: {text!r} is not a number such as 1815, -0.5 or 2024-05-31"
            )
        else:
            read += 1
            yield entity, attribute, value
    if not read:
        raise InputError(f"{path}: no row starts with an entity of the graph")
    if strangers:
        log.warning("%s: left out %d rows whose entity is not in training", path, strangers)
