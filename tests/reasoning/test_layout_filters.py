from dataclasses import replace

import numpy as np
import pytest
import torch

from reasoning.graph import Graph
from reasoning.walk.environment import batch_arenas, build_arena
from reasoning.walk.layout import betweenness, layout_scores
from reasoning.walk.plan import Filter

BOXES = {
    "left": (0, 4, 1, 5),
    "middle": (4, 3, 7, 6),
    "right": (8, 4, 10, 6),
    "high": (4, 0, 5.5, 1),
}


def passes(filter_, named, first=(), second=()):
    """For the second graph of a batch, the chance that each box passes."""
    graph = Graph.from_triples([("left", "r", "middle"), ("right", "r", "high")])
    arena = build_arena(replace(graph, boxes=np.array(list(BOXES.values())), canvas=(10, 10)))
    arenas = batch_arenas([build_arena(Graph.from_triples([("a", "r", "b")])), arena])
    fits = [
        [0] * 3 + [dict(chances).get(name, 0) for name in BOXES] + [0]
        for chances in (first, named, second)
    ]
    filters = torch.tensor([[Filter.LARGEST], [filter_]])
    return (
        layout_scores(arenas, filters, lambda: torch.tensor(fits).float()[..., None])[3:7, 0]
        .exp()
        .tolist()
    )


@pytest.mark.parametrize(
    ("filter_", "winner"),
    [
        (Filter.LARGEST, 1),
        (Filter.SMALLEST, 0),
        (Filter.LEFTMOST, 0),
        (Filter.RIGHTMOST, 2),
        (Filter.HIGHEST, 3),
        (Filter.LOWEST, 2),
    ],
)
def test_extremes(filter_, winner):
    assert passes(filter_, dict.fromkeys(BOXES, 1)) == pytest.approx(np.eye(4)[winner], abs=0.01)


def test_a_rival_counts_as_far_as_it_has_the_name():
    assert passes(Filter.LARGEST, {"middle": 0.25, "high": 1}) == pytest.approx(
        [0, 1, 0.75, 0.75], abs=0.01
    )
    assert passes(Filter.HAS, {"middle": 1}) == [1, 1, 1, 1]


def test_between():
    chances = passes(Filter.BETWEEN, {}, {"left": 1}, {"right": 0.5})
    assert chances == pytest.approx([0, 0.5, 0, 0.03], abs=0.03)
    wall, left, right = torch.tensor([(0, 0, 10, 10), BOXES["left"], BOXES["right"]]).float()
    assert betweenness(wall, left, right) == 0
