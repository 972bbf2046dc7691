"""Learning from photos whose boxes list every instance of a few classes, as COCO's do."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.graph import Graph, Vocabulary
from scene_graph.boxes import box_iou
from scene_graph.perception.backbone import Detections
from scene_graph.perception.describer import Describer
from scene_graph.perception.heads import summarise_scores
from scene_graph.scene import relative_boxes

_BOXES_A_PHOTO, _BATCH = 48, 512
_MEMBER = 0.3  # a name belongs to a class if this share of its boxes are instances of it
_CHUNK = 8192


class Instances(NamedTuple):
    """Detected boxes, with what the heads need to score them, and the instance that each covers."""

    boxes: Detections
    summary: Tensor
    company: Tensor
    classes: Tensor
    overlap: Tensor  # the IoU with it

    def select(self, rows: Tensor) -> "Instances":
        boxes = self.boxes.select(rows)
        return Instances(
            boxes._replace(embeddings=boxes.embeddings.float()), *(f[rows] for f in self[1:])
        )


@torch.no_grad()
def match_instances(
    describer: Describer, candidates: Detections, truth: Graph, classes: Vocabulary
) -> Instances:
    summary = summarise_scores(candidates, describer.name_texts, describer.place_prior(candidates))
    presence = describer.heads.presence_logits(candidates, summary).sigmoid()
    rows = describer.likeliest(candidates.boxes, presence)[:_BOXES_A_PHOTO]
    boxes, true_boxes = candidates.select(rows), torch.from_numpy(relative_boxes(truth))
    overlap, thing = box_iou(boxes.boxes, true_boxes).max(dim=1)
    names = torch.from_numpy(classes.encode(map(truth.name, range(len(true_boxes)))))
    return Instances(
        boxes._replace(embeddings=boxes.embeddings.half(), thumbnails=torch.zeros(len(rows), 0, 3)),
        summary[rows],
        describer.company(boxes, presence[rows]),
        names[thing],
        overlap,
    )


def instance_loss(
    describer: Describer, photos: Sequence[Instances], is_match: Callable[[Tensor], Tensor]
) -> Callable[[], Tensor]:
    """A batch's loss. A box is of a class if it is an object and has one of that class's names."""
    boxes, *rest = zip(*photos, strict=True)
    every = Instances(Detections.concatenate(boxes), *map(torch.cat, rest))
    count = int(every.classes.max()) + 1

    def named(rows: Tensor) -> tuple[Tensor, Tensor]:
        """[boxes, names] chances, and [boxes, classes] targets."""
        part = every.select(rows)
        with torch.no_grad():
            prior = describer.prior_in_company(part.boxes, part.company)
        presence = describer.heads.presence_logits(part.boxes, part.summary).sigmoid()
        return (
            describer.name_logits(part.boxes, prior).softmax(dim=1) * presence[:, None],
            F.one_hot(part.classes, count) * is_match(part.overlap)[:, None],
        )

    # A class has many names, such as "man" and "skier", and none of them should be favoured.
    with torch.no_grad():
        shared, totals = torch.zeros(2, len(describer.labels.names), count)
        for rows in torch.arange(len(every.classes)).split(_CHUNK):
            chances, targets = named(rows)
            shared += chances.square().T @ targets
            totals += chances.square().sum(dim=0)[:, None]
        members = (shared > _MEMBER * totals).float()

    def loss() -> Tensor:
        chances, targets = named(torch.randint(len(every.classes), (_BATCH,)))
        scores = (chances @ members).clamp(1e-5, 1 - 1e-5)
        return F.binary_cross_entropy(scores, targets, reduction="sum") / _BATCH

    return loss
