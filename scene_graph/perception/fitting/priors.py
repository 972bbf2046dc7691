"""Fitting the priors to true scene graphs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.graph import Graph, Vocabulary
from reasoning.training.loop import LoopConfig, train
from scene_graph.perception.describer import Describer
from scene_graph.perception.interface import Labels
from scene_graph.perception.priors import box_features
from scene_graph.scene import attributes_and_relations, count_objects, relative_boxes

_SCENES_A_BATCH = 24
_JITTER = 0.07  # of a box's side: a detector's boxes are not a person's
_MISNAMED = 0.3  # the share of neighbours' names hidden from the company prior


class Truth(NamedTuple):
    """A true graph in the describer's label ids."""

    boxes: Tensor  # [objects, 4] fractions
    names: Tensor  # [objects]
    attributes: Tensor  # [a, 2] object, attribute
    relations: Tensor  # [r, 3] subject, relation, object


def encode_truths(scenes: Sequence[Graph], labels: Labels) -> list[Truth]:
    names, attributes, relations = (
        Vocabulary(texts).ids for texts in (labels.names, labels.attributes, labels.relations)
    )
    truths = []
    for whole in scenes:
        objects = count_objects(whole)
        is_known = [node >= objects or whole.name(node) in names for node in range(whole.num_nodes)]
        scene = whole.keep_nodes(torch.tensor(is_known, dtype=torch.bool).numpy())
        pairs, triples = attributes_and_relations(scene)
        truths.append(
            Truth(
                torch.from_numpy(relative_boxes(scene)),
                torch.tensor(
                    [names[scene.name(node)] for node in range(count_objects(scene))]
                ).long(),
                torch.tensor([(n, attributes[a]) for n, a in pairs if a in attributes])
                .long()
                .view(-1, 2),
                torch.tensor([(s, relations[r], o) for s, r, o in triples if r in relations])
                .long()
                .view(-1, 3),
            )
        )
    return truths


def fit_priors(describer: Describer, truths: Sequence[Truth], config: LoopConfig) -> None:
    priors = describer.priors
    truths = [truth for truth in truths if len(truth.names)]

    counts = torch.cat([t.names for t in truths]).bincount(minlength=len(priors.name_frequency)) + 1
    priors.name_frequency.copy_((counts / counts.sum()).log())
    relations = torch.cat([truth.relations[:, 1] for truth in truths])
    noted = relations.bincount(minlength=len(priors.relation_offset)) + 1
    priors.relation_bias.data.copy_((noted / sum(len(t.names) ** 2 for t in truths)).log())

    def loss_at(_: int) -> Tensor:
        batch = [truths[index] for index in torch.randint(len(truths), (_SCENES_A_BATCH,))]
        boxes, names, scene, attributes, pairs, related = _join(
            batch, len(describer.labels.relations)
        )
        sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
        boxes = (boxes + _JITTER * sides * torch.randn_like(boxes)).clamp(0, 1)
        vectors = F.embedding(names, priors.name_vectors(describer.name_texts))

        shown = (torch.rand(len(names), 1) > _MISNAMED).float()
        neighbours = ((scene == scene[:, None]) * shown.T).fill_diagonal_(0)
        company = neighbours @ vectors / (neighbours.sum(dim=1, keepdim=True) + 1)
        place = priors.place(box_features(boxes))
        naming = F.cross_entropy(place, names)
        naming += F.cross_entropy(place.detach() + priors.company(company), names)
        described, attribute = attributes.T
        by_name = priors.attribute(vectors[described])
        by_shape = by_name.detach() + priors.shape_evidence(
            boxes[described], vectors[described].detach()
        )
        describing = sum(
            F.cross_entropy(x, attribute, reduction="sum") for x in (by_name, by_shape)
        )
        logits = priors.relation_logits(boxes, F.dropout(vectors, 0.1), *pairs)
        relating = F.binary_cross_entropy_with_logits(logits, related, reduction="sum")
        return naming + (describing + relating) / len(names)

    train(priors, loss_at, config, title="priors")
    with torch.no_grad():
        vectors, total = priors.name_vectors(describer.name_texts), torch.zeros(len(noted))
        for boxes, names, _, rows in truths:
            logits = priors.relation_logits(boxes, vectors[names], rows[:, 0], rows[:, 2])
            total.index_add_(0, rows[:, 1], logits.gather(1, rows[:, 1:2])[:, 0])
        priors.relation_offset.copy_((-total / noted).relu())


def _join(batch: Sequence[Truth], num_relations: int) -> tuple[Tensor, ...]:
    """One graph of all, with every ordered pair within a scene and its relations, many-hot."""
    attributes, pairs, related, first = [], [], [], 0
    for truth in batch:
        size = len(truth.names)
        table = torch.zeros(size, size, num_relations)
        table[truth.relations[:, 0], truth.relations[:, 2], truth.relations[:, 1]] = 1
        is_pair = ~torch.eye(size, dtype=torch.bool)
        attributes.append(truth.attributes + torch.tensor([first, 0]))
        pairs.append(is_pair.nonzero() + first)
        related.append(table[is_pair])
        first += size
    scene = torch.repeat_interleave(torch.tensor([len(truth.names) for truth in batch]))
    boxes, names = torch.cat([t.boxes for t in batch]), torch.cat([t.names for t in batch])
    return boxes, names, scene, torch.cat(attributes), torch.cat(pairs).T, torch.cat(related)
