import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scene_graph.boxes import box_iou, inside, nested


def test_a_box_in_another_and_one_without_area():
    boxes = torch.tensor([[0.0, 0, 4, 4], [1, 1, 2, 2], [3, 0, 7, 4], [5, 5, 5, 5]])
    assert inside(boxes, boxes[:1])[:, 0].tolist() == pytest.approx([1, 1, 0.25, 0])
    assert nested(boxes)[0].tolist() == [True, True, False, False]
    assert box_iou(boxes[3:], boxes[3:]).item() == 0


@given(st.integers(0, 999))
def test_the_share_inside_is_the_intersection_over_the_first_area(seed):
    boxes = torch.rand(6, 4, generator=torch.Generator().manual_seed(seed)) + 0.05
    boxes[:, 2:] += boxes[:, :2]
    sides = boxes[:, None, 2:].minimum(boxes[:, 2:]) - boxes[:, None, :2].maximum(boxes[:, :2])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(dim=1, keepdim=True)
    torch.testing.assert_close(inside(boxes, boxes), sides.relu().prod(dim=2) / areas)
