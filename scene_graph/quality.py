"""How well detected graphs match true ones: objects, attributes, and relations by R@K and mR@K."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy as np
import torch

from reasoning.graph import Graph
from scene_graph.boxes import box_iou
from scene_graph.scene import (
    SIDEWAYS,
    attributes_and_relations,
    count_objects,
    relative_boxes,
    without_setting,
)

MATCH_IOU = 0.5
TOP_K = (20, 50, 100)


def graph_quality(pairs: Iterable[tuple[Graph, Graph]]) -> dict[str, float]:
    """Means over (detected, true) pairs. Left and right are ranked apart from other relations."""
    marks: dict[str, list[float]] = defaultdict(list)
    by_relation: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        detected, true = map(without_setting, pair)
        boxes = (torch.from_numpy(relative_boxes(graph)) for graph in (detected, true))
        covers = (box_iou(*boxes) >= MATCH_IOU).numpy()  # [detected, true]
        names = [[graph.name(n) for n in range(count_objects(graph))] for graph in (detected, true)]
        is_named = covers & (
            np.array(names[0], dtype=object)[:, None] == np.array(names[1], dtype=object)
        )
        things = range(len(names[1]))
        marks["objects found"] += [covers[:, node].any().item() for node in things]
        marks["objects found and named"] += [is_named[:, node].any().item() for node in things]

        attributes, relations = attributes_and_relations(true)
        stated = _likeliest_attributes(detected)
        for node, attribute in attributes:
            if covers[:, node].any():
                marks["attributes in the top 3"].append(
                    attribute in stated[int(covers[:, node].argmax())]
                )
        for sideways, title in ((False, "other relations"), (True, "left and right")):
            truths = sorted({row for row in relations if (row[1] in SIDEWAYS) == sideways})
            ranks = _ranks(truths, _ranked_relations(detected, sideways), is_named)
            for k in TOP_K if truths else ():
                marks[f"{title} R@{k}"].append(fmean(rank < k for rank in ranks))
                for text in {text for _, text, _ in truths}:
                    own = [
                        rank < k for rank, row in zip(ranks, truths, strict=True) if row[1] == text
                    ]
                    by_relation[f"{title} mR@{k}"][text].append(fmean(own))
    marks |= {name: list(map(fmean, table.values())) for name, table in by_relation.items()}
    return {name: fmean(values) for name, values in marks.items() if values}


def _likeliest_attributes(scene: Graph) -> dict[int, list[str]]:
    stated: dict[int, list[str]] = defaultdict(list)
    objects = count_objects(scene)
    for source, target in scene.edge_index.T[
        np.argsort(-scene.edge_weight, kind="stable")
    ].tolist():
        if target >= objects and len(stated[source]) < 3:
            stated[source].append(scene.name(target))
    return stated


def _ranked_relations(scene: Graph, sideways: bool) -> list[tuple[int, str, int]]:
    """Best first by the product of three confidences, with one relation for each ordered pair."""
    objects = count_objects(scene)
    best: dict[tuple[int, int], tuple[int, str, int]] = {}
    scores = scene.edge_weight * scene.label_weight[scene.edge_index, 0].prod(axis=0)
    for edge in np.argsort(-scores, kind="stable"):
        (source, target), text = (
            scene.edge_index[:, edge].tolist(),
            scene.edge_vocabulary[scene.edge_type[edge]],
        )
        if target < objects and (text in SIDEWAYS) == sideways:
            best.setdefault((source, target), (source, text, target))
    return list(best.values())[: max(TOP_K)]


def _ranks(
    truths: list[tuple[int, str, int]], ranked: list[tuple[int, str, int]], is_named: np.ndarray
) -> list[float]:
    """For each true relation, the place of the first guess with all its labels and both boxes."""
    return [
        next(
            (
                place
                for place, (source, guess, target) in enumerate(ranked)
                if guess == text and is_named[source, subject] and is_named[target, other]
            ),
            np.inf,
        )
        for subject, text, other in truths
    ]
