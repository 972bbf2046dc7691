"""Entities' numbers, from a table of entity, attribute and value."""

import logging
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.columns import titled_rows
from reasoning.kg.dataset import Dataset
from reasoning.kg.reading import Data, find_file, folder_of
from reasoning.kg.tables import as_number

log = logging.getLogger(__name__)
_TITLES = "entity subject head id", "attribute property predicate relation", "value number"
MAX_CELLS = 200_000_000  # entities times attributes


def with_literals(dataset: Dataset, data: Data, path: str | os.PathLike[str] | None) -> Dataset:
    """From the file if one is named, or else from the data's folder if that has them."""
    folder = folder_of(data)
    if not (path := path or (folder and find_file(folder, "numeric_literals"))):
        return dataset
    literals, attributes = read_literals(Path(path), dataset.graph.node_vocabulary)
    return replace(dataset, graph=replace(dataset.graph, literals=literals), attributes=attributes)


def read_literals(path: Path, entities: Vocabulary) -> tuple[np.ndarray, list[str]]:
    """[entities, attributes] with NaN where there is none, and the attributes' names.

    Several values of one attribute give their mean.
    """
    attributes, rows, strangers = Vocabulary(), [], 0
    for number, (entity, attribute, text) in titled_rows(path, _TITLES, required=3):
        if entity not in entities.ids:
            strangers += 1
        elif math.isfinite(value := as_number(text)):
            rows.append((entities.ids[entity], attributes.add(attribute), value))
        else:
            raise InputError(f"{path}:{number}: {text!r} is not a number such as 1815 or -0.5")
    if not rows:
        raise InputError(f"{path}: no row starts with an entity of the graph")
    if strangers:
        log.warning("%s: left out %d rows whose entity is not in training", path, strangers)
    if (cells := len(entities) * len(attributes)) > MAX_CELLS:
        raise InputError(f"{path}: {cells:,} entities times attributes; the limit is {MAX_CELLS:,}")
    row, column, values = map(np.array, zip(*rows, strict=True))
    cell = row * len(attributes) + column
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, values, cells) / np.bincount(cell, minlength=cells)
    return means.reshape(len(entities), -1), attributes.labels
