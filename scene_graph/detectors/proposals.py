"""The interface of a detector, and how its boxes become a sighting."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from scene_graph.backbone import Detections, square_pixels
from scene_graph.boxes import box_iou, distinct_boxes, thumbnails
from scene_graph.describer import Describer
from scene_graph.gqa import tidy_label
from scene_graph.photo import Photo
from scene_graph.sighting import Sighting

LEAST_SCORE = 0.05
_SHARPNESS = 20.0  # a box is described by the backbone's boxes that overlap it most
_SAME_BOX = 0.9  # a detector that names its boxes has already dropped its own duplicates


class Proposals(NamedTuple):
    boxes: Tensor  # [n, 4] x0 y0 x1 y1 as fractions of the photo, on the CPU
    names: Sequence[str] | None = None
    scores: Tensor | None = None  # [n] from 0 to 1; given with the names


class Detector(Protocol):
    def propose(self, photo: Photo) -> Proposals: ...


def sight_proposals(
    describer: Describer, candidates: Detections, proposals: Proposals, photo: Photo
) -> Sighting:
    corners = proposals.boxes.float().clamp(0, 1)
    if not len(corners):
        return Sighting(photo.size, candidates.select(torch.arange(0)), torch.zeros(0))
    weights = (_SHARPNESS * box_iou(corners, candidates.boxes)).softmax(dim=1)
    boxes = Detections(
        corners,
        F.normalize(weights @ candidates.embeddings, dim=1),
        weights @ candidates.shift,
        weights @ candidates.scale,
        thumbnails(square_pixels(photo.image, describer.config.input_side), corners),
    )
    if proposals.names is None or proposals.scores is None:
        return describer.sight(boxes, photo.size)
    scores = proposals.scores.float().clamp(0, 0.999)
    presence = 1 - (1 - scores) * (1 - describer.presence(boxes))
    kept = distinct_boxes(corners, scores, _SAME_BOX)[: describer.config.boxes]
    kept = kept[presence[kept].argsort(descending=True, stable=True)]
    named = tuple(
        (tidy_label(proposals.names[row]) or "object", float(scores[row])) for row in kept
    )
    return Sighting(photo.size, boxes.select(kept), presence[kept], named)
