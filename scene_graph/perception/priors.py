"""What true graphs teach without pixels: where things stand, how they look, how they relate."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

NAME_WIDTH = 64
BOX_FEATURES = 10
_PAIR_FEATURES = 2 * BOX_FEATURES + 16


class ScenePriors(nn.Module):
    name_frequency: Tensor  # [names] log-share of all objects
    # People note few of the relations that hold, and some far less than others. With this added
    # to its logit, a typical noted instance of any relation has confidence one half.
    relation_offset: Tensor
    relation_words: Tensor

    def __init__(
        self, text_width: int, names: int, attributes: int, relations: Sequence[str]
    ) -> None:
        super().__init__()
        self.register_buffer("name_frequency", torch.zeros(names))
        self.register_buffer("relation_offset", torch.zeros(len(relations)))
        # Starting from text lets a rare name borrow from similar ones.
        self.from_text = nn.Linear(text_width, NAME_WIDTH)
        self.own = nn.Parameter(torch.zeros(names, NAME_WIDTH))
        self.place = _mlp(BOX_FEATURES, 96, names)
        self.company = nn.Linear(NAME_WIDTH, names, bias=False)
        self.attribute = _mlp(NAME_WIDTH, 128, attributes)
        # What a box's size and shape add to that, given the name: a small dog, a long table.
        self.shape = _mlp(BOX_FEATURES + NAME_WIDTH, 64, attributes)
        for parameter in self.shape[-1].parameters():
            nn.init.zeros_(parameter)
        self.subject = nn.Linear(NAME_WIDTH, 192)
        self.object = nn.Linear(NAME_WIDTH, 192)
        self.pair = _mlp(_PAIR_FEATURES, 128, 192)
        # A relation is the mean of its words, so that "lying under" can learn from "under".
        words = sorted({word for relation in relations for word in relation.split()})
        has = torch.tensor([[word in relation.split() for word in words] for relation in relations])
        self.register_buffer("relation_words", has / has.sum(dim=1, keepdim=True), persistent=False)
        self.hidden = nn.Sequential(nn.ReLU(), nn.Linear(192, 128), nn.ReLU())
        self.word_weights = nn.Parameter(0.05 * torch.randn(len(words), 128))
        self.relation_weights = nn.Parameter(torch.zeros(len(relations), 128))
        self.relation_bias = nn.Parameter(torch.zeros(len(relations)))

    def name_vectors(self, name_texts: Tensor) -> Tensor:
        """[names, NAME_WIDTH]"""
        centred = name_texts - name_texts.mean(dim=0)
        return self.from_text(centred / centred.std().clamp(min=1e-3)) + self.own

    def shape_evidence(self, boxes: Tensor, vectors: Tensor) -> Tensor:
        """[boxes, attributes] logits to add to those of the name alone."""
        features = box_features(boxes)
        # Less what the name says of a middling box, so that only geometry is left.
        actual, middling = (torch.cat([f, vectors], dim=1) for f in (features, 0 * features))
        return self.shape(actual) - self.shape(middling)

    def relation_logits(
        self, boxes: Tensor, vectors: Tensor, subject: Tensor, target: Tensor
    ) -> Tensor:
        """[pairs, relations] independent logits, from boxes and name vectors of all objects."""
        hidden = self.hidden(
            self.subject(vectors).index_select(0, subject)
            + self.object(vectors).index_select(0, target)
            + self.pair(pair_features(boxes[subject], boxes[target]))
        )
        weights = self.relation_words @ self.word_weights + self.relation_weights / 4
        return nn.functional.linear(hidden, weights, self.relation_bias)


def box_features(boxes: Tensor) -> Tensor:
    """[n, BOX_FEATURES] from x0 y0 x1 y1 fractions."""
    sizes = _sizes(boxes)
    return torch.cat(
        [4 * boxes - 2, 2 * (boxes[:, :2] + boxes[:, 2:]) - 2, 3 * sizes - 1, sizes.log() + 2], 1
    )


def pair_features(first: Tensor, second: Tensor) -> Tensor:
    sizes = _sizes(first), _sizes(second)
    overlap = torch.minimum(first[:, 2:], second[:, 2:]) - torch.maximum(
        first[:, :2], second[:, :2]
    )
    shared = overlap.clamp(min=0).prod(dim=1, keepdim=True)
    offset = (first[:, :2] + first[:, 2:] - second[:, :2] - second[:, 2:]) / 2
    parts = [
        box_features(first),
        box_features(second),
        (8 * overlap).tanh(),
        ((first - second) * 8).tanh(),
    ]
    for size in sizes:
        parts += [2 * shared / size.prod(dim=1, keepdim=True), 2 * (offset / size).tanh()]
    parts += [(20 * offset).tanh(), (sizes[0] / sizes[1]).log()]
    return torch.cat(parts, dim=1)


def _sizes(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:] - boxes[:, :2]).clamp(min=5e-3)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
