"""A knowledge graph to train on, with the triples that are held out from it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from reasoning.embedding.facts import UNSEEN, FactIndex
from reasoning.errors import InputError
from reasoning.graph import Graph, Vocabulary
from reasoning.kg.columns import Layout
from reasoning.kg.reading import Data, Records, find_file, folder_of, is_path, read_labels
from reasoning.kg.splitting import HELD_SHARE, distinct_rows, hold_out

log = logging.getLogger(__name__)
MAX_ENTITIES, MAX_RELATIONS = 16_000_000, 10_000  # so that a triple fits in 64 bits
SPLITS = ("valid", "test")
_TRUTHS = {"1": 1, "true": 1, "yes": 1, "0": 0, "-1": 0, "false": 0, "no": 0}
_ENOUGH_TO_TELL = 20  # triples; among fewer, a lone first row is no sign of a header


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph  # for training; entity i is node i
    # "valid" and "test" are [n, 3] head, relation and tail, UNSEEN where training lacks the name.
    # "valid_labelled" and "test_labelled", if any, have 1 or 0 in a fourth column.
    held: dict[str, np.ndarray]
    labels: dict[str, str] = field(default_factory=dict)  # readable names of ids
    attributes: list[str] = field(default_factory=list)  # names of the graph's literals

    @property
    def sizes(self) -> tuple[int, int]:
        return self.graph.num_nodes, len(self.graph.edge_vocabulary)

    @cached_property
    def train(self) -> np.ndarray:
        return self.graph.id_triples()

    @cached_property
    def trained(self) -> FactIndex:
        return FactIndex(self.train, *self.sizes)

    @cached_property
    def known(self) -> FactIndex:
        """Every triple that is known to be true."""
        return self.facts(*(split for split in self.held if not split.endswith("_labelled")))

    def facts(self, *splits: str) -> FactIndex:
        """Training triples, and those of these splits."""
        return FactIndex(
            np.concatenate([self.train, *map(self.held.__getitem__, splits)]), *self.sizes
        )

    def encode(self, records: Iterable[Sequence[str]]) -> np.ndarray:
        nodes, edges = self.graph.node_vocabulary.ids, self.graph.edge_vocabulary.ids
        rows = (
            (nodes.get(head, UNSEEN), edges.get(relation, UNSEEN), nodes.get(tail, UNSEEN))
            for head, relation, tail in records
        )
        return np.fromiter(rows, (np.int64, 3))

    def encode_labelled(self, records: Records) -> np.ndarray:
        triples, truths = [], []
        for *triple, label in records:
            if label.lower() not in _TRUTHS:
                raise InputError(f"{records.place}: a label is 1 or 0, not {label!r}")
            triples.append(triple)
            truths.append(_TRUTHS[label.lower()])
        return np.column_stack([self.encode(triples), np.array(truths, dtype=np.int64)])

    def with_train(self, triples: np.ndarray, held: dict[str, np.ndarray]) -> Dataset:
        """With these training triples, and these parts held out as well."""
        graph = graph_of(triples, self.graph.node_vocabulary, self.graph.edge_vocabulary)
        return replace(self, graph=graph, held=self.held | held)

    def with_held(self, folder: Path, layout: Layout) -> Dataset:
        """With the folder's validation, test and labelled files in place of its own."""
        held = dict(self.held)
        for split in SPLITS:
            if file := find_file(folder, split):
                held[split] = self.encode(Records(file, layout))
                held.pop(f"{split}_labelled", None)
                if leaked := self.trained.contains(held[split]).sum():
                    log.warning("%s: %d of its triples are also in training", file, leaked)
            if file := find_file(folder, f"{split}_labelled"):
                held[f"{split}_labelled"] = self.encode_labelled(Records(file, Layout(), 4))
        return replace(self, held=held)


def graph_of(triples: np.ndarray, entities: Vocabulary, relations: Vocabulary) -> Graph:
    nodes = np.arange(len(entities))[:, None]
    return Graph(entities, relations, nodes, triples.T[::2], triples[:, 1])


def read_dataset(
    data: Data, layout: Layout, names: Path | None = None, keep_repeats: bool = False
) -> Dataset:
    """From a folder with its own splits, or from any one source, which is split here."""
    dataset, folder = read_whole(data, layout, names, keep_repeats), folder_of(data)
    if lacking := [split for split in SPLITS if not (folder and find_file(folder, split))]:
        triples, parts = hold_out(dataset.train, len(lacking))
        if not len(parts[0]):
            log.warning("nothing can be held out: %s", why_nothing_is_held(len(triples)))
        dataset = dataset.with_train(triples, dict(zip(lacking, parts, strict=True)))
    return dataset.with_held(folder, layout) if folder else dataset


def read_whole(
    data: Data, layout: Layout, names: Path | None = None, keep_repeats: bool = False
) -> Dataset:
    """One source, or a folder's training file, with nothing held out."""
    folder = folder_of(data)
    source = find_file(folder, "train") if folder else data
    if source is None:
        raise InputError(f"{folder}: no train.txt, train.tsv, train.csv or train.nt")
    records = Records(source, layout)
    graph = _read_graph(records, str(source) if is_path(source) else "the data")
    labels = records.labels
    if folder:
        labels |= labels_in(folder)
    if names:
        labels |= read_labels(names)
    dataset = Dataset(graph, {}, labels)
    if keep_repeats or len(rows := distinct_rows(dataset.train)[0]) == graph.num_edges:
        return dataset
    log.info("left out %d repeated triples", graph.num_edges - len(rows))
    return dataset.with_train(dataset.train[rows], {})


def labels_in(folder: Path) -> dict[str, str]:
    labels: dict[str, str] = {}
    for kind in ("entity", "relation"):
        if file := find_file(folder, f"{kind}_names"):
            labels |= read_labels(file)
    return labels


def why_nothing_is_held(triples: int) -> str:
    if HELD_SHARE * triples < 1:
        return f"there are fewer than {round(1 / HELD_SHARE)} triples"
    return "the graph is too sparse; some entity or relation would be left with no triple"


def _read_graph(records: Records, source: str) -> Graph:
    graph = Graph.from_triples(records)  # type: ignore[arg-type]
    if not graph.num_edges:
        raise InputError(f"{source}: no triples")
    for count, limit, kind in (
        (graph.num_nodes, MAX_ENTITIES, "entities"),
        (len(graph.edge_vocabulary), MAX_RELATIONS, "relations"),
    ):
        if count > limit:
            raise InputError(
                f"{source}: {count:,} {kind}, and the limit is {limit:,}; are the columns in order?"
            )
    is_lone = not (graph.edge_type[1:] == 0).any() and graph.edge_index[:, 1:].min(initial=2) > 1
    if records.may_have_header and is_lone and graph.num_edges > _ENOUGH_TO_TELL:
        raise InputError(
            f"{source}: no name in the first row ({', '.join(next(graph.triples()))}) occurs "
            "again; pass --header if it is a header, or else --no-header"
        )
    return graph
