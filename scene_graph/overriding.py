"""Corrections in a detector's soft graph. What they touch becomes certain; the rest stays soft."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.boxes import box_iou, nested
from scene_graph.corrections import Alike, Correction, corrected
from scene_graph.export import as_gqa
from scene_graph.gqa import tidy_label
from scene_graph.scene import SIDEWAYS, build_scene, count_objects, setting_nodes

_SAME_BOX, _SAME_NAMES = 0.5, 0.1  # overlaps, above which two detections are of one thing


@dataclass(eq=False)
class _Thing:
    box: np.ndarray
    names: dict[str, float]
    attributes: dict[str, float]
    relations: dict[tuple[str, "_Thing"], float]
    is_setting: bool
    key: str = ""  # if the person was shown it


class Overrider:
    """For one photo. `overview` is the graph that was exported for the person to read.

    `clash` says whether two attributes exclude each other, and `could_mean` whether a name could
    be said of something with another.
    """

    def __init__(self, overview: Graph, clash: Alike, could_mean: Alike) -> None:
        self._clash, self._could_mean = clash, could_mean
        self._record, things = as_gqa(overview), _things(overview)
        self._shown = self._record["objects"]
        self._originals = {key: replace(things[int(key)], relations={}) for key in self._shown}
        self._namesakes = Counter(item["name"] for item in self._shown.values())

    def export(self, corrections: Sequence[Correction]) -> dict:
        return corrected(self._record, corrections, self._clash)

    def touched_labels(self, corrections: Sequence[Correction]) -> frozenset[str]:
        """The names and attributes of the corrected objects, before and after."""
        keys = {key for correction in corrections for key in (correction.object, correction.target)}
        records = self._shown, self.export(corrections)["objects"]
        names = {
            item["name"] for objects in records for key, item in objects.items() if key in keys
        }
        return frozenset(
            names | {tidy_label(c.label) for c in corrections if "attribute" in c.action}
        )

    def apply(self, scene: Graph, corrections: Sequence[Correction]) -> Graph:
        """Each question's graph holds other boxes, so an object is found again by its box."""
        if not corrections:
            return scene
        after, things = self.export(corrections)["objects"], _things(scene)
        keys = {original.box.tobytes(): key for key, original in self._originals.items()}
        for thing in things:
            thing.key = "" if thing.is_setting else keys.pop(thing.box.tobytes(), "")
        touched = sorted({key for c in corrections for key in (c.object, c.target) if key})
        things += [
            replace(self._originals[k], relations={}, key=k) for k in touched if k in keys.values()
        ]
        own = {thing.key: thing for thing in things if thing.key in touched}
        for key in touched:
            names = {item["name"] for item in (self._shown[key], after.get(key)) if item}
            things = self._without_doubles(things, key, names)
        for key in own.keys() & after.keys():
            self._restate(own[key], after[key])
        for action, source, label, target in corrections:
            if action.endswith("relation") and source in after and target in after:
                _settle(own[source], own[target], after, tidy_label(label) in SIDEWAYS)
        return _graph([t for t in things if t.names and (not t.key or t.key in after)], scene)

    def _without_doubles(self, things: list[_Thing], key: str, names: set[str]) -> list[_Thing]:
        """A person cannot correct what they were not shown, so that must not speak instead."""
        original, kept = self._originals[key], []
        boxes = torch.from_numpy(np.stack([original.box, *(thing.box for thing in things)]))
        overlaps, insides = box_iou(boxes[:1], boxes[1:])[0], nested(boxes)[0, 1:]
        is_the_only = self._namesakes[self._shown[key]["name"]] == 1
        for thing, overlap, is_inside in zip(
            things, overlaps.tolist(), insides.tolist(), strict=True
        ):
            is_double = overlap > _SAME_BOX or (
                is_inside and _likeness(thing, original) > _SAME_NAMES
            )
            if is_double and not thing.key and not thing.is_setting:
                continue
            if (is_inside or is_the_only) and not thing.is_setting:
                own_name = self._shown[thing.key]["name"] if thing.key else None
                thing.names = {
                    label: share
                    for label, share in thing.names.items()
                    if label == own_name or not any(self._could_mean(name, label) for name in names)
                }
            kept.append(thing)
        return kept

    def _restate(self, thing: _Thing, item: dict) -> None:
        before, stated = self._shown[thing.key]["attributes"], item["attributes"]
        thing.names = {item["name"]: 1.0}
        thing.attributes = {
            attribute: confidence
            for attribute, confidence in thing.attributes.items()
            if attribute not in before
            and not any(self._clash(attribute, new) for new in stated if new not in before)
        } | dict.fromkeys(stated, 1.0)


def _settle(first: _Thing, second: _Thing, after: dict, is_sideways: bool) -> None:
    """Just the stated relations join them, or a fainter "on top of" would stand in for "on"."""
    for source, target in ((first, second), (second, first)):
        source.relations = {
            (label, other): confidence
            for (label, other), confidence in source.relations.items()
            if other is not target or (label in SIDEWAYS and not is_sideways)
        }
        for relation in after[source.key]["relations"]:
            if relation["object"] == target.key:
                source.relations[relation["name"], target] = 1.0


def _likeness(first: _Thing, second: _Thing) -> float:
    totals = sum(first.names.values()) or 1, sum(second.names.values()) or 1
    return sum(
        min(share / totals[0], second.names.get(name, 0) / totals[1])
        for name, share in first.names.items()
    )


def _things(scene: Graph) -> list[_Thing]:
    assert scene.boxes is not None
    count, things, whole = count_objects(scene), [], setting_nodes(scene)
    for node, (labels, weights) in enumerate(
        zip(scene.node_label[:count].tolist(), scene.label_weight.tolist(), strict=False)
    ):
        names = {
            scene.node_vocabulary[n]: w
            for n, w in zip(labels, weights, strict=True)
            if n != NO_LABEL
        }
        things.append(_Thing(scene.boxes[node], names, {}, {}, node in whole))
    edges = *scene.edge_index.tolist(), scene.edge_type.tolist(), scene.edge_weight.tolist()
    for source, target, kind, confidence in zip(*edges, strict=True):
        if target < count:
            things[source].relations[scene.edge_vocabulary[kind], things[target]] = confidence
        else:
            things[source].attributes[scene.name(target)] = confidence
    return things


def _graph(things: list[_Thing], like: Graph) -> Graph:
    assert like.canvas is not None
    nodes, edges, row_of = Vocabulary(), Vocabulary(), {thing: n for n, thing in enumerate(things)}
    shape = len(things), like.node_label.shape[1]
    names, shares = np.full(shape, NO_LABEL), np.zeros(shape, np.float32)
    for row, thing in enumerate(things):
        names[row, : len(thing.names)] = nodes.encode(thing.names)
        shares[row, : len(thing.names)] = list(thing.names.values())
    attributes = {(row_of[t], nodes.add(a)): c for t in things for a, c in t.attributes.items()}
    relations = {
        (row_of[thing], edges.add(label), row_of[other]): confidence
        for thing in things
        for (label, other), confidence in thing.relations.items()
        if other in row_of
    }
    return build_scene(
        nodes=nodes,
        edges=edges,
        canvas=like.canvas,
        boxes=np.array([thing.box for thing in things]).reshape(-1, 4),
        names=names,
        attributes=np.array(list(attributes), dtype=np.int64).reshape(-1, 2),
        relations=np.array(list(relations), dtype=np.int64).reshape(-1, 3),
        confidences=[
            shares,
            *(np.array([*x.values()], np.float32) for x in (attributes, relations)),
        ],
    )
