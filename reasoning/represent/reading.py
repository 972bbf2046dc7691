"""One graph whose nodes may have classes and words; or a set of graphs, each with a class."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from reasoning.errors import InputError
from reasoning.graph import Graph, Vocabulary
from reasoning.kg.columns import Column, Layout, Schema
from reasoning.kg.dataset import graph_of
from reasoning.kg.folders import find_file
from reasoning.kg.reading import read_labels
from reasoning.kg.rows import read_rows
from reasoning.kg.tables import Table
from reasoning.sparse import ones_at

NO_CLASS = -1
MAX_NODES = 1_000_000
_EDGES = Schema(
    [
        Column("source", "source from src head node1 fromnode | start"),
        Column("target", "target to dst tail node2 tonode | end"),
    ],
    required=2, untitled=2, choice="SOURCE,TARGET",
)  # fmt: skip
_NODES = Schema(
    [
        Column("node", "node id | index | name"),
        Column("class", "class category | label"),
        Column("words", "words text features"),
    ],
    required=1, untitled=3,
)  # fmt: skip


class Subjects(NamedTuple):
    """What gets a vector and a class: each node, or each graph."""

    graph: Graph  # a set of graphs is their disjoint union
    ids: list[str]
    classes: np.ndarray  # [subjects] NO_CLASS where it is unknown
    class_names: list[str]
    words: csr_array | None = None  # [nodes, words]
    owner: np.ndarray | None = None  # [nodes] in a set, the graph of each

    @property
    def adjacency(self) -> csr_array:
        """Symmetric, and without loops."""
        ends = self.graph.edge_index[:, np.not_equal(*self.graph.edge_index)]
        return ones_at(ends.ravel(), ends[::-1].ravel(), (self.graph.num_nodes,) * 2)


def read_subjects(path: Path, layout: Layout | None = None) -> Subjects:
    if path.is_dir() and (found := sorted(path.glob("*_graph_indicator.txt"))):
        subjects = _read_set(path, found[0].name.removesuffix("graph_indicator.txt"))
    elif edges := find_file(path, "edges") if path.is_dir() else path:
        files = [find_file(path, stem) if path.is_dir() else None for stem in ("nodes", "classes")]
        subjects = _read_nodes(Table(edges, _EDGES, layout), *files)
    else:
        raise InputError(f"{path}: no edges.tsv, and no set of graphs in the TU format")
    if subjects.graph.num_nodes > MAX_NODES:
        raise InputError(f"{path}: {subjects.graph.num_nodes:,} nodes; the limit is {MAX_NODES:,}")
    return subjects


def _read_nodes(edges: Table, described: Path | None, named: Path | None) -> Subjects:
    nodes, classes, words = Vocabulary(), Vocabulary(), Vocabulary()
    known, mentions, rows = [], [], []
    for node, kind, text in (table := Table(described, _NODES)) if described else ():
        if node in nodes.ids:
            raise InputError(f"{table.place}: node {node!r} is listed twice")
        row = nodes.add(node)
        known.append(classes.add(kind) if kind else NO_CLASS)
        mentions += [(row, words.add(word)) for word in text.split()]
    for source, target in edges:
        rows.append((nodes.add(source), 0, nodes.add(target)))
    if rows and min(rows[0][::2]) >= len(known):  # unless the table of nodes vouches for it
        edges.check_first_row()
    if all(head == tail for head, _, tail in rows):
        raise InputError(f"{edges.name}: no edge between two nodes")
    labels, (row, word) = read_labels(named) if named else {}, np.reshape(mentions, (-1, 2)).T
    return Subjects(
        graph_of(np.array(rows), nodes, Vocabulary(["edge"])),
        nodes.labels,
        np.array(known + [NO_CLASS] * (len(nodes) - len(known))),
        [labels.get(name, name) for name in classes],
        ones_at(row, word, (len(nodes), len(words))) if mentions else None,
    )


def _read_set(folder: Path, prefix: str) -> Subjects:
    """The TU format (Morris et al. 2020): a line for each edge, node or graph, counted from 1."""

    def column(name: str, count: int) -> tuple[np.ndarray, Vocabulary]:
        file, labels = folder / f"{prefix}{name}.txt", Vocabulary()
        is_optional = name != "graph_labels" and not file.exists()
        texts = [""] * count if is_optional else [cells[0] for _, cells in read_rows(file)]
        if len(texts) != count:
            raise InputError(f"{file}: expected {count} lines, found {len(texts)}")
        return labels.encode(texts), labels

    owner = _numbers(folder / f"{prefix}graph_indicator.txt", 1, MAX_NODES)[:, 0]
    edges = _numbers(folder / f"{prefix}A.txt", 2, len(owner))
    if (owner[edges[:, 0]] != owner[edges[:, 1]]).any():
        raise InputError(f"{folder / f'{prefix}A.txt'}: an edge joins two graphs")
    (node_label, nodes), (edge_type, kinds) = (
        column("node_labels", len(owner)),
        column("edge_labels", len(edges)),
    )
    classes, names = column("graph_labels", owner.max() + 1)
    graph = Graph(nodes, kinds, node_label[:, None], edges.T, edge_type)
    ids = [str(number) for number in range(1, len(classes) + 1)]
    return Subjects(graph, ids, classes, names.labels, owner=owner)


def _numbers(path: Path, width: int, most: int) -> np.ndarray:
    rows = []
    for number, cells in read_rows(path):
        is_plain = len(cells) == width and all(c.isdecimal() and len(c) < 10 for c in cells)
        if not is_plain or not all(1 <= int(cell) <= most for cell in cells):
            raise InputError(f"{path}:{number}: expected {width} numbers from 1 to {most:,}")
        rows.append(list(map(int, cells)))
    if not rows:
        raise InputError(f"{path}: it is empty")
    return np.array(rows) - 1
