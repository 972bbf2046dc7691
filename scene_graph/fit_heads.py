"""Fitting the heads to photos whose true graphs are known."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou

from reasoning.errors import InputError
from reasoning.training.loop import LoopConfig, train
from scene_graph.describer import Describer
from scene_graph.detector import Detections
from scene_graph.fit_priors import Truth
from scene_graph.heads import BoxHeads, summarise_scores

MATCH_IOU = 0.45
_BATCH = 256
_RIDGE = 300.0  # against the summed loss, so the corrections grow with the number of photos


class View(NamedTuple):
    """A photo, or its mirror image, as the detector and as its true graph have it."""

    candidates: Detections
    truth: Truth


def fit_heads(describer: Describer, views: Sequence[View], config: LoopConfig) -> None:
    """Give the describer new heads. Presence comes first: it picks the boxes that get named."""
    torch.manual_seed(config.seed)
    views = [view for view in views if len(view.truth.names)]
    describer.heads = BoxHeads(
        describer.name_texts.shape[1], len(describer.labels.attributes)
    ).eval()
    if views:
        _fit_presence(describer, views, config)
    matched = [_match(describer, view) for view in views]
    if not any(len(names) for _, _, names, _ in matched):
        raise InputError("the detector finds none of the graphs' objects in these photos")
    parts, priors, names, attributes = zip(*matched, strict=True)
    _fit_labels(
        describer,
        Detections.concatenate(parts),
        torch.cat(priors),
        torch.cat(names),
        torch.cat(attributes),
        config,
    )


def _fit_presence(describer: Describer, views: Sequence[View], config: LoopConfig) -> None:
    boxes = Detections.concatenate([view.candidates for view in views])
    with torch.no_grad():
        summary = torch.cat(
            [summarise_scores(c, describer.name_texts, describer.place_prior(c)) for c, _ in views]
        )
    overlap = torch.cat([box_iou(c.boxes, t.boxes).nan_to_num().amax(dim=1) for c, t in views])
    is_object = ((overlap - MATCH_IOU) / 0.2 + 0.5).clamp(0, 1)
    describer.heads.mean_embedding.copy_(boxes.embeddings[overlap >= overlap.median()].mean(dim=0))

    def loss_at(_: int) -> Tensor:
        rows = torch.randint(len(summary), (4 * _BATCH,))
        logits = describer.heads.presence_logits(boxes.select(rows), summary[rows])
        return F.binary_cross_entropy_with_logits(logits, is_object[rows])

    train(describer.heads, loss_at, config, title="presence")


def _match(describer: Describer, view: View) -> tuple[Detections, Tensor, Tensor, Tensor]:
    """Each kept box once for each true object that it covers: its prior, name and attributes."""
    boxes, presence = describer.select(view.candidates)
    box, thing = (box_iou(boxes.boxes, view.truth.boxes) >= MATCH_IOU).nonzero().T
    attributes = torch.zeros(len(view.truth.names), len(describer.labels.attributes))
    attributes[view.truth.attributes[:, 0], view.truth.attributes[:, 1]] = 1
    prior = describer.name_prior(boxes, presence)[box]
    return boxes.select(box), prior, view.truth.names[thing], attributes[thing]


def _fit_labels(
    describer: Describer,
    boxes: Detections,
    priors: Tensor,
    names: Tensor,
    attributes: Tensor,
    config: LoopConfig,
) -> None:
    with torch.no_grad():
        # Guessed names, not true ones, because guesses are all that a new photo will have.
        attribute_priors = describer.attribute_prior(
            describer.name_logits(boxes, priors).softmax(1)
        )

    def loss_at(_: int) -> Tensor:
        rows = torch.randint(len(names), (_BATCH,))
        naming = F.cross_entropy(
            describer.name_logits(boxes.select(rows), priors[rows]), names[rows]
        )
        rows = rows[attributes[rows].any(dim=1)]
        logits = describer.heads.attribute_logits(
            boxes.select(rows), describer.attribute_texts, attribute_priors[rows]
        )
        penalty = sum(
            head.weight.square().sum()
            for head in (describer.heads.name_correction, describer.heads.attribute_correction)
        )
        describing = F.cross_entropy(logits, attributes[rows], reduction="sum") / _BATCH
        return naming + describing + _RIDGE / len(names) * penalty

    train(describer.heads, loss_at, config, title="names and attributes")
