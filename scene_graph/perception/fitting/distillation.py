"""Learning from close-ups. These labels are the crop encoder's own, so any photos will do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import nms

from reasoning.training.loop import LoopConfig, train
from scene_graph.boxes import box_iou
from scene_graph.perception.backbone import Detections
from scene_graph.perception.closeups import CloseupHead, CropEncoder
from scene_graph.perception.describer import Describer
from scene_graph.perception.fitting.heads import MATCH_IOU, attribute_loss, attribute_table
from scene_graph.perception.fitting.priors import Truth
from scene_graph.perception.setting import PROMPTS, SettingHead, whole_picture
from scene_graph.scene import LOCATION, WEATHER

_BOXES_A_PHOTO = 12
_LEAST_AREA = 0.004  # smaller boxes are a blur
_RIDGE, _SETTING_RIDGE = 0.3, 0.05


class Closeups(NamedTuple):
    boxes: Detections
    embeddings: Tensor  # [boxes, the crop encoder's width]
    things: Tensor  # [boxes] the true object that each covers, on a labelled photo


def take_closeups(
    crop_encoder: CropEncoder,
    image: Image.Image,
    candidates: Detections,
    texts: Tensor,
    truth: Truth | None,
) -> Closeups | None:
    """Of the true objects, those with attributes first; or else of the surest boxes."""
    things = torch.arange(0)
    if truth is None or not len(truth.names):
        areas = (candidates.boxes[:, 2:] - candidates.boxes[:, :2]).prod(dim=1)
        sureness = candidates.logits(texts).amax(dim=1).where(areas > _LEAST_AREA, -torch.inf)
        rows = nms(candidates.boxes, sureness, 0.4)[:_BOXES_A_PHOTO]
    else:
        overlap, rows = box_iou(candidates.boxes, truth.boxes).max(dim=0)
        order = (
            truth.attributes[:, 0]
            .bincount(minlength=len(rows))
            .argsort(descending=True, stable=True)
        )
        things = order[overlap[order] >= MATCH_IOU][:_BOXES_A_PHOTO]
        rows = rows[things]
    if not len(rows):
        return None
    return Closeups(
        candidates.select(rows), crop_encoder.look_at_all(image, candidates.boxes[rows]), things
    )


def distil(describer: Describer, crop_encoder: CropEncoder, closeups: Sequence[Closeups]) -> None:
    """Teach the backbone's embeddings to predict what close-ups say of attributes, by ridge."""
    labels = describer.labels
    names, attributes = (
        crop_encoder.embed(labels.names),
        crop_encoder.embed([f"{a} object" for a in labels.attributes]),
    )
    describer.closeups = head = CloseupHead(len(names), len(attributes), names.shape[1])
    seen = torch.cat([item.embeddings for item in closeups])
    head.names.copy_(names - names.mean(dim=0))
    head.attributes.copy_(attributes - attributes.mean(dim=0))
    head.mean.copy_(seen.mean(dim=0))

    inputs = torch.cat([item.boxes.embeddings for item in closeups])
    describer.distilled.copy_(_ridge(inputs, seen @ head.attributes.T, _RIDGE))


@torch.no_grad()
def distil_setting(
    describer: Describer,
    crop_encoder: CropEncoder,
    pictures: Sequence[tuple[Detections, Tensor]],
    counts: Mapping[str, Mapping[str, int]],
) -> None:
    """Likewise for whole pictures, each given as its boxes and as the crop encoder's vector.

    `counts` says how often the true graphs have each value of each kind of setting.
    """
    values = {kind: list(members) for kind, members in counts.items() if members}
    inputs = torch.stack([whole_picture(boxes) for boxes, _ in pictures])
    texts = crop_encoder.embed([PROMPTS.get(k, "{}").format(v) for k in values for v in values[k]])
    kinds = [kind for kind in values for _ in values[kind]]
    # Graphs seldom note a location, so their counts of it mean nothing.
    usual = torch.tensor([n * (k != LOCATION) + 1 for k in values for n in counts[k].values()])
    # On places the crop encoder is blunted, so that a common one beats a rare synonym.
    sharpness = torch.tensor([100 if kind in (LOCATION, WEATHER) else 50 for kind in kinds])
    scores = torch.stack([seen for _, seen in pictures]) @ texts.T * sharpness
    weights = _ridge(inputs, scores, _SETTING_RIDGE)
    describer.labels = replace(describer.labels, settings=values)
    describer.setting = head = SettingHead(inputs.shape[1], values)
    head.weight.copy_(weights.T)
    head.bias.copy_(usual.log() - inputs.mean(dim=0) @ weights)


def _ridge(inputs: Tensor, targets: Tensor, penalty: float) -> Tensor:
    """The linear map from centred inputs to centred targets."""
    inputs = inputs - inputs.mean(dim=0)
    gram = inputs.T @ inputs + penalty * torch.eye(inputs.shape[1])
    return torch.linalg.solve(gram, inputs.T @ (targets - targets.mean(dim=0)))


class Trial(NamedTuple):
    """A labelled photo's close-ups, and what a describer that never saw the photo makes of them."""

    embeddings: Tensor
    name_logits: Tensor
    attribute_evidence: Tensor
    attribute_prior: Tensor
    names: Tensor
    attributes: Tensor


@torch.no_grad()
def try_closeups(describer_of_fold: Describer, closeups: Closeups, truth: Truth) -> Trial:
    boxes, embeddings, things = closeups
    logits = describer_of_fold.name_logits(
        boxes, describer_of_fold.name_prior(boxes, describer_of_fold.presence(boxes))
    )
    evidence, prior = describer_of_fold.judge_attributes(boxes, logits.softmax(dim=1))
    attributes = attribute_table(truth, len(describer_of_fold.labels.attributes))[things]
    return Trial(
        embeddings, logits.log_softmax(dim=1), evidence, prior, truth.names[things], attributes
    )


def fit_closeup_trust(describer: Describer, trials: Sequence[Trial], config: LoopConfig) -> None:
    head, every = describer.closeups, Trial(*map(torch.cat, zip(*trials, strict=True)))
    assert head is not None

    def loss_at(_: int) -> Tensor:
        rows = torch.randint(len(every.names), (128,))
        embeddings, logits, evidence, prior, names, attributes = (part[rows] for part in every)
        logits, evidence = head(embeddings, logits, evidence)
        return F.cross_entropy(logits, names) + attribute_loss(
            describer, evidence + prior, attributes
        )

    train(head, loss_at, config, title="close-ups")
