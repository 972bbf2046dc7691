"""From a detector's candidates to calibrated beliefs about each box."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import nms

from scene_graph.detector import Detections
from scene_graph.heads import BoxHeads, summarise_scores
from scene_graph.priors import ScenePriors, box_features


@dataclass(frozen=True)
class DescriberConfig:
    detector: str = "google/owlvit-base-patch32"
    input_side: int = 512
    boxes: int = 128
    overlap: float = 0.55  # of two boxes with a higher IoU, only the likelier is kept


@dataclass(frozen=True)
class Labels:
    names: list[str]
    attributes: list[str]
    relations: list[str]
    attribute_kinds: dict[str, list[str]]  # the members of a kind exclude each other


class Sighting(NamedTuple):
    """All that is believed of one photo's boxes, likeliest box first."""

    size: tuple[int, int]  # the photo's width and height
    boxes: Detections
    presence: Tensor  # [boxes] chance that a person would mark an object here
    name_logits: Tensor  # [boxes, names]
    attribute_chances: Tensor  # [boxes, attributes] that a person would note this one first


class Describer(nn.Module):
    name_texts: Tensor
    attribute_texts: Tensor

    def __init__(self, config: DescriberConfig, labels: Labels, width: int) -> None:
        super().__init__()
        self.config, self.labels = config, labels
        self.register_buffer("name_texts", torch.zeros(len(labels.names), width))
        self.register_buffer("attribute_texts", torch.zeros(len(labels.attributes), width))
        self.priors = ScenePriors(
            width, len(labels.names), len(labels.attributes), labels.relations
        )
        self.heads = BoxHeads(width, len(labels.attributes))

    @torch.no_grad()
    def look(self, candidates: Detections, size: tuple[int, int]) -> Sighting:
        boxes, presence = self.select(candidates)
        names = self.name_logits(boxes, self.name_prior(boxes, presence))
        prior = self.attribute_prior(names.softmax(dim=1))
        attributes = self.heads.attribute_logits(boxes, self.attribute_texts, prior)
        return Sighting(size, boxes, presence, names, attributes.softmax(dim=1))

    @torch.no_grad()
    def select(self, candidates: Detections) -> tuple[Detections, Tensor]:
        """The likeliest distinct boxes of one photo, and the chance that each is an object."""
        summary = summarise_scores(candidates, self.name_texts, self.place_prior(candidates))
        presence = self.heads.presence_logits(candidates, summary).sigmoid()
        kept = nms(candidates.boxes, presence, self.config.overlap)[: self.config.boxes]
        return candidates.select(kept), presence[kept].clamp(1e-4, 0.999)

    def place_prior(self, boxes: Detections) -> Tensor:
        """[boxes, names] log-chances from size and position alone."""
        return self.priors.place(box_features(boxes.boxes)).log_softmax(dim=1)

    @torch.no_grad()
    def name_prior(self, boxes: Detections, presence: Tensor) -> Tensor:
        """[boxes, names] log-chances from position, and from a first guess at the other boxes."""
        prior = self.place_prior(boxes)
        guesses = self.name_logits(boxes, prior).softmax(dim=1)
        vectors = guesses @ self.priors.name_vectors(self.name_texts) * presence[:, None]
        company = (vectors.sum(dim=0) - vectors) / (presence.sum() - presence + 1)[:, None]
        return (prior + self.priors.company(company)).log_softmax(dim=1)

    def name_logits(self, boxes: Detections, prior: Tensor, texts: Tensor | None = None) -> Tensor:
        """[boxes, names] for the known names, or for any others that the detector embedded."""
        texts = self.name_texts if texts is None else texts
        return self.heads.name_logits(boxes, texts, self.name_texts.mean(dim=0), prior)

    def attribute_prior(self, names: Tensor) -> Tensor:
        """[boxes, attributes] log-chances, given [boxes, names] chances."""
        by_name = self.priors.attribute(self.priors.name_vectors(self.name_texts)).softmax(dim=1)
        return (names @ by_name).log()
