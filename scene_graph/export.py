"""A soft scene graph as a plain one: in GQA's format, or drawn for a person to read."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from reasoning.errors import InputError
from reasoning.files import replacing
from reasoning.graph import Graph
from reasoning.outputs import Kind, check_output
from scene_graph.boxes import box_iou, nested
from scene_graph.drawing import BLUE, Arrow, Box, draw
from scene_graph.photo import Photo
from scene_graph.scene import (
    LOCATION,
    LOCATIONS,
    SIDEWAYS,
    WEATHER,
    count_objects,
    relative_boxes,
    setting_nodes,
)

LEAST_OBJECT, LEAST_ATTRIBUTE, LEAST_RELATION = 0.08, 0.5, 0.5  # confidences
_WORTH = 0.2  # of the most worthy object, by confidence and size
_MOST_DRAWN, _MOST_ARROWS, _CROWDED, _TINY = 7, 3, 0.45, 0.002


def _is_ours(path: Path) -> bool:
    """As `write_gqa` lays it out. GQA's own files, and a person's, cannot be made again."""
    with path.open("rb") as file:
        start = file.read(1000)
    return bool(re.match(rb'\{\r?\n(\}|".*": \{"width": \d+, "height": \d+, )', start))


GRAPH_FILE = Kind("scene graphs written by vqa-graph", _is_ours)


class Statement(NamedTuple):
    confidence: float
    source: int
    text: str  # an attribute or a relation
    target: int | None = None


def write_gqa(path: Path, graphs: Iterable[tuple[str, Graph]]) -> int:
    """Stream graphs into a GQA scene graph file, and count them."""
    check_output(path, GRAPH_FILE)
    written: set[str] = set()
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write("{")
        for image_id, scene in graphs:
            if image_id in written:
                raise InputError(f"image {image_id} has two graphs")
            file.write(
                f"{',' * bool(written)}\n{json.dumps(image_id)}: {json.dumps(as_gqa(scene))}"
            )
            written.add(image_id)
        file.write("\n}\n")
    return len(written)


def as_gqa(scene: Graph) -> dict[str, Any]:
    """One image's record. Of a soft graph it keeps what is fairly sure."""
    if scene.canvas is None or scene.boxes is None:
        raise InputError("a scene graph needs boxes and a canvas")
    record: dict[str, Any] = {"width": round(scene.canvas[0]), "height": round(scene.canvas[1])}
    whole = setting_nodes(scene)
    record |= _setting(scene, whole)
    keys = {node: _key(scene, node) for node in _sure_objects(scene) if node not in whole}
    objects: dict[int, dict[str, Any]] = {}
    for node in keys:
        x0, y0, x1, y1 = map(round, scene.boxes[node].tolist())
        place = {"x": x0, "y": y0, "w": x1 - x0, "h": y1 - y0}
        objects[node] = {"name": scene.name(node), **place, "attributes": [], "relations": []}
    for _, source, text, target in sure_statements(scene, keys):
        if target is None:
            objects[source]["attributes"].append(text)
        else:
            objects[source]["relations"].append({"name": text, "object": keys[target]})
    return record | {"objects": {keys[node]: item for node, item in objects.items()}}


def draw_scene(photo: Photo, scene: Graph) -> Image.Image:
    """A few of the surest objects, none on top of another, and the relations between them."""
    assert scene.boxes is not None
    shown = _prominent_objects(scene, _MOST_DRAWN)
    statements = sorted(sure_statements(scene, shown), reverse=True, key=lambda s: s.confidence)
    boxes = []
    for node in shown:
        attribute = next((s.text for s in statements if (s.source, s.target) == (node, None)), "")
        boxes.append(
            Box(scene.boxes[node].tolist(), f"{attribute} {scene.name(node)}".strip(), BLUE)
        )
    arrows: dict[frozenset[int], Arrow] = {}
    for _, source, text, target in statements:
        if target is not None and text not in SIDEWAYS:  # which anyone can see
            arrows.setdefault(
                frozenset((source, target)), Arrow(shown.index(source), shown.index(target), text)
            )
    return draw(photo, boxes, list(arrows.values())[:_MOST_ARROWS], [])


def _prominent_objects(scene: Graph, most: int) -> list[int]:
    """Sure and sizeable ones, none on top of another."""
    areas, whole = _areas(scene), setting_nodes(scene)
    worth = scene.label_weight[: len(areas), 0] * areas**0.25
    worth[whole] = 0
    sure = [n for n in _sure_objects(scene) if areas[n] > _TINY and worth[n] > _WORTH * worth.max()]
    nodes = sorted(sure, key=lambda node: -worth[node])
    return _distinct(scene, nodes, 1 if scene.node_confidence is None else _CROWDED)[:most]


def _setting(scene: Graph, whole: list[int]) -> dict[str, str]:
    """GQA's fields for the whole scene."""
    fields: dict[str, str] = {}
    for statement in sorted(sure_statements(scene, whole)):
        kind = LOCATION if statement.text in LOCATIONS else WEATHER
        fields[kind] = statement.text
    return fields


def _sure_objects(scene: Graph) -> list[int]:
    """Surest first."""
    confidence = scene.label_weight[: count_objects(scene), 0]
    nodes = [
        n for n in np.argsort(-confidence, kind="stable").tolist() if confidence[n] >= LEAST_OBJECT
    ]
    return nodes if scene.node_confidence is None else _distinct(scene, nodes)


def _distinct(scene: Graph, nodes: list[int], crowded: float = 1) -> list[int]:
    """Without those that lie in or around an earlier namesake, or overlap anything earlier more."""
    boxes = torch.from_numpy(relative_boxes(scene))
    overlap, is_nested = box_iou(boxes, boxes).numpy(), nested(boxes).numpy()
    kept: list[int] = []
    for node in nodes:
        namesakes = [other for other in kept if scene.name(other) == scene.name(node)]
        if not is_nested[node, namesakes].any() and not (overlap[node, kept] > crowded).any():
            kept.append(node)
    return kept


def _areas(scene: Graph) -> np.ndarray:
    boxes = relative_boxes(scene)
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def sure_statements(scene: Graph, nodes: Iterable[int]) -> list[Statement]:
    objects, kept, statements = count_objects(scene), set(nodes), []
    edges = (*scene.edge_index.tolist(), scene.edge_type.tolist(), scene.edge_weight.tolist())
    for source, target, kind, confidence in zip(*edges, strict=True):
        if source in kept and target >= objects and confidence >= LEAST_ATTRIBUTE:
            statements.append(Statement(confidence, source, scene.name(target)))
        elif source in kept and target in kept and confidence >= LEAST_RELATION:
            statements.append(Statement(confidence, source, scene.edge_vocabulary[kind], target))
    return statements


def _key(scene: Graph, node: int) -> str:
    return str(node) if scene.node_keys is None else scene.node_keys[node]
