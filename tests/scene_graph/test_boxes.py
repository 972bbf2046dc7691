"""The box operations agree with torchvision's."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops

from scene_graph.boxes import THUMBNAIL_SIDE, box_iou, distinct_boxes, thumbnails


@given(st.integers(0, 999), st.integers(1, 30))
def test_overlap_suppression_and_thumbnails(seed, count):
    torch.manual_seed(seed)
    boxes, scores, pixels = torch.rand(count, 4) / 2, torch.rand(count), torch.rand(3, 40, 40)
    boxes[:, 2:] += boxes[:, :2]
    torch.testing.assert_close(box_iou(boxes, boxes[:3]), ops.box_iou(boxes, boxes[:3]))
    assert distinct_boxes(boxes, scores, 0.3).tolist() == ops.nms(boxes, scores, 0.3).tolist()
    crops = ops.roi_align(pixels[None], [boxes * 40], THUMBNAIL_SIDE, 1.0, 2)
    torch.testing.assert_close(thumbnails(pixels, boxes), crops.flatten(2).mT, atol=1e-4, rtol=0)
