"""What true graphs teach without pixels: where things stand, how they look, how they relate."""

import torch
from torch import Tensor, nn

NAME_WIDTH = 64
BOX_FEATURES = 10
_PAIR_FEATURES = 2 * BOX_FEATURES + 16


class ScenePriors(nn.Module):
    def __init__(self, text_width: int, names: int, attributes: int, relations: int) -> None:
        super().__init__()
        # Starting from text lets a rare name borrow from similar ones.
        self.from_text = nn.Linear(text_width, NAME_WIDTH)
        self.own = nn.Parameter(torch.zeros(names, NAME_WIDTH))
        self.place = _mlp(BOX_FEATURES, 96, names)
        self.company = nn.Linear(NAME_WIDTH, names, bias=False)
        self.attribute = _mlp(NAME_WIDTH, 128, attributes)
        self.subject = nn.Linear(NAME_WIDTH, 192)
        self.object = nn.Linear(NAME_WIDTH, 192)
        self.pair = _mlp(_PAIR_FEATURES, 128, 192)
        self.relation = nn.Sequential(nn.ReLU(), _mlp(192, 192, relations))
        nn.init.constant_(self.relation.get_parameter("1.2.bias"), -9)  # relations are rare

    def name_vectors(self, name_texts: Tensor) -> Tensor:
        """[names, NAME_WIDTH]"""
        centred = name_texts - name_texts.mean(dim=0)
        return self.from_text(centred / centred.std().clamp(min=1e-3)) + self.own

    def relation_logits(
        self, boxes: Tensor, vectors: Tensor, subject: Tensor, target: Tensor
    ) -> Tensor:
        """[pairs, relations] independent logits, from boxes and name vectors of all objects."""
        return self.relation(
            self.subject(vectors).index_select(0, subject)
            + self.object(vectors).index_select(0, target)
            + self.pair(pair_features(boxes[subject], boxes[target]))
        )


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
