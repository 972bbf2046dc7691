"""The one graph type: arrays over shared vocabularies, for a photo or ten million triples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch_geometric.data import Data

NO_LABEL = -1


class Vocabulary:
    """Labels and their ids. It only grows, so graphs can share one."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self.labels = list(dict.fromkeys(labels))
        self.ids = dict(zip(self.labels, count()))

    def add(self, label: str) -> int:
        """The label's id, new or not."""
        if label not in self.ids:
            self.ids[label] = len(self.labels)
            self.labels.append(label)
        return self.ids[label]

    def encode(self, labels: Iterable[str]) -> np.ndarray:
        labels, ids = list(labels), self.ids
        new = [label for label in dict.fromkeys(labels) if label not in ids]
        ids.update(zip(new, count(len(ids))))
        self.labels += new
        return np.fromiter(map(ids.__getitem__, labels), np.int64, len(labels))

    def __getitem__(self, index: int) -> str:
        return self.labels[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, eq=False)
class Graph:
    """A labelled directed multigraph, possibly empty. An absent confidence means certainty.

    A row of `node_confidence` sums to the chance that the node exists at all. An edge with
    several possible labels is several parallel edges.
    """

    node_vocabulary: Vocabulary
    edge_vocabulary: Vocabulary
    node_label: np.ndarray  # [nodes, k] ids, best first, padded with NO_LABEL
    edge_index: np.ndarray  # [2, edges] source and target
    edge_type: np.ndarray  # [edges] ids
    node_confidence: np.ndarray | None = None  # [nodes, k]
    edge_confidence: np.ndarray | None = None  # [edges]
    boxes: np.ndarray | None = None  # [nodes, 4] x0 y0 x1 y1 on the canvas; NaN for no box
    features: np.ndarray | None = None  # [nodes, width]
    literals: np.ndarray | None = None  # [nodes, kinds] numbers; NaN where unknown
    canvas: tuple[float, float] | None = None  # width and height that the boxes refer to
    node_keys: np.ndarray | None = None  # [nodes] the source file's ids, as text; "" for none

    def __post_init__(self) -> None:
        if self.node_label.ndim != 2 or self.node_label.shape[1] == 0:
            raise ValueError(f"node_label has shape {self.node_label.shape}, not [nodes, k]")
        shapes = {
            "edge_index": (2, self.num_edges),
            "node_confidence": self.node_label.shape,
            "edge_confidence": (self.num_edges,),
            "boxes": (self.num_nodes, 4),
            "features": (self.num_nodes,),
            "literals": (self.num_nodes,),
            "node_keys": (self.num_nodes,),
        }
        for name, shape in shapes.items():
            array = getattr(self, name)
            if array is not None and array.shape[: len(shape)] != shape:
                raise ValueError(f"{name} has shape {array.shape}, not {shape}")
        _check_range("edge_index", self.edge_index, 0, self.num_nodes)
        _check_range("edge_type", self.edge_type, 0, len(self.edge_vocabulary))
        _check_range("node_label", self.node_label, NO_LABEL, len(self.node_vocabulary))
        _check_range("node_label", self.node_label[:, 0], 0, len(self.node_vocabulary))

    @classmethod
    def from_triples(cls, triples: Iterable[tuple[str, str, str]]) -> Graph:
        """A knowledge graph: one node for each distinct head or tail."""
        nodes, edges = Vocabulary(), Vocabulary()
        rows = np.fromiter(
            ((nodes.add(head), edges.add(kind), nodes.add(tail)) for head, kind, tail in triples),
            dtype=(np.int64, 3),
        )
        return cls(nodes, edges, np.arange(len(nodes))[:, None], rows.T[[0, 2]], rows[:, 1])

    @property
    def num_nodes(self) -> int:
        return len(self.node_label)

    @property
    def num_edges(self) -> int:
        return len(self.edge_type)

    @property
    def label_weight(self) -> np.ndarray:
        """[nodes, k] confidences, stored or implied."""
        if self.node_confidence is None:
            return (self.node_label != NO_LABEL).astype(np.float32)
        return self.node_confidence

    @property
    def edge_weight(self) -> np.ndarray:
        """[edges] confidences, stored or implied."""
        if self.edge_confidence is None:
            return np.ones(self.num_edges, dtype=np.float32)
        return self.edge_confidence

    def name(self, node: int) -> str:
        """The node's most likely label."""
        return self.node_vocabulary[self.node_label[node, 0]]

    def triples(self) -> Iterator[tuple[str, str, str]]:
        for (source, target), kind in zip(self.edge_index.T, self.edge_type, strict=True):
            yield self.name(source), self.edge_vocabulary[kind], self.name(target)

    def id_triples(self) -> np.ndarray:
        """[edges, 3] source, type and target."""
        return np.column_stack([self.edge_index[0], self.edge_type, self.edge_index[1]])

    def keep_edges(self, keep: np.ndarray) -> Graph:
        """The graph with only the edges where the [edges] mask is True."""
        confidence = None if self.edge_confidence is None else self.edge_confidence[keep]
        return replace(
            self,
            edge_index=self.edge_index[:, keep],
            edge_type=self.edge_type[keep],
            edge_confidence=confidence,
        )

    def keep_nodes(self, keep: np.ndarray) -> Graph:
        """The subgraph of the nodes where the [nodes] mask is True, renumbered."""
        graph = self.keep_edges(keep[self.edge_index].all(axis=0))
        rows = {
            name: array[keep]
            for name in (*_NODE_ARRAYS, "node_keys")
            if (array := getattr(self, name)) is not None
        }
        return replace(graph, edge_index=(np.cumsum(keep) - 1)[graph.edge_index], **rows)

    def to_pyg(self) -> Data:
        """A PyG `Data` that shares this graph's memory; `features` becomes `x`."""
        import torch
        from torch_geometric.data import Data

        tensors = {
            key: torch.from_numpy(array)
            for name, key in _PYG_KEYS.items()
            if (array := getattr(self, name)) is not None
        }
        return Data(
            num_nodes=self.num_nodes, canvas=self.canvas, node_keys=self.node_keys, **tensors
        )

    @classmethod
    def from_pyg(cls, data: Data, nodes: Vocabulary, edges: Vocabulary) -> Graph:
        """The inverse of `to_pyg`. Without labels, node i has label i and edges have type 0."""
        arrays = {
            name: data[key].detach().cpu().numpy() for name, key in _PYG_KEYS.items() if key in data
        }
        arrays.setdefault("node_label", np.arange(data.num_nodes)[:, None])
        arrays.setdefault("edge_type", np.zeros(data.num_edges, dtype=np.int64))
        extras: dict[str, Any] = {
            name: getattr(data, name, None) for name in ("canvas", "node_keys")
        }
        return cls(nodes, edges, **arrays, **extras)


_NODE_ARRAYS = ("node_label", "node_confidence", "boxes", "features", "literals")
_PYG_KEYS = {
    name: "x" if name == "features" else name
    for name in (*_NODE_ARRAYS, "edge_index", "edge_type", "edge_confidence")
}


def _check_range(name: str, ids: np.ndarray, low: int, high: int) -> None:
    if ids.size and (ids.min() < low or ids.max() >= high):
        raise ValueError(f"{name} has an id outside {low}..{high - 1}")
