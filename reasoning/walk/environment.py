"""The walker's view of a graph: a hub to start from, inverse edges and self-loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoning.graph import NO_LABEL, Graph


class Move(IntEnum):
    FORWARD = 0
    BACKWARD = 1
    ENTER = 2  # from the hub
    STAY = 3
    WAIT = 4  # at the hub, so that a short walk still finishes on the last step


@dataclass(frozen=True)
class Arena:
    """One graph's nodes and actions. Nodes keep their numbers, and the hub comes last.

    Entities are the nodes that a walk may start on and wait at; the rest are values, like "red".
    """

    labels: list[str]  # of nodes and edges alike; 0 is the blank label of the hub and its moves
    is_entity: np.ndarray  # [nodes]
    presence: np.ndarray  # [nodes] chance that the node exists
    features: np.ndarray  # [nodes, width]
    boxes: np.ndarray  # [nodes, 4] as fractions of the canvas; 0 for no box
    top_label: np.ndarray  # [nodes]
    naming: np.ndarray  # [2, namings] node and label
    naming_share: np.ndarray  # [namings] sums to 1 for each node
    actions: np.ndarray  # [4, actions] source, target, label, move
    confidence: np.ndarray  # [actions]
    is_testable: np.ndarray  # [actions] leads to a value that a step may filter its node by

    @property
    def hub(self) -> int:
        return len(self.presence) - 1


def build_arena(
    graph: Graph,
    is_entity: np.ndarray | None = None,
    reversible: np.ndarray | None = None,
    testable: np.ndarray | None = None,
) -> Arena:
    """The masks are over nodes, edges and edges. By default: all, all and none."""
    hub = graph.num_nodes
    is_entity = np.ones(hub, dtype=bool) if is_entity is None else is_entity
    reversible = np.ones(graph.num_edges, dtype=bool) if reversible is None else reversible

    named, rank = np.nonzero(graph.node_label != NO_LABEL)
    node_labels, node_label = np.unique(graph.node_label[named, rank], return_inverse=True)
    edge_labels, edge_label = np.unique(graph.edge_type, return_inverse=True)
    node_label, edge_label = node_label + 1, edge_label + 1 + len(node_labels)
    presence = graph.label_weight.sum(axis=1).clip(1e-6)

    source, target = graph.edge_index
    entities = np.flatnonzero(is_entity)
    groups = (
        (source, target, edge_label, Move.FORWARD),
        (target[reversible], source[reversible], edge_label[reversible], Move.BACKWARD),
        (hub, entities, 0, Move.ENTER),
        (entities, entities, 0, Move.STAY),
        (hub, [hub], 0, Move.WAIT),
    )
    ends = np.cumsum([len(target) for _, target, _, _ in groups]).tolist()
    actions = np.empty((4, ends[-1]), dtype=np.int32)
    for start, end, group in zip([0, *ends], ends, groups, strict=False):
        for row, part in zip(actions, group, strict=True):
            row[start:end] = part
    confidence = np.ones(actions.shape[1], dtype=np.float32)
    stored = np.concatenate([graph.edge_weight, graph.edge_weight[reversible]])
    confidence[: len(stored)] = stored
    is_testable = np.zeros(len(confidence), dtype=bool)
    is_testable[: graph.num_edges] = False if testable is None else testable

    features = np.zeros((hub, 0)) if graph.features is None else graph.features
    boxes = np.zeros((hub + 1, 4), dtype=np.float32)
    if graph.boxes is not None and graph.canvas is not None:
        boxes[:hub] = np.nan_to_num(graph.boxes) / (*graph.canvas, *graph.canvas)
    return Arena(
        labels=[
            "",
            *map(graph.node_vocabulary.labels.__getitem__, node_labels.tolist()),
            *map(graph.edge_vocabulary.labels.__getitem__, edge_labels.tolist()),
        ],
        is_entity=np.append(is_entity, False),
        presence=np.append(presence, 1).astype(np.float32),
        features=np.concatenate([features, np.zeros((1, features.shape[1]))], dtype=np.float32),
        boxes=boxes,
        top_label=np.append(node_label[rank == 0], 0),
        naming=np.stack([np.append(named, hub), np.append(node_label, 0)]).astype(np.int32),
        naming_share=np.append(graph.label_weight[named, rank] / presence[named], np.float32(1)),
        actions=actions,
        confidence=confidence,
        is_testable=is_testable,
    )


class Arenas(NamedTuple):
    """A batch of arenas as one disjoint graph. Labels index a padded [graphs * labels] table."""

    hub: Tensor  # [graphs]
    is_soft: Tensor  # [graphs] whether any node is uncertain, as a detector's are
    node_graph: Tensor  # [nodes]
    is_entity: Tensor
    presence: Tensor
    features: Tensor
    boxes: Tensor
    top_label: Tensor
    named_node: Tensor  # [namings]
    naming_label: Tensor
    naming_share: Tensor
    action_graph: Tensor  # [actions]
    source: Tensor
    target: Tensor
    label: Tensor
    move: Tensor
    confidence: Tensor
    is_testable: Tensor

    @property
    def num_graphs(self) -> int:
        return len(self.hub)

    @property
    def is_value(self) -> Tensor:
        """[nodes] neither an entity nor a hub."""
        return ~self.is_entity.index_fill(0, self.hub, True)

    @property
    def num_nodes(self) -> int:
        return len(self.node_graph)


def batch_arenas(arenas: Sequence[Arena], device: torch.device | str = "cpu") -> Arenas:
    def joined(field: str, axis: int = 0) -> np.ndarray:
        return np.concatenate([getattr(arena, field) for arena in arenas], axis=axis)

    def owner(field: str) -> np.ndarray:
        return np.repeat(np.arange(len(arenas)), [len(getattr(arena, field)) for arena in arenas])

    sizes = np.array([len(arena.presence) for arena in arenas])
    first_node = np.cumsum(sizes) - sizes
    first_label = np.arange(len(arenas)) * max(len(arena.labels) for arena in arenas)
    node_graph, naming_graph, action_graph = map(owner, ("presence", "naming_share", "confidence"))
    named_node, naming_label = joined("naming", 1)
    source, target, label, move = joined("actions", 1)
    arrays = (
        first_node + sizes - 1,
        np.array([arena.presence.min() < 1 for arena in arenas]),
        node_graph,
        joined("is_entity"),
        joined("presence"),
        joined("features"),
        joined("boxes"),
        joined("top_label") + first_label[node_graph],
        named_node + first_node[naming_graph],
        naming_label + first_label[naming_graph],
        joined("naming_share").astype(np.float32),
        action_graph,
        source + first_node[action_graph],
        target + first_node[action_graph],
        label + first_label[action_graph],
        move.astype(np.int64),
        joined("confidence"),
        joined("is_testable"),
    )
    return Arenas(*(torch.from_numpy(array).to(device) for array in arrays))
