"""Heads that calibrate the detector: is this box an object, what is it called, what is it like?

Each starts from the detector's own scores and the priors, and learns a small correction, so that a
few hundred labelled photos are enough.
"""

import torch
from torch import Tensor, nn

from scene_graph.boxes import box_iou
from scene_graph.perception.backbone import Detections
from scene_graph.perception.pixels import THUMBNAIL_SIDE
from scene_graph.perception.priors import BOX_FEATURES, box_features

GROUPS = ("color", "material")  # kinds of attribute with enough examples to be trusted apart
_EMBEDDING_DROPOUT = 0.3


class Correction(nn.Module):
    """Scores texts for boxes through a learned linear map, which carries over to unseen texts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, width))

    def forward(self, centred_boxes: Tensor, centred_texts: Tensor) -> Tensor:
        kept = nn.functional.dropout(centred_boxes, _EMBEDDING_DROPOUT, self.training)
        return 30 * kept @ self.weight @ centred_texts.T


class BoxHeads(nn.Module):
    mean_embedding: Tensor

    def __init__(self, width: int, attributes: int) -> None:
        super().__init__()
        self.register_buffer("mean_embedding", torch.zeros(width))
        # Of the detector's score and of the prior, for names and then for attributes.
        self.trust = nn.Parameter(torch.tensor([0.1, 0.07, 0.05, 0.1]))
        # For each group of attributes: more trust in the detector, and trust in what was distilled.
        self.kind_trust = nn.Parameter(torch.zeros(2, len(GROUPS) + 1))
        self.name_correction = Correction(width)
        self.attribute_correction = Correction(width)
        self.colours = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 24), nn.Softmax(-1))
        self.colour_weights = nn.Parameter(torch.zeros(THUMBNAIL_SIDE**2))
        self.colour_attributes = nn.Linear(24, attributes, bias=False)
        nn.init.zeros_(self.colour_attributes.weight)
        self.presence = nn.Sequential(nn.Linear(BOX_FEATURES + 5, 48), nn.ReLU(), nn.Linear(48, 1))
        self.presence_correction = nn.Linear(width, 1, bias=False)

    @property
    def name_prior_weight(self) -> Tensor:
        return 10 * self.trust[1]

    @property
    def attribute_prior_weight(self) -> Tensor:
        return 10 * self.trust[3]

    def name_logits(
        self, boxes: Detections, texts: Tensor, centre: Tensor, prior: Tensor
    ) -> Tensor:
        """[boxes, texts]. `centre` is the mean of the known names' embeddings."""
        scores = boxes.logits(texts)
        correction = self.name_correction(self._centred(boxes), texts - centre)
        return 10 * self.trust[0] * scores + self.name_prior_weight * prior + correction

    def attribute_evidence(
        self, boxes: Detections, texts: Tensor, distilled: Tensor, groups: Tensor
    ) -> Tensor:
        """[boxes, attributes] logits from pixels alone. `groups` is each attribute's, by number."""
        centred, texts = self._centred(boxes), texts - texts.mean(dim=0)
        red, green, blue = boxes.thumbnails.unbind(-1)
        opponents = torch.stack(
            [2 * (red + green + blue) - 3, 8 * (red - green), 8 * (green - blue)], -1
        )
        histogram = (10 * self.colour_weights).softmax(0) @ self.colours(2 * opponents)
        own, taught = self.kind_trust[:, groups]
        return (
            10 * (self.trust[2] + own) * (centred @ texts.T * boxes.scale)
            + 1000 * taught * (centred @ distilled)
            + self.attribute_correction(centred, texts)
            + 20 * self.colour_attributes(histogram)
        )

    def new_attribute_evidence(self, boxes: Detections, centred_texts: Tensor) -> Tensor:
        """[boxes, texts] the part of that evidence which carries over to new attributes."""
        centred, trust = self._centred(boxes), self.trust[2] + self.kind_trust[0, -1]
        scores = 10 * trust * (centred @ centred_texts.T * boxes.scale)
        return scores + self.attribute_correction(centred, centred_texts)

    def presence_logits(self, boxes: Detections, summary: Tensor) -> Tensor:
        """[boxes]. `summary` is from `summarise_scores`."""
        features = torch.cat([box_features(boxes.boxes), summary], dim=1)
        return (self.presence(features) + 5 * self.presence_correction(self._centred(boxes)))[:, 0]

    def _centred(self, boxes: Detections) -> Tensor:
        return boxes.embeddings - self.mean_embedding


def summarise_scores(boxes: Detections, texts: Tensor, prior: Tensor) -> Tensor:
    """[boxes, 5] how sure the detector is of one photo's boxes, alone and beside their rivals."""
    scores = boxes.logits(texts)
    best, usual = scores.amax(dim=1), (scores + prior).logsumexp(dim=1)
    overlap = box_iou(boxes.boxes, boxes.boxes)
    beaten = (overlap * (usual > usual[:, None])).amax(dim=1)
    crowd = (overlap > 0.5).sum(dim=1).clamp(min=1).log()
    return torch.stack(
        [best / 2 + 2, usual / 2 + 4, (usual - usual.max()) / 2, 3 * beaten, crowd], dim=1
    )
