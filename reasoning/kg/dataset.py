"""A knowledge graph to train on, with the triples that are held out from it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from reasoning.embedding.facts import UNSEEN, FactIndex, is_seen
from reasoning.errors import InputError
from reasoning.graph import Graph, Vocabulary
from reasoning.kg.columns import Layout, listed
from reasoning.kg.folders import find_file, folder_of
from reasoning.kg.reading import Records, read_labels, truth_of
from reasoning.kg.splitting import HELD_SHARE, distinct_rows, hold_out
from reasoning.kg.tables import Data, Table
from reasoning.kg.titles import LABELLED

log = logging.getLogger(__name__)
MAX_ENTITIES, MAX_RELATIONS = 16_000_000, 10_000  # so that a triple fits in 64 bits
SPLITS = ("valid", "test")
_FALSE = "train_labelled"


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph  # for training; entity i is node i
    # "valid" and "test" are [n, 3] head, relation and tail, UNSEEN where training lacks the name.
    # "valid_labelled" and "test_labelled", if any, have 1 or 0 in a fourth column.
    # "train_labelled", likewise, has the triples that the training data called false.
    held: dict[str, np.ndarray]
    labels: dict[str, str] = field(default_factory=dict)  # readable names of ids
    attributes: list[str] = field(default_factory=list)  # names of the graph's literals
    literals: Sequence[tuple[str, str, float]] = ()  # as read, for a model that wants them
    sources: Sequence[str] = ()  # checksums of the files that it was read from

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

    @cached_property
    def false(self) -> FactIndex:
        return FactIndex(self.held.get(_FALSE, self.train[:0])[:, :3], *self.sizes)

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

    def read(self, data: Data, layout: Layout) -> np.ndarray:
        """[n, 4] a source's true triples with a 1, and then any false ones with a 0."""
        true = self.encode(records := Records(data, layout))
        if (true[:1] == UNSEEN).all():
            records.check_first_row()
        return _labelled(true, self.encode(records.extras.false))

    def read_labelled(self, path: Path) -> np.ndarray:
        """Likewise, in the order of a file whose fourth column needs no title."""
        table = Table(path, LABELLED)
        rows = [(record[:3], truth_of(table, record[3])) for record in table]
        truths = np.array([truth for _, truth in rows], dtype=np.int64)
        return np.column_stack([self.encode(triple for triple, _ in rows), truths])

    def with_split(self, split: str, labelled: np.ndarray) -> Dataset:
        """With these [n, 4] triples in place of the split's own."""
        held = {name: rows for name, rows in self.held.items() if name != f"{split}_labelled"}
        held[split] = labelled[labelled[:, 3] == 1, :3]
        if not labelled[:, 3].all():
            held[f"{split}_labelled"] = labelled
        return replace(self, held=held)

    def with_train(self, triples: np.ndarray, held: dict[str, np.ndarray]) -> Dataset:
        """With these training triples, and these parts held out as well."""
        graph = graph_of(triples, self.graph.node_vocabulary, self.graph.edge_vocabulary)
        return replace(self, graph=graph, held=self.held | held)

    def with_held(self, folder: Path, layout: Layout) -> Dataset:
        """With the folder's validation, test and labelled files in place of its own."""
        dataset = self
        for split in SPLITS:
            if file := find_file(folder, split):
                dataset = dataset.with_split(split, self.read(file, layout))
                if leaked := self.trained.contains(dataset.held[split]).sum():
                    log.warning("%s: %d of its triples are also in training", file, leaked)
            if file := find_file(folder, f"{split}_labelled"):
                labelled = {f"{split}_labelled": self.read_labelled(file)}
                dataset = replace(dataset, held=dataset.held | labelled)
        return dataset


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
        dataset = _with_false_held(dataset, lacking)
    return dataset.with_held(folder, layout) if folder else dataset


def read_whole(
    data: Data, layout: Layout | None, names: Path | None = None, keep_repeats: bool = False
) -> Dataset:
    """One source, or a folder's training file, with nothing held out."""
    folder = folder_of(data)
    source = find_file(folder, "train") if folder else data
    if source is None:
        raise InputError(f"{folder}: no train.txt, nor a table or RDF file of that name")
    records = Records(source, layout)
    graph, labels = _read_graph(records), records.extras.labels
    if folder:
        labels |= labels_in(folder)
    if names:
        labels |= read_labels(names)
    if literals := records.extras.literals:
        attributes = listed(dict.fromkeys(attribute for _, attribute, _ in literals))
        log.info(
            "%d values of %s are literals, which the kblrn model uses", len(literals), attributes
        )
    dataset = _with_false(Dataset(graph, {}, labels, literals=literals), records)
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


def _labelled(true: np.ndarray, false: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [np.vstack([true, false]), np.arange(len(true) + len(false)) < len(true)]
    )


def _with_false(dataset: Dataset, records: Records) -> Dataset:
    if not (named := list(dict.fromkeys(records.extras.false))):
        return dataset
    false = dataset.encode(named)
    if (is_both := dataset.trained.contains(false)).any():
        raise InputError(
            f"{records.name}: ({listed(named[is_both.argmax()])}) is labelled both true and false"
        )
    log.info("%d triples are labelled false; they are neither learned nor suggested", len(false))
    return replace(dataset, held={_FALSE: _labelled(false[:0], false[is_seen(false)])})


def _with_false_held(dataset: Dataset, splits: list[str]) -> Dataset:
    """As many false triples as true in each. With fewer, a classifier makes its own."""
    false = dataset.held.get(_FALSE, dataset.train[:0])[:, :3]
    if 0 < (size := len(dataset.held[splits[0]])) <= len(false) // len(splits):
        false = np.random.default_rng(0).permutation(false)
        for n, split in enumerate(splits):
            own = false[n * size : (n + 1) * size]
            dataset = dataset.with_split(split, _labelled(dataset.held[split], own))
    return dataset


def _read_graph(records: Records) -> Graph:
    graph, source = Graph.from_triples(records), records.name  # type: ignore[arg-type]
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
    records.check_first_row()
    records.check_order(graph)
    return graph
