"""Universal schema (Riedel et al. 2013): phrases between entities, as relations like any other."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.columns import Column, Schema
from reasoning.kg.dataset import MAX_RELATIONS, Dataset, graph_of
from reasoning.kg.tables import Table
from reasoning.kg.titles import HEAD, RELATION, TAIL

log = logging.getLogger(__name__)
TEXT = "text: "  # begins the name of a relation that is a phrase
_PHRASE = Column("phrase", f"phrase pattern mention | {RELATION.titles} text")
_SCHEMA = Schema([HEAD, _PHRASE, TAIL], required=3, untitled=3)


def with_patterns(dataset: Dataset, path: Path) -> Dataset:
    """From a table of entity, phrase and entity. They are trained on, and never held out."""
    entities, schema = dataset.graph.node_vocabulary, dataset.graph.edge_vocabulary
    mentions = dict.fromkeys(
        (head, TEXT + " ".join(phrase.casefold().split()), tail)
        for head, phrase, tail in Table(path, _SCHEMA)
    )
    linked = [row for row in mentions if row[0] in entities.ids and row[2] in entities.ids]
    counts = Counter(phrase for _, phrase, _ in linked).most_common(MAX_RELATIONS - len(schema))
    relations = Vocabulary([*schema, *(phrase for phrase, count in counts if count > 1)])
    rows = [
        (entities.ids[h], relations.ids[p], entities.ids[t])
        for h, p, t in linked
        if p in relations.ids
    ]
    if not rows:
        raise InputError(f"{path}: no phrase joins two pairs of the graph's entities")
    log.info(
        "%d phrases, in %d of %d mentions", len(relations) - len(schema), len(rows), len(mentions)
    )
    return replace(
        dataset, graph=graph_of(np.concatenate([dataset.train, rows]), entities, relations)
    )


def schema_size(dataset: Dataset) -> int:
    """How many relations come before the phrases."""
    names = dataset.graph.edge_vocabulary.labels
    return next(
        (n + 1 for n in reversed(range(len(names))) if not names[n].startswith(TEXT)), len(names)
    )
