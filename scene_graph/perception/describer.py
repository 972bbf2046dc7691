"""The learned part of perception: heads and priors that turn OWL-ViT's scores into chances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import nms

from scene_graph.perception.backbone import Detections
from scene_graph.perception.closeups import CloseupHead
from scene_graph.perception.heads import GROUPS, BoxHeads, summarise_scores
from scene_graph.perception.interface import ACTIVITY, Labels
from scene_graph.perception.priors import ScenePriors, box_features
from scene_graph.perception.setting import SettingHead

_COMMON = -5.3  # a name that is asked about is taken to be this frequent, in logs: about as "dog"
FAINTEST = 1e-4


@dataclass(frozen=True)
class DescriberConfig:
    detector: str = "google/owlvit-base-patch32"
    input_side: int = 640
    boxes: int = 128
    overlap: float = 0.55  # of two boxes with a higher IoU, only the likelier is kept
    magnifier: str = "google/siglip-base-patch16-224"  # "" fits without close-ups


class Describer(nn.Module):
    name_texts: Tensor
    attribute_texts: Tensor
    distilled: Tensor  # [width, attributes] from an embedding to what the magnifier would say

    def __init__(
        self, config: DescriberConfig, labels: Labels, width: int, closeup_width: int = 0
    ) -> None:
        super().__init__()
        self.config, self.labels = config, labels
        self.register_buffer("name_texts", torch.zeros(len(labels.names), width))
        self.register_buffer("attribute_texts", torch.zeros(len(labels.attributes), width))
        self.register_buffer("distilled", torch.zeros(width, len(labels.attributes)))
        self.closeups = None
        if closeup_width:
            self.closeups = CloseupHead(len(labels.names), len(labels.attributes), closeup_width)
        self.setting = SettingHead(width, labels.settings) if labels.settings else None
        self.priors = ScenePriors(
            width, len(labels.names), len(labels.attributes), labels.relations
        )
        self.heads = BoxHeads(width, len(labels.attributes))

    @torch.no_grad()
    def distinct(self, candidates: Detections) -> tuple[Detections, Tensor]:
        """The likeliest distinct boxes of one photo, and their presence."""
        presence = self.presence(candidates)
        kept = self.likeliest(candidates.boxes, presence)
        return candidates.select(kept), presence[kept]

    def likeliest(self, boxes: Tensor, presence: Tensor) -> Tensor:
        return nms(boxes, presence, self.config.overlap)[: self.config.boxes]

    @torch.no_grad()
    def presence(self, boxes: Detections) -> Tensor:
        summary = summarise_scores(boxes, self.name_texts, self.place_prior(boxes))
        return self.heads.presence_logits(boxes, summary).sigmoid().clamp(FAINTEST, 0.999)

    def place_prior(self, boxes: Detections) -> Tensor:
        """[boxes, names] log-chances from size and position alone."""
        return self.priors.place(box_features(boxes.boxes)).log_softmax(dim=1)

    @torch.no_grad()
    def name_prior(self, boxes: Detections, presence: Tensor, seen: Tensor | None = None) -> Tensor:
        """[boxes, names] log-chances from position, and from a first guess at the other boxes.

        `seen` is the name logits under no prior, if they are at hand.
        """
        return self.prior_in_company(boxes, self.company(boxes, presence, seen))

    def company(self, boxes: Detections, presence: Tensor, seen: Tensor | None = None) -> Tensor:
        """[boxes, NAME_WIDTH] the mean name vector of each box's neighbours."""
        seen = self.name_logits(boxes, torch.tensor(0.0)) if seen is None else seen
        guesses = (seen + self.heads.name_prior_weight * self.place_prior(boxes)).softmax(dim=1)
        vectors = guesses @ self.name_vectors * presence[:, None]
        return (vectors.sum(dim=0) - vectors) / (presence.sum() - presence + 1)[:, None]

    def prior_in_company(self, boxes: Detections, company: Tensor) -> Tensor:
        return (self.place_prior(boxes) + self.priors.company(company)).log_softmax(dim=1)

    def name_logits(self, boxes: Detections, prior: Tensor) -> Tensor:
        """[boxes, names]"""
        return self.heads.name_logits(boxes, self.name_texts, self._mean_name, prior)

    def new_name_logits(self, boxes: Detections, texts: Tensor) -> Tensor:
        """[boxes, texts] for names that were never learned, but that the backbone embedded."""
        return self.heads.name_logits(boxes, texts, self._mean_name, torch.tensor(_COMMON))

    def judge_attributes(self, boxes: Detections, names: Tensor) -> tuple[Tensor, Tensor]:
        """[boxes, attributes] logits from the box itself, and from its [boxes, names] chances."""
        shape = self.priors.shape_evidence(boxes.boxes, names @ self.name_vectors)
        prior = self.heads.attribute_prior_weight * self.attribute_prior(names)
        return self.attribute_evidence(boxes) + shape, prior

    def new_activity_logits(self, boxes: Detections, texts: Tensor, prior: Tensor) -> Tensor:
        """[boxes, texts] each taken to be as likely, for a box's name, as its usual activities."""
        evidence = self.heads.new_attribute_evidence(
            boxes, texts - self.attribute_texts.mean(dim=0)
        )
        return evidence + prior[:, self.labels.kinds[ACTIVITY]].amax(dim=1, keepdim=True)

    def attribute_evidence(self, boxes: Detections) -> Tensor:
        return self.heads.attribute_evidence(
            boxes, self.attribute_texts, self.distilled, self._groups
        )

    def attribute_prior(self, names: Tensor) -> Tensor:
        """[boxes, attributes] log-chances, given [boxes, names] chances."""
        return (names @ self._attributes_by_name).log()

    @property
    def mention_boosts(self) -> Tensor:
        """[names] what a name's logit gains when someone speaks of it, if it is rare."""
        return self.heads.name_prior_weight.detach() * (_COMMON - self.priors.name_frequency).relu()

    @cached_property
    def _groups(self) -> Tensor:
        groups = np.full(len(self.labels.attributes), len(GROUPS))
        for number, kind in reversed(list(enumerate(GROUPS))):
            groups[self.labels.kinds.get(kind, [])] = number
        return torch.from_numpy(groups)

    # These are constant once the priors are fitted, and are not read before.
    @cached_property
    def name_vectors(self) -> Tensor:
        return self.priors.name_vectors(self.name_texts).detach()

    @cached_property
    def _attributes_by_name(self) -> Tensor:
        return self.priors.attribute(self.name_vectors).softmax(dim=1).detach()

    @cached_property
    def _mean_name(self) -> Tensor:
        return self.name_texts.mean(dim=0)
