"""Perception by OWL-ViT, whose scores the describer corrects."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import nms

from reasoning.devices import fast_dtype, mixed_precision
from reasoning.errors import InputError, ModelError
from reasoning.graph import Vocabulary
from scene_graph.boxes import box_iou
from scene_graph.detectors.proposals import Detector, Proposals
from scene_graph.gqa import tidy_label
from scene_graph.perception.backbone import Backbone, Detections
from scene_graph.perception.closeups import CropEncoder
from scene_graph.perception.describer import FAINTEST, Describer
from scene_graph.perception.interface import ACTIVITY, Chances, NewLabels, RelationScores
from scene_graph.perception.pixels import square_pixels, thumbnails
from scene_graph.photo import Photo, read_photo, small_copy
from scene_graph.regions import Regions

_HALVED = ("embeddings", "thumbnails")  # kept in float16
_PROPOSED = 0.9  # of its score, another detector's name gets this share of the box
_SHARPNESS = 20.0  # its box is described by the backbone's boxes that overlap it most
_SAME_BOX = 0.9  # a detector that names its boxes has already dropped its own duplicates


class _State(NamedTuple):
    boxes: Detections
    name_scale: Tensor | None  # [boxes, 1] a new name's logit, less this, is its log-odds
    attribute_evidence: Tensor  # [boxes, attributes] logits
    attribute_prior: Tensor
    closeup: Callable[[int], Tensor]  # of a box, by its row


class OwlPerception:
    def __init__(
        self,
        describer: Describer,
        backbone: Backbone,
        detector: Detector | None = None,
        crop_encoder: CropEncoder | None = None,
    ) -> None:
        self.labels, self._describer = describer.labels, describer
        self._backbone, self._detector, self._crop_encoder = backbone, detector, crop_encoder
        self._embed_list = lru_cache(maxsize=64)(backbone.embed_once)

    @torch.no_grad()
    def detect(self, photo: Photo) -> Regions:
        candidates, named = self._backbone.detect(photo.image), ()
        if self._detector is None:
            boxes, presence = self._describer.distinct(candidates)
        else:
            boxes, presence, named = self._described(
                self._detector.propose(photo), candidates, photo
            )
        features = {
            name: (tensor.half() if name in _HALVED else tensor).numpy()
            for name, tensor in boxes._asdict().items()
        }
        corners = features.pop("boxes")
        return Regions(
            photo.size, corners, presence.numpy(), features, named, jpeg=small_copy(photo)
        )

    @torch.no_grad()
    def classify(self, regions: Regions) -> Chances:
        describer, arrays = self._describer, regions.features | {"boxes": regions.boxes}
        if arrays["embeddings"].shape[1] != describer.name_texts.shape[1]:
            raise InputError("this photo was stored by a model with another backbone")
        boxes = Detections(*(torch.tensor(arrays[name]).float() for name in Detections._fields))
        presence = torch.tensor(regions.presence)
        seen = describer.name_logits(boxes, torch.tensor(0.0))
        prior = describer.name_prior(boxes, presence, seen)
        logits = seen + describer.heads.name_prior_weight * prior
        known = logits.softmax(dim=1)
        setting = describer.setting.read(boxes) if describer.setting and len(presence) else None
        names, shares, scale = self._with_other_names(regions, boxes, logits)
        if regions.name_list.is_closed:
            # A box that is none of the listed things grows faint; it is not forced to be one.
            shares = shares * torch.from_numpy(np.isin(names, regions.name_list.names))
            presence, order = (presence * shares.sum(dim=1)).sort(descending=True, stable=True)
            rows = order[presence > FAINTEST]
            boxes, presence, known = boxes.select(rows), presence[: len(rows)], known[rows]
            shares, scale = F.normalize(shares[rows], p=1, dim=1), None
            setting = setting and setting._replace(places={})
        evidence, usual = describer.judge_attributes(boxes, known)
        closeup = cache(lambda row: self._closeup(regions.jpeg, boxes.boxes[row]))
        return Chances(
            regions.size,
            boxes.boxes,
            presence,
            boxes.embeddings,
            names[known.shape[1] :],
            shares,
            describer.mention_boosts,
            (evidence + usual).softmax(dim=1),
            usual.softmax(dim=1),
            self._relations(boxes.boxes, known),
            setting,
            _State(boxes, scale, evidence, usual, closeup),
        )

    @torch.no_grad()
    def classify_new(
        self, chances: Chances, names: Sequence[str], activities: Sequence[str]
    ) -> NewLabels:
        boxes, scale, evidence, prior, _ = chances.state
        names = () if scale is None else names
        activities = activities if ACTIVITY in self.labels.kinds else ()
        odds = doing = torch.zeros(len(boxes.boxes), 0)
        if names:
            odds = (
                self._describer.new_name_logits(boxes, self._backbone.embed_each(names)) - scale
            ).exp()
        if activities:
            texts = self._backbone.embed_each([f"{text} object" for text in activities])
            logits = self._describer.new_activity_logits(boxes, texts, prior)
            doing = (logits - (evidence + prior).logsumexp(dim=1, keepdim=True)).exp()
        return NewLabels(names, odds.T.numpy(), activities, doing.T.numpy())

    @torch.no_grad()
    def look_closer(self, chances: Chances, rows: Sequence[int]) -> Chances:
        """Names beyond the describer's keep their shares."""
        state, head, known = chances.state, self._describer.closeups, len(self.labels.names)
        assert head is not None
        names, attributes = chances.names.clone(), chances.attributes.clone()
        before, closeups = names[rows, :known], torch.stack(list(map(state.closeup, rows)))
        logits, evidence = head(closeups, (before + 1e-30).log(), state.attribute_evidence[rows])
        names[rows, :known] = logits.softmax(dim=1) * before.sum(dim=1, keepdim=True) * (before > 0)
        attributes[rows] = (evidence + state.attribute_prior[rows]).softmax(dim=1)
        return chances._replace(names=names, attributes=attributes)

    def _closeup(self, jpeg: bytes, box: Tensor) -> Tensor:
        if self._crop_encoder is None or not jpeg:
            raise ModelError("--careful needs the photos, and this store has none; build it again")
        return self._crop_encoder.look(read_photo(jpeg).image, box)

    def _described(
        self, proposals: Proposals, candidates: Detections, photo: Photo
    ) -> tuple[Detections, Tensor, tuple]:
        """Another detector's boxes, their presence, and its name and score for each."""
        describer, corners = self._describer, proposals.boxes.float().clamp(0, 1)
        if not len(corners):
            return candidates.select(torch.arange(0)), torch.zeros(0), ()
        weights = (_SHARPNESS * box_iou(corners, candidates.boxes)).softmax(dim=1)
        boxes = Detections(
            corners,
            F.normalize(weights @ candidates.embeddings, dim=1),
            weights @ candidates.shift,
            weights @ candidates.scale,
            thumbnails(square_pixels(photo.image, describer.config.input_side), corners),
        )
        if proposals.names is None or proposals.scores is None:
            return *describer.distinct(boxes), ()
        scores = proposals.scores.float().clamp(0, 0.999)
        presence = 1 - (1 - scores) * (1 - describer.presence(boxes))
        kept = nms(corners, scores, _SAME_BOX)[: describer.config.boxes]
        kept = kept[presence[kept].argsort(descending=True, stable=True)]
        named = ((tidy_label(proposals.names[row]) or "object", float(scores[row])) for row in kept)
        return boxes.select(kept), presence[kept], tuple(named)

    def _with_other_names(
        self, regions: Regions, boxes: Detections, logits: Tensor
    ) -> tuple[list[str], Tensor, Tensor | None]:
        """All names, with a user's and another detector's; their shares; and the logits' scale."""
        names, known = Vocabulary(self.labels.names), len(self.labels.names)
        listed = names.encode(regions.name_list.names)
        proposed = names.encode(name for name, _ in regions.proposed)
        learned = listed[listed < known]
        logits[:, learned] += self._describer.mention_boosts[learned]
        if more := tuple(names.labels[known:]):
            # A detector's names vary by photo, so they are not worth a file.
            texts = (self._backbone.embed_each if regions.proposed else self._embed_list)(more)
            logits = torch.cat([logits, self._describer.new_name_logits(boxes, texts)], dim=1)
        shares = logits.softmax(dim=1)
        if regions.proposed:
            trust = _PROPOSED * torch.tensor([score for _, score in regions.proposed])
            shares *= 1 - trust[:, None]
            shares[torch.arange(len(shares)), proposed] += trust
        return names.labels, shares, logits.logsumexp(dim=1, keepdim=True)

    def _relations(self, boxes: Tensor, names: Tensor) -> RelationScores:
        priors, vectors = self._describer.priors, names @ self._describer.name_vectors
        subject, target = torch.ones(len(boxes), len(boxes)).nonzero().T
        with mixed_precision(boxes.device, fast_dtype(boxes.device)):
            logits = priors.relation_logits(boxes, vectors, subject, target)
        return RelationScores(logits, priors.relation_offset.numpy(), priors.relation_bias.detach())
