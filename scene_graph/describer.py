"""From a detector's candidates to a soft scene graph: names, attributes and relations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.detector import Detections
from scene_graph.heads import BoxHeads, summarise_scores
from scene_graph.priors import ScenePriors, box_features
from scene_graph.scene import build_scene

# People note few of the relations that hold, so the odds of being noted understate them.
_UNNOTED_ODDS = 2.0
# An attribute is judged against others of its kind; this much belief stays on "none of them".
_NO_SUCH_KIND = 0.02
_OPEN_NAME_QUANTILE = 0.97  # a word from a question is taken to be as likely as a common name


@dataclass(frozen=True)
class DescriberConfig:
    detector: str = "google/owlvit-base-patch32"
    input_side: int = 512
    objects: int = 48
    overlap: float = 0.55  # of two boxes with a higher IoU, only the likelier is kept
    names: int = 16  # for each object
    attributes: int = 24  # for each object
    relations: int = 60  # for each object, on average
    min_confidence: float = 0.002


@dataclass(frozen=True)
class Labels:
    names: list[str]
    attributes: list[str]
    attribute_kinds: list[int]  # attributes with the same number exclude each other
    relations: list[str]


class OpenNames(NamedTuple):
    """Further object names to look for."""

    names: Sequence[str]
    texts: Tensor  # the detector's embeddings of them


class Describer(nn.Module):
    name_texts: Tensor
    attribute_texts: Tensor

    def __init__(self, config: DescriberConfig, labels: Labels, width: int) -> None:
        super().__init__()
        self.config, self.labels = config, labels
        self.register_buffer("name_texts", torch.zeros(len(labels.names), width))
        self.register_buffer("attribute_texts", torch.zeros(len(labels.attributes), width))
        self.priors = ScenePriors(
            width, *map(len, (labels.names, labels.attributes, labels.relations))
        )
        self.heads = BoxHeads(width, len(labels.attributes))

    def place_prior(self, boxes: Detections) -> Tensor:
        """[boxes, names] log-chances from size and position alone."""
        return self.priors.place(box_features(boxes.boxes)).log_softmax(dim=1)

    def name_logits(
        self, boxes: Detections, prior: Tensor, more: OpenNames | None = None
    ) -> Tensor:
        texts = self.name_texts
        if more is not None:
            common = prior.quantile(_OPEN_NAME_QUANTILE, dim=1, keepdim=True)
            prior = torch.cat([prior, common.expand(-1, len(more.names))], dim=1)
            texts = torch.cat([texts, more.texts])
        return self.heads.name_logits(boxes, texts, self.name_texts.mean(dim=0), prior)

    def attribute_prior(self, names: Tensor) -> Tensor:
        """[boxes, attributes] log-chances, given [boxes, names] chances."""
        by_name = self.priors.attribute(self.priors.name_vectors(self.name_texts)).softmax(dim=1)
        return (names @ by_name).log()

    @torch.no_grad()
    def select(self, candidates: Detections) -> tuple[Detections, Tensor]:
        """The likeliest distinct boxes of one photo, and the chance that each is an object."""
        summary = summarise_scores(candidates, self.name_texts, self.place_prior(candidates))
        presence = self.heads.presence_logits(candidates, summary).sigmoid()
        kept = nms(candidates.boxes, presence, self.config.overlap)[: self.config.objects]
        return candidates.select(kept), presence[kept].clamp(1e-4, 0.999)

    @torch.no_grad()
    def name_prior(self, boxes: Detections, presence: Tensor) -> Tensor:
        """[boxes, names] log-chances from position, and from a first guess at the other boxes."""
        prior = self.place_prior(boxes)
        guesses = self.name_logits(boxes, prior).softmax(dim=1)
        vectors = guesses @ self.priors.name_vectors(self.name_texts) * presence[:, None]
        company = (vectors.sum(dim=0) - vectors) / (presence.sum() - presence + 1)[:, None]
        return (prior + self.priors.company(company)).log_softmax(dim=1)

    @torch.no_grad()
    def describe(
        self, candidates: Detections, size: tuple[int, int], more: OpenNames | None = None
    ) -> Graph:
        """The graph of a photo of this width and height."""
        boxes, presence = self.select(candidates)
        logits = self.name_logits(boxes, self.name_prior(boxes, presence), more)
        known = logits[:, : len(self.labels.names)].softmax(dim=1)
        shares, names = logits.softmax(dim=1).topk(min(self.config.names, logits.shape[1]))
        is_faint = shares < shares[:, :1] * self.config.min_confidence
        attributes, attribute_confidence = self._attributes(boxes, known)
        relations, relation_confidence = self._relations(boxes, known, presence)

        nodes = Vocabulary()
        name_ids = nodes.encode([*self.labels.names, *(more.names if more else ())])[names.numpy()]
        name_ids[is_faint.numpy()] = NO_LABEL
        attributes[:, 1] = torch.from_numpy(nodes.encode(self.labels.attributes))[attributes[:, 1]]
        name_confidence = shares * ~is_faint * presence[:, None]
        return build_scene(
            nodes=nodes,
            edges=Vocabulary(self.labels.relations),
            canvas=size,
            boxes=(boxes.boxes * torch.tensor(size * 2)).numpy(),
            names=name_ids,
            attributes=attributes.numpy(),
            relations=relations.numpy(),
            confidences=(
                name_confidence.numpy(),
                attribute_confidence.numpy(),
                relation_confidence.numpy(),
            ),
            features=boxes.embeddings.numpy(),
        )

    def _attributes(self, boxes: Detections, names: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.heads.attribute_logits(
            boxes, self.attribute_texts, self.attribute_prior(names)
        )
        chances = logits.softmax(dim=1)
        kinds = torch.tensor(self.labels.attribute_kinds)
        of_kind = torch.zeros_like(chances).index_add_(1, kinds, chances)[:, kinds]
        confidence = chances / (of_kind + _NO_SUCH_KIND)
        confidence, attribute = confidence.topk(min(self.config.attributes, len(kinds)))
        kept = confidence >= self.config.min_confidence
        return torch.stack([kept.nonzero()[:, 0], attribute[kept]], dim=1), confidence[kept]

    def _relations(
        self, boxes: Detections, names: Tensor, presence: Tensor
    ) -> tuple[Tensor, Tensor]:
        vectors = names @ self.priors.name_vectors(self.name_texts)
        subject, target = (~torch.eye(len(names), dtype=torch.bool)).nonzero().T
        logits = self.priors.relation_logits(boxes.boxes, vectors, subject, target) + _UNNOTED_ODDS
        confidence = F.sigmoid(logits)
        # Left and right hold of almost every pair, and would crowd out all that is rarer.
        worth = confidence * (presence[subject] * presence[target]).sqrt()[:, None]
        worth = worth / (confidence.sum(dim=0) + 1).sqrt()
        best = worth.flatten().topk(min(self.config.relations * len(names), worth.numel())).indices
        pair, relation = torch.unravel_index(best.sort().values, worth.shape)
        kept = confidence[pair, relation] >= self.config.min_confidence
        rows = torch.stack([subject[pair], relation, target[pair]], dim=1)
        return rows[kept], confidence[pair, relation][kept]
