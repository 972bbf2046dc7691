"""Operations on x0 y0 x1 y1 boxes. torchvision has them too, but importing it takes seconds."""

import torch
from torch import Tensor
from torch.nn import functional as F

THUMBNAIL_SIDE = 6
_NESTED = 0.6  # of the smaller box


def box_iou(first: Tensor, second: Tensor) -> Tensor:
    """[first, second]; 0 for boxes without area."""
    x0, y0, x1, y1 = first.T[..., None]
    left, top, right, bottom = second.T.contiguous()
    shared = (x1.minimum(right) - x0.maximum(left)).relu() * (
        y1.minimum(bottom) - y0.maximum(top)
    ).relu()
    union = (x1 - x0) * (y1 - y0) + (right - left) * (bottom - top) - shared
    return shared / union.clamp(min=1e-12)


def nested(boxes: Tensor) -> Tensor:
    """[boxes, boxes] whether one lies mostly in the other. Detected namesakes that do are one."""
    overlap, areas = box_iou(boxes, boxes), (boxes[:, 2:] - boxes[:, :2]).prod(dim=1)
    shared = overlap / (1 + overlap) * (areas + areas[:, None])
    return shared > _NESTED * areas.minimum(areas[:, None])


def distinct_boxes(boxes: Tensor, scores: Tensor, overlap: float) -> Tensor:
    """Non-maximum suppression: the rows to keep, best first."""
    order = scores.argsort(descending=True, stable=True)
    clashes = (box_iou(boxes[order], boxes[order]) > overlap).triu(1).numpy()
    is_kept = torch.ones(len(order), dtype=torch.bool)
    kept = is_kept.numpy()
    for row, later in enumerate(clashes):
        if kept[row]:
            kept &= ~later
    return order[is_kept]


def thumbnails(pixels: Tensor, boxes: Tensor) -> Tensor:
    """[boxes, THUMBNAIL_SIDE ** 2, 3] from [3, side, side] pixels and boxes as fractions."""
    side, points = pixels.shape[-1], 2 * THUMBNAIL_SIDE
    shares = (torch.arange(points, device=boxes.device)[:, None] + 0.5) / points
    sizes = (boxes[:, None, 2:] - boxes[:, None, :2]).clamp(min=1 / side)
    x, y = ((boxes[:, None, :2] + shares * sizes) * 2 * side / (side - 1) - 1).unbind(-1)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), dim=-1)
    samples = F.grid_sample(pixels[None], grid.view(1, -1, points, 2), "bilinear", "border", True)
    cells = samples.view(3, len(boxes), THUMBNAIL_SIDE, 2, THUMBNAIL_SIDE, 2).mean(dim=(3, 5))
    return cells.flatten(2).permute(1, 2, 0).contiguous()
