"""Fitting the heads to photos whose true graphs are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.errors import InputError
from reasoning.seeding import seeded
from reasoning.training.loop import LoopConfig, train
from scene_graph.boxes import box_iou
from scene_graph.perception.backbone import Detections
from scene_graph.perception.describer import Describer
from scene_graph.perception.fitting.instances import Instances, instance_loss
from scene_graph.perception.fitting.priors import Truth
from scene_graph.perception.heads import BoxHeads, summarise_scores

MATCH_IOU = 0.45
_BATCH = 256
# Against the summed loss, so that the corrections grow with the number of photos.
_RIDGE, _ATTRIBUTE_RIDGE = 300.0, 1500.0
_COLOUR_RIDGE, _OTHER_RIDGE = (
    3.0,
    1000.0,
)  # on what a box's colours say of a colour, and of the rest
_AMONG_ALL = 0.3
_PRESENCE_WEIGHT, _INSTANCE_WEIGHT = 5.0, 5.0  # beside the loss on names


class View(NamedTuple):
    """A photo, or its mirror image, as the detector and as its true graph have it."""

    candidates: Detections
    truth: Truth


def fit_heads(
    describer: Describer,
    views: Sequence[View],
    config: LoopConfig,
    instances: Sequence[Instances] = (),
) -> None:
    """Give the describer new heads. Presence comes first: it picks the boxes that get named."""
    views = [view for view in views if len(view.truth.names)]
    if not views:
        raise InputError("the graphs of these photos have no objects")
    with seeded(config.seed):
        describer.heads = heads = BoxHeads(
            describer.name_texts.shape[1], len(describer.labels.attributes)
        ).eval()
    presence = _presence_loss(describer, views)
    train(heads, lambda _: presence(), config, title="presence")
    matched = [_match(describer, view) for view in views]
    if not any(len(names) for _, _, names, _ in matched):
        raise InputError("the detector finds none of the graphs' objects in these photos")
    parts, *rest = zip(*matched, strict=True)
    boxes, (priors, names, noted) = Detections.concatenate(parts), map(torch.cat, rest)
    naming = _naming_loss(describer, boxes, priors, names)
    train(heads, lambda _: naming(), config, title="names")
    if instances:
        listed = instance_loss(describer, instances, _is_match)
        train(
            heads,
            lambda _: naming() + _PRESENCE_WEIGHT * presence() + _INSTANCE_WEIGHT * listed(),
            config,
            title="instances",
        )
    if (is_described := noted.any(dim=1)).any():
        boxes = boxes.select(is_described)
        guesses = describer.name_logits(boxes, priors[is_described]).detach().softmax(dim=1)
        _fit_attributes(describer, boxes, guesses, noted[is_described], config)


def _is_match(overlap: Tensor) -> Tensor:
    return ((overlap - MATCH_IOU) / 0.2 + 0.5).clamp(0, 1)


def _presence_loss(describer: Describer, views: Sequence[View]) -> Callable[[], Tensor]:
    boxes = Detections.concatenate([view.candidates for view in views])
    with torch.no_grad():
        summary = torch.cat(
            [summarise_scores(c, describer.name_texts, describer.place_prior(c)) for c, _ in views]
        )
    overlap = torch.cat([box_iou(c.boxes, t.boxes).amax(dim=1) for c, t in views])
    describer.heads.mean_embedding.copy_(boxes.embeddings[overlap >= overlap.median()].mean(dim=0))

    def loss() -> Tensor:
        rows = torch.randint(len(summary), (4 * _BATCH,))
        logits = describer.heads.presence_logits(boxes.select(rows), summary[rows])
        return F.binary_cross_entropy_with_logits(logits, _is_match(overlap[rows]))

    return loss


def attribute_table(truth: Truth, attributes: int) -> Tensor:
    """[objects, attributes] 1 where noted."""
    table = torch.zeros(len(truth.names), attributes)
    table[truth.attributes[:, 0], truth.attributes[:, 1]] = 1
    return table


def attribute_loss(describer: Describer, logits: Tensor, noted: Tensor) -> Tensor:
    """Which attributes were noted at all, and which of each kind. The latter is what gets asked."""
    among_all = logits.log_softmax(dim=1)
    among_rivals = among_all - (among_all.exp() @ describer.labels.rivals + 1e-12).log()
    return -((_AMONG_ALL * among_all + among_rivals) * noted).sum() / len(noted)


def _match(describer: Describer, view: View) -> tuple[Detections, Tensor, Tensor, Tensor]:
    """Each kept box once for each true object that it covers: its prior, name and attributes."""
    boxes, presence = describer.distinct(view.candidates)
    box, thing = (box_iou(boxes.boxes, view.truth.boxes) >= MATCH_IOU).nonzero().T
    attributes = attribute_table(view.truth, len(describer.labels.attributes))
    prior = describer.name_prior(boxes, presence)[box]
    return boxes.select(box), prior, view.truth.names[thing], attributes[thing]


def _naming_loss(
    describer: Describer, boxes: Detections, priors: Tensor, names: Tensor
) -> Callable[[], Tensor]:
    def loss() -> Tensor:
        rows = torch.randint(len(names), (_BATCH,))
        naming = F.cross_entropy(
            describer.name_logits(boxes.select(rows), priors[rows]), names[rows]
        )
        return naming + _RIDGE / len(names) * describer.heads.name_correction.weight.square().sum()

    return loss


def _fit_attributes(
    describer: Describer, boxes: Detections, names: Tensor, noted: Tensor, config: LoopConfig
) -> None:
    """`names` are guessed chances, not the truth: guesses are all that a new photo will have."""
    heads, ridges = describer.heads, torch.full(noted.shape[1:], _OTHER_RIDGE)
    ridges[describer.labels.kinds.get("color", [])] = _COLOUR_RIDGE
    with torch.no_grad():
        prior = describer.attribute_prior(names)
        shape = describer.priors.shape_evidence(boxes.boxes, names @ describer.name_vectors)

    def loss_at(_: int) -> Tensor:
        rows = torch.randint(len(noted), (_BATCH // 2,))
        evidence = describer.attribute_evidence(boxes.select(rows)) + shape[rows]
        loss = attribute_loss(
            describer, evidence + heads.attribute_prior_weight * prior[rows], noted[rows]
        )
        penalty = heads.attribute_correction.weight.square().sum() * _ATTRIBUTE_RIDGE
        penalty = penalty + heads.colour_attributes.weight.square().sum(dim=1) @ ridges
        return loss + penalty / len(noted)

    train(heads, loss_at, config, title="attributes")
