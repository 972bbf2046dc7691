"""From beliefs about boxes to a soft scene graph.

Every label for every box and pair would be millions of edges. A graph holds the likeliest, and
also whatever is in focus, however faint: a cut-off alone drops the very thing that is asked about.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from reasoning.graph import NO_LABEL, Graph, Vocabulary
from scene_graph.describer import Describer, Sighting
from scene_graph.scene import build_scene

OBJECTS, OBJECTS_IN_FOCUS = 50, 8  # the latter for each group of names
NAMES, NAMES_IN_FOCUS = 12, 3  # for each object, and likewise
ATTRIBUTES, ATTRIBUTES_IN_FOCUS = 4, 4  # for each object, and the latter for each kind
ALWAYS_DESCRIBED = {"color": 4, "material": 3, "activity": 3, "shape": 2, "size": 2}
RELATIONS, RELATIONS_IN_FOCUS = 300, 400  # the latter for each relation

_COMMON = math.log(0.005)  # a name that is asked about is taken to be as frequent as "dog"
# An attribute is judged against its rivals, with this much belief left for "none of that kind".
_NO_SUCH_KIND, _NO_SUCH_KIND_IN_FOCUS = 0.02, 0.003
_NEGLIGIBLE = 1e-4


class Focus(NamedTuple):
    """Labels to keep in the graph, by their numbers in the describer's lists."""

    names: tuple[int, ...] = ()  # spoken of outright
    name_groups: tuple[tuple[int, ...], ...] = ()  # each could be meant by one phrase
    attributes: tuple[int, ...] = ()
    attribute_kinds: tuple[str, ...] = ()
    relations: tuple[int, ...] = ()


class OpenNames(NamedTuple):
    """Names that the describer never learned, to look for too."""

    names: Sequence[str]
    texts: Tensor  # the detector's embeddings of them


