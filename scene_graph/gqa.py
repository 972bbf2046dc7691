"""Scene graph files: GQA's, and Visual Genome's."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Graph, Vocabulary
from scene_graph import visual_genome
from scene_graph.json_stream import is_list, stream_list, stream_records
from scene_graph.scene import WHOLE_SCENE, build_scene

MAX_OBJECTS = 2_000  # GQA's largest graph has about a hundred


def read_graphs(
    path: str | Path, only: Container[str] | None = None
) -> Iterator[tuple[str, Graph]]:
    """Stream (image id, graph) pairs: all, or those whose id is in `only`."""
    nodes, edges, seen = Vocabulary(), Vocabulary(), set()
    for image_id, record in _records(Path(path)):
        if image_id in seen:
            raise InputError(f"{path}: the image id {image_id} appears twice")
        seen.add(image_id)
        if only is None or image_id in only:
            try:
                graph = parse_graph(record, nodes, edges)
            except InputError as error:
                raise InputError(f"{path}: image {image_id}: {error}") from error
            yield image_id, graph


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    if not is_list(path):
        yield from stream_records(path)
        return
    for number, record in enumerate(stream_list(path), 1):
        with _naming_faults(f"{path}: entry {number} is not a Visual Genome scene graph"):
            restated = visual_genome.image_id(record), visual_genome.as_gqa_record(record)
        yield restated


def parse_graph(
    record: Any, nodes: Vocabulary | None = None, edges: Vocabulary | None = None
) -> Graph:
    """One image's record as a graph, over the given vocabularies or new ones."""
    with _naming_faults("not a GQA scene graph"):
        return _parse(
            record,
            Vocabulary() if nodes is None else nodes,
            Vocabulary() if edges is None else edges,
        )


@contextmanager
def _naming_faults(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: the field {error} is missing") from error
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{place}: {error}") from error


def _parse(record: Any, nodes: Vocabulary, edges: Vocabulary) -> Graph:
    if not isinstance(record, dict):
        raise TypeError("expected {image id: {width, height, objects}}")
    by_id = record["objects"] or {}
    canvas = _number(record, "width"), _number(record, "height")
    if min(canvas) <= 0:
        raise ValueError("the width and height must be above 0")
    if len(by_id) > MAX_OBJECTS:
        raise InputError(f"{len(by_id):,} objects; the limit is {MAX_OBJECTS:,}")
    objects = list(by_id.items())
    row_of = {str(object_id): row for row, object_id in enumerate(by_id)}
    if setting := [record[key] for key in ("location", "weather") if record.get(key)]:
        whole = {"x": 0, "y": 0, "w": canvas[0], "h": canvas[1]}
        objects.append((WHOLE_SCENE, {"name": WHOLE_SCENE, "attributes": setting, **whole}))

    names, boxes, attributes, relations = [], [], [], []
    for row, (object_id, item) in enumerate(objects):
        with _naming_faults(f"object {object_id}"):
            names.append(_label(_name(item)))
            x, y, width, height = (_number(item, key) for key in "xywh")
            boxes.append((x, y, x + width, y + height))
            if isinstance(item.get("attributes"), str):
                raise TypeError("its attributes are not a list")
            attributes += [(row, nodes.add(_label(text))) for text in item.get("attributes") or ()]
            for relation in item.get("relations") or ():
                label, target = _label(relation["name"]), str(relation["object"])
                if target not in row_of:
                    raise ValueError(
                        f"{names[-1]!r} is {label!r} object {target}, which is missing"
                    )
                relations.append((row, edges.add(label), row_of[target]))
    return build_scene(
        nodes=nodes,
        edges=edges,
        canvas=canvas,
        boxes=np.array(boxes).reshape(-1, 4),
        names=nodes.encode(names)[:, None],
        attributes=np.array(attributes, dtype=np.int64).reshape(-1, 2),
        relations=np.array(relations, dtype=np.int64).reshape(-1, 3),
        keys=[str(object_id) for object_id, _ in objects],
    )


def _name(item: Any) -> Any:
    """Visual Genome lists several, the usual one first."""
    name = item["names" if "names" in item and "name" not in item else "name"]
    return name[0] if isinstance(name, list) and name else name


def _number(record: Any, key: str) -> float:
    try:
        if abs(number := float(record[key])) < 1e9:
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{key} must be a number of pixels, not {record[key]!r}")


@lru_cache(maxsize=10_000)
def tidy_label(text: str) -> str:
    """Lower case, single spaces, and no control characters, since labels get printed."""
    plain = "".join(letter if letter.isprintable() else " " for letter in normalize("NFKC", text))
    return " ".join(plain.lower().split())


def _label(text: Any) -> str:
    if not isinstance(text, str) or not tidy_label(text):
        raise TypeError(f"a label must be text, not {text!r}")
    return tidy_label(text)
