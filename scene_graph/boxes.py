"""What torchvision's operations on x0 y0 x1 y1 boxes leave open."""

from torch import Tensor
from torchvision import ops

_NESTED = 0.6  # of the smaller box


def box_iou(first: Tensor, second: Tensor) -> Tensor:
    """[first, second]; 0, not NaN, for boxes without area."""
    return ops.box_iou(first, second).nan_to_num()


def inside(first: Tensor, second: Tensor) -> Tensor:
    """[first, second] the share of each first box that lies in each second one."""
    overlap, areas = box_iou(first, second), ops.box_area(first)[:, None]
    return overlap / (1 + overlap) * (areas + ops.box_area(second)) / areas.clamp(min=1e-12)


def nested(boxes: Tensor) -> Tensor:
    """[boxes, boxes] whether one lies mostly in the other. Detected namesakes that do are one."""
    is_inside = inside(boxes, boxes) > _NESTED
    return is_inside | is_inside.T
