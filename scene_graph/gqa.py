"""GQA's scene graph files."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Graph, Vocabulary
from scene_graph.json_stream import stream_records
from scene_graph.scene import WHOLE_SCENE, build_scene

MAX_OBJECTS = 2_000  # GQA's largest graph has about a hundred


def read_graphs(
    path: str | Path, only: Container[str] | None = None
) -> Iterator[tuple[str, Graph]]:
    """Stream (image id, graph) pairs: all, or those whose id is in `only`."""
    nodes, edges = Vocabulary(), Vocabulary()
    for image_id, record in stream_records(Path(path)):
        if only is None or image_id in only:
            try:
                graph = parse_graph(record, nodes, edges)
            except InputError as error:
                raise InputError(f"{path}: image {image_id}: {error}") from error
            yield image_id, graph


def parse_graph(
    record: Any, nodes: Vocabulary | None = None, edges: Vocabulary | None = None
) -> Graph:
    """One image's record as a graph, over the given vocabularies or new ones."""
    try:
        return _parse(
            record,
            Vocabulary() if nodes is None else nodes,
            Vocabulary() if edges is None else edges,
        )
    except KeyError as error:
        raise InputError(f"not a GQA scene graph: the field {error} is missing") from error
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(f"not a GQA scene graph: {error}") from error


def _parse(record: Any, nodes: Vocabulary, edges: Vocabulary) -> Graph:
    if not isinstance(record, dict):
        raise TypeError("expected {image id: {width, height, objects}}")
    by_id = record["objects"] or {}
    canvas = float(record["width"]), float(record["height"])
    if len(by_id) > MAX_OBJECTS:
        raise ValueError(f"{len(by_id):,} objects; the limit is {MAX_OBJECTS:,}")
    row_of = {str(object_id): row for row, object_id in enumerate(by_id)}
    objects = list(by_id.values())
    if setting := [record[key] for key in ("location", "weather") if record.get(key)]:
        whole = {"x": 0, "y": 0, "w": canvas[0], "h": canvas[1]}
        objects.append({"name": WHOLE_SCENE, "attributes": setting, **whole})

    attributes, relations = [], []
    for row, item in enumerate(objects):
        if isinstance(item.get("attributes"), str):
            raise TypeError(f"the attributes of {item['name']!r} are not a list")
        attributes += [(row, nodes.add(_label(text))) for text in item.get("attributes") or ()]
        for relation in item.get("relations") or ():
            target = str(relation["object"])
            if target not in row_of:
                raise ValueError(
                    f"{item['name']!r} is {relation['name']!r} object {target}, which is missing"
                )
            relations.append((row, edges.add(_label(relation["name"])), row_of[target]))

    boxes = np.array([[float(item[key]) for key in "xywh"] for item in objects]).reshape(-1, 4)
    if not (np.isfinite(boxes).all() and all(0 < side < np.inf for side in canvas)):
        raise ValueError("boxes must be finite, and the width and height positive")
    boxes[:, 2:] += boxes[:, :2]
    return build_scene(
        nodes=nodes,
        edges=edges,
        canvas=canvas,
        boxes=boxes,
        names=nodes.encode(_label(item["name"]) for item in objects)[:, None],
        attributes=np.array(attributes, dtype=np.int64).reshape(-1, 2),
        relations=np.array(relations, dtype=np.int64).reshape(-1, 3),
    )


def _label(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise TypeError(f"a label must be text, not {text!r}")
    return " ".join(text.lower().split())
