"""How a scene is laid out in the graph type.

Objects come first and have boxes. Each attribute is one node without a box, shared by every object
that has it.
"""

from collections.abc import Sequence

import numpy as np

from reasoning.graph import NO_LABEL, Graph, Vocabulary

HAS_ATTRIBUTE = "has attribute"
SIDEWAYS = ("to the left of", "to the right of")
WHOLE_SCENE = "scene"  # the object that carries a graph's location and weather
# The kinds of its attributes.
LOCATION, INDOOR_PLACE, OUTDOOR_PLACE, WEATHER = (
    "location",
    "indoor place",
    "outdoor place",
    "weather",
)
LOCATIONS = ("indoors", "outdoors")


def count_objects(scene: Graph) -> int:
    return 0 if scene.boxes is None else int((~np.isnan(scene.boxes[:, 0])).sum())


def setting_nodes(scene: Graph) -> list[int]:
    """The object that stands for the whole scene, if any. A user's own may have its name."""
    return [
        node
        for node, box in enumerate(relative_boxes(scene).tolist())
        if scene.name(node) == WHOLE_SCENE
        and box == [0, 0, 1, 1]
        and (scene.node_keys is None or scene.node_keys[node] == WHOLE_SCENE)
    ]


def without_setting(scene: Graph) -> Graph:
    return scene.keep_nodes(~np.isin(np.arange(scene.num_nodes), setting_nodes(scene)))


def relative_boxes(scene: Graph) -> np.ndarray:
    """[objects, 4] x0 y0 x1 y1 as fractions of the photo."""
    if scene.boxes is None or scene.canvas is None:
        return np.zeros((0, 4), dtype=np.float32)
    boxes = scene.boxes[: count_objects(scene)] / np.tile(scene.canvas, 2)
    return boxes.clip(0, 1).astype(np.float32)


def append_values(rows: np.ndarray, values: np.ndarray, padding: float = NO_LABEL) -> np.ndarray:
    """[objects, k] labels or confidences, then one padded row for each of the [values]."""
    block = np.full((len(values), rows.shape[1]), padding, dtype=rows.dtype)
    block[:, 0] = values
    return np.concatenate([rows, block])


def build_scene(
    *,
    nodes: Vocabulary,
    edges: Vocabulary,
    canvas: tuple[float, float],
    boxes: np.ndarray,  # [objects, 4] pixels
    names: np.ndarray,  # [objects, k] node label ids
    attributes: np.ndarray,  # [a, 2] object, node label id
    relations: np.ndarray,  # [r, 3] subject, edge label id, object
    confidences: Sequence[np.ndarray] | None = None,  # of those three
    features: np.ndarray | None = None,  # [objects, width]
    keys: Sequence[str] | None = None,  # [objects]
) -> Graph:
    values, value_of = np.unique(attributes[:, 1], return_inverse=True)
    has = np.full_like(value_of, edges.add(HAS_ATTRIBUTE))
    rows = np.concatenate([np.stack([attributes[:, 0], has, len(boxes) + value_of], 1), relations])
    node_confidence = edge_confidence = None
    if confidences is not None:
        node_confidence = append_values(confidences[0], np.ones(len(values)), 0)
        edge_confidence = np.concatenate(confidences[1:])

    def padded(rows: np.ndarray, value: float) -> np.ndarray:
        return np.concatenate(
            [rows, np.full((len(values), rows.shape[1]), value, np.float32)], dtype=np.float32
        )

    return Graph(
        nodes,
        edges,
        node_label=append_values(names, values),
        edge_index=rows.T[[0, 2]],
        edge_type=rows[:, 1].copy(),
        node_confidence=node_confidence,
        edge_confidence=edge_confidence,
        boxes=padded(boxes, np.nan),
        features=None if features is None else padded(features, 0),
        canvas=canvas,
        node_keys=None if keys is None else np.array([*keys, *[""] * len(values)], dtype=object),
    )


def attributes_and_relations(
    scene: Graph,
) -> tuple[list[tuple[int, str]], list[tuple[int, str, int]]]:
    """The edges in words: (object, attribute) pairs and (subject, relation, object) triples."""
    attributes, relations = [], []
    objects = count_objects(scene)
    for source, target, kind in zip(
        *scene.edge_index.tolist(), scene.edge_type.tolist(), strict=True
    ):
        if target >= objects:
            attributes.append((source, scene.name(target)))
        else:
            relations.append((source, scene.edge_vocabulary[kind], target))
    return attributes, relations
