"""From the backbone's candidates to calibrated beliefs about each box."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reasoning.graph import Vocabulary
from scene_graph.backbone import Detections
from scene_graph.boxes import distinct_boxes
from scene_graph.closeups import CloseupHead
from scene_graph.heads import GROUPS, BoxHeads, summarise_scores
from scene_graph.priors import ScenePriors, box_features
from scene_graph.setting import Setting, SettingHead
from scene_graph.sighting import Sighting

_COMMON = -5.3  # a name that is asked about is taken to be this frequent, in logs: about as "dog"
_PROPOSED = 0.9  # of its score, another detector's name gets this share of the box
_FAINTEST = 1e-4

Embedder = Callable[[Sequence[str]], Tensor]


@dataclass(frozen=True)
class DescriberConfig:
    detector: str = "google/owlvit-base-patch32"
    input_side: int = 512
    boxes: int = 128
    overlap: float = 0.55  # of two boxes with a higher IoU, only the likelier is kept
    magnifier: str = "google/siglip-base-patch16-224"  # "" fits without close-ups


@dataclass(frozen=True)
class Labels:
    names: list[str]
    attributes: list[str]
    relations: list[str]
    attribute_kinds: dict[str, list[str]]  # the members of a kind exclude each other
    settings: dict[str, list[str]] = field(default_factory=dict)  # likewise, of the whole scene


class Beliefs(NamedTuple):
    """Chances for one photo's boxes, likeliest box first."""

    size: tuple[int, int]  # the photo's width and height
    boxes: Detections
    presence: Tensor  # [boxes]
    more_names: list[str]  # beyond the describer's own
    names: Tensor  # [boxes, all names]
    name_scale: Tensor | None  # [boxes, 1] a new name's logit, less this, is its log-share
    # [boxes, attributes] logits. Their sum gives the chance that a person would note each first.
    attribute_evidence: Tensor
    attribute_prior: Tensor
    vectors: Tensor  # [boxes, width] the expected name, as the priors embed it
    setting: Setting | None = None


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
    def sight(self, candidates: Detections, size: tuple[int, int]) -> Sighting:
        """The likeliest distinct boxes of one photo."""
        presence = self.presence(candidates)
        kept = distinct_boxes(candidates.boxes, presence, self.config.overlap)[: self.config.boxes]
        return Sighting(size, candidates.select(kept), presence[kept])

    @torch.no_grad()
    def presence(self, boxes: Detections) -> Tensor:
        summary = summarise_scores(boxes, self.name_texts, self.place_prior(boxes))
        return self.heads.presence_logits(boxes, summary).sigmoid().clamp(_FAINTEST, 0.999)

    @torch.no_grad()
    def believe(self, sighting: Sighting, embed: Embedder | None = None) -> Beliefs:
        """`embed` is needed only for a sighting with names that the describer never learned."""
        size, boxes, presence, proposed, (listed, is_closed) = sighting
        seen = self.name_logits(boxes, torch.tensor(0.0))
        logits = seen + self.heads.name_prior_weight * self.name_prior(boxes, presence, seen)
        known = logits.softmax(dim=1)
        vectors = known @ self.name_vectors
        evidence, prior = self.judge_attributes(boxes, known)
        setting = self.setting.read(boxes) if self.setting and len(presence) else None

        names = Vocabulary(self.labels.names) if listed or proposed else None
        more: list[str] = []
        if names is not None:
            wanted = names.encode(listed)
            proposals = names.encode(name for name, _ in proposed)
            learned = wanted[wanted < known.shape[1]]
            logits[:, learned] += self.mention_boosts[learned]
            if more := names.labels[known.shape[1] :]:
                assert embed is not None
                logits = torch.cat([logits, self.new_name_logits(boxes, embed(more))], dim=1)
        shares = known if names is None else logits.softmax(dim=1)
        scale = logits.logsumexp(dim=1, keepdim=True)
        if proposed:
            trust = _PROPOSED * torch.tensor([score for _, score in proposed])
            shares *= 1 - trust[:, None]
            shares[torch.arange(len(shares)), proposals] += trust
        if not is_closed:
            return Beliefs(
                size, boxes, presence, more, shares, scale, evidence, prior, vectors, setting
            )

        # A box that is none of the listed things grows faint; it is not forced to be one.
        shares = shares * torch.isin(torch.arange(shares.shape[1]), torch.from_numpy(wanted))
        presence, order = (presence * shares.sum(dim=1)).sort(descending=True, stable=True)
        rows = order[presence > _FAINTEST]
        shares = nn.functional.normalize(shares[rows], p=1, dim=1)
        return Beliefs(
            size,
            boxes.select(rows),
            presence[: len(rows)],
            more,
            shares,
            None,
            evidence[rows],
            prior[rows],
            vectors[rows],
            setting and setting._replace(places={}),
        )

    @torch.no_grad()
    def reconsider(self, beliefs: Beliefs, rows: Tensor, closeups: Tensor) -> Beliefs:
        """After a closer look at some boxes. Names beyond the describer's keep their shares."""
        assert self.closeups is not None
        names, evidence, known = (
            beliefs.names.clone(),
            beliefs.attribute_evidence.clone(),
            len(self.name_texts),
        )
        before = names[rows, :known]
        logits, evidence[rows] = self.closeups(closeups, (before + 1e-30).log(), evidence[rows])
        names[rows, :known] = logits.softmax(dim=1) * before.sum(dim=1, keepdim=True) * (before > 0)
        return beliefs._replace(names=names, attribute_evidence=evidence)

    def place_prior(self, boxes: Detections) -> Tensor:
        """[boxes, names] log-chances from size and position alone."""
        return self.priors.place(box_features(boxes.boxes)).log_softmax(dim=1)

    @torch.no_grad()
    def name_prior(self, boxes: Detections, presence: Tensor, seen: Tensor | None = None) -> Tensor:
        """[boxes, names] log-chances from position, and from a first guess at the other boxes.

        `seen` is the name logits under no prior, if they are at hand.
        """
        prior = self.place_prior(boxes)
        seen = self.name_logits(boxes, torch.tensor(0.0)) if seen is None else seen
        guesses = (seen + self.heads.name_prior_weight * prior).softmax(dim=1)
        vectors = guesses @ self.name_vectors * presence[:, None]
        company = (vectors.sum(dim=0) - vectors) / (presence.sum() - presence + 1)[:, None]
        return (prior + self.priors.company(company)).log_softmax(dim=1)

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
    def kinds(self) -> dict[str, np.ndarray]:
        """Each kind's attributes, by number."""
        attributes = Vocabulary(self.labels.attributes)
        return {
            kind: attributes.encode(texts) for kind, texts in self.labels.attribute_kinds.items()
        }

    @cached_property
    def rivals(self) -> Tensor:
        """[attributes, attributes] 1 where they are the same, or share a kind."""
        rivals = np.eye(len(self.labels.attributes), dtype=np.float32)
        for members in self.kinds.values():
            rivals[members[:, None], members] = 1
        return torch.from_numpy(rivals)

    @cached_property
    def _groups(self) -> Tensor:
        groups = np.full(len(self.labels.attributes), len(GROUPS))
        for number, kind in reversed(list(enumerate(GROUPS))):
            groups[self.kinds.get(kind, [])] = number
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
