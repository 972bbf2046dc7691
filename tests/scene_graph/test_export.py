import json
from pathlib import Path

import numpy as np
import pytest

from reasoning.graph import Vocabulary
from scene_graph.export import as_gqa
from scene_graph.gqa import parse_graph
from scene_graph.quality import graph_quality
from scene_graph.scene import build_scene

COURT = json.loads((Path(__file__).parents[2] / "examples" / "court.json").read_bytes())["court"]


def detected():
    """Of the court: the man twice, his racket, the hat as a cap, and something faint."""
    nodes = Vocabulary(["man", "racket", "cap", "dog", "red", "blue"])
    man, racket, hat = (80, 90, 210, 420), (190, 150, 270, 260), (425, 100, 485, 140)
    return build_scene(
        nodes=nodes,
        edges=Vocabulary(["holding", "near"]),
        canvas=(640, 480),
        boxes=np.array([man, man, racket, hat, (0, 0, 9, 9)]),
        names=np.array([[0], [0], [1], [2], [3]]),
        attributes=np.array([[2, 4], [2, 5]]),
        relations=np.array([[0, 0, 2], [0, 1, 2], [2, 1, 4]]),
        confidences=[
            np.array([[0.9], [0.5], [0.6], [0.4], [0.01]]),
            np.array([0.8, 0.1]),
            np.array([0.7, 0.2, 0.9]),
        ],
    )


def test_a_true_graph_is_exported_whole():
    assert as_gqa(parse_graph(COURT)) == COURT


def test_a_soft_graph_keeps_what_is_sure_and_each_thing_once():
    objects = as_gqa(detected())["objects"]
    assert {key: item["name"] for key, item in objects.items()} == {
        "0": "man",
        "2": "racket",
        "3": "cap",
    }
    assert objects["0"]["relations"] == [{"name": "holding", "object": "2"}]
    assert objects["2"] == {
        "name": "racket",
        "x": 190,
        "y": 150,
        "w": 80,
        "h": 110,
        "attributes": ["red"],
        "relations": [],
    }


def test_quality_by_hand():
    quality = graph_quality([(detected(), parse_graph(COURT))])
    assert (quality["objects found"], quality["objects found and named"]) == (3 / 8, 2 / 8)
    assert quality["attributes in the top 3"] == pytest.approx(1 / 3)
    # One "holding" is found; two "wearing" and one "near" are not.
    assert quality["other relations R@20"] == 1 / 4
    assert quality["other relations mR@20"] == pytest.approx(1 / 3)
    assert quality["left and right R@100"] == 0


def test_a_users_object_named_scene_is_not_the_setting():
    mural = {
        "name": "scene",
        "x": 0,
        "y": 0,
        "w": 640,
        "h": 480,
        "attributes": ["painted"],
        "relations": [],
    }
    record = {"width": 640, "height": 480, "location": "indoors", "objects": {"7": mural}}
    assert as_gqa(parse_graph(record)) == record