class SceneBuilder:
    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        labels = describer.labels
        self._nodes, self._edges = Vocabulary(labels.names), Vocabulary(labels.relations)
        self._attribute_ids = torch.from_numpy(self._nodes.encode(labels.attributes))
        number = Vocabulary(labels.attributes).ids
        self._kinds = {
            kind: torch.tensor([number[member] for member in members])
            for kind, members in labels.attribute_kinds.items()
        }
        self._rivals = torch.eye(len(number))
        for members in self._kinds.values():
            self._rivals[members[:, None], members] = 1
        with torch.no_grad():
            self._name_vectors = describer.priors.name_vectors(describer.name_texts)

    @torch.no_grad()
    def build(self, sighting: Sighting, focus: Focus, more: OpenNames | None = None) -> Graph:
        known = len(self._name_vectors)
        shares = self._name_logits(sighting, focus, more).softmax(dim=1)
        groups = [*focus.name_groups, *((name,) for name in range(known, shares.shape[1]))]
        kept, interest = _choose_objects(sighting.presence, shares, groups)
        shares, presence, boxes = shares[kept], sighting.presence[kept], sighting.boxes.select(kept)

        nodes = self._nodes if more is None else Vocabulary(self._nodes)
        ids = torch.cat(
            [torch.arange(known), torch.from_numpy(nodes.encode(more.names if more else ()))]
        )
        names, name_shares = _choose_names(shares, groups)
        attributes, attribute_confidence = self._attributes(sighting.attribute_chances[kept], focus)
        vectors = shares[:, :known] @ self._name_vectors
        relations, relation_confidence = self._relations(boxes.boxes, vectors, interest, focus)
        confidences = name_shares * presence[:, None], attribute_confidence, relation_confidence
        return build_scene(
            nodes=nodes,
            edges=self._edges,
            canvas=sighting.size,
            boxes=(boxes.boxes * torch.tensor(sighting.size * 2)).numpy(),
            names=ids[names].where(name_shares > 0, NO_LABEL).numpy(),
            attributes=attributes.numpy(),
            relations=relations.numpy(),
            confidences=[part.numpy() for part in confidences],
            features=boxes.embeddings.numpy(),
        )

    def _name_logits(self, sighting: Sighting, focus: Focus, more: OpenNames | None) -> Tensor:
        describer, asked = self._describer, list(focus.names)
        logits = sighting.name_logits.clone()
        rarity = (_COMMON - describer.priors.name_frequency[asked]).relu()
        logits[:, asked] += describer.heads.name_prior_weight * rarity
        if more is None:
            return logits
        return torch.cat(
            [logits, describer.name_logits(sighting.boxes, torch.tensor(_COMMON), more.texts)], 1
        )

    def _attributes(self, chances: Tensor, focus: Focus) -> tuple[Tensor, Tensor]:
        """[a, 2] rows of object and node label, and their confidences."""
        doubt = torch.full(chances.shape[1:], _NO_SUCH_KIND)
        doubt[list(focus.attributes)] = _NO_SUCH_KIND_IN_FOCUS
        for kind in focus.attribute_kinds:
            doubt[self._kinds[kind]] = _NO_SUCH_KIND_IN_FOCUS
        confidence = chances / (chances @ self._rivals + doubt)

        keep = torch.zeros_like(confidence, dtype=torch.bool)
        _keep_best(keep, confidence, torch.arange(len(doubt)), ATTRIBUTES)
        wanted = ALWAYS_DESCRIBED | dict.fromkeys(focus.attribute_kinds, ATTRIBUTES_IN_FOCUS)
        for kind in wanted.keys() & self._kinds.keys():
            _keep_best(keep, confidence, self._kinds[kind], wanted[kind])
        keep[:, list(focus.attributes)] = True
        node, attribute = (keep & (confidence > _NEGLIGIBLE)).nonzero().T
        return torch.stack([node, self._attribute_ids[attribute]], 1), confidence[node, attribute]

    def _relations(
        self, boxes: Tensor, vectors: Tensor, interest: Tensor, focus: Focus
    ) -> tuple[Tensor, Tensor]:
        """[r, 3] rows of subject, relation and object, and their confidences."""
        priors = self._describer.priors
        subject, target = (~torch.eye(len(boxes), dtype=torch.bool)).nonzero().T
        logits = priors.relation_logits(boxes, vectors, subject, target)
        worth = (logits.sigmoid() * (interest[subject] * interest[target])[:, None]).T
        keep = torch.zeros_like(worth, dtype=torch.bool)
        asked = list(focus.relations)
        best = worth[asked].topk(min(RELATIONS_IN_FOCUS, len(subject))).indices
        keep[torch.tensor(asked, dtype=torch.long)[:, None], best] = True
        # Left and right hold of almost every pair, and would crowd out all that is rarer.
        worth = worth / (worth.sum(dim=1, keepdim=True) + 0.1).sqrt()
        relation, pair = (
            (worth > worth.max() * 0.01).nonzero().T if len(subject) else keep.nonzero().T
        )
        best = worth[relation, pair].topk(min(RELATIONS, len(pair))).indices
        keep[relation[best], pair[best]] = True

        relation, pair = keep.nonzero().T
        confidence = (logits[pair, relation] + priors.relation_offset[relation]).sigmoid()
        rows = torch.stack([subject[pair], relation, target[pair]], dim=1)
        return rows[confidence > _NEGLIGIBLE], confidence[confidence > _NEGLIGIBLE]


def _choose_objects(
    presence: Tensor, shares: Tensor, groups: Sequence[Sequence[int]]
) -> tuple[Tensor, Tensor]:
    """The boxes to keep, and how much each one's relations matter."""
    keep, interest = torch.arange(len(presence)) < OBJECTS, presence / 3
    for group in groups:
        fit = presence * shares[:, list(group)].sum(dim=1)
        keep[fit.topk(min(OBJECTS_IN_FOCUS, len(fit))).indices] = True
        interest = interest.maximum(fit / fit.max().clamp(min=_NEGLIGIBLE))
    return keep.nonzero()[:, 0], interest[keep]


def _choose_names(shares: Tensor, groups: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """[objects, k] names, best first, and their shares; 0 pads."""
    keep = torch.zeros_like(shares, dtype=torch.bool)
    _keep_best(keep, shares, torch.arange(shares.shape[1]), NAMES)
    for group in groups:
        _keep_best(keep, shares, torch.tensor(group), NAMES_IN_FOCUS)
    keep &= shares > _NEGLIGIBLE * shares.amax(dim=1, keepdim=True)
    kept, names = (shares * keep).topk(int(keep.sum(dim=1).max()))
    return names, kept


def _keep_best(keep: Tensor, scores: Tensor, columns: Tensor, count: int) -> None:
    """In each row, mark the best few of these columns."""
    best = scores.index_select(1, columns).topk(min(count, len(columns))).indices
    keep.scatter_(1, columns[best], True)
