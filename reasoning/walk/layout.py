"""Filters that compare boxes with each other: the largest, the leftmost, between two others."""

from collections.abc import Callable

import torch
from torch import Tensor

from reasoning.walk.environment import Arenas
from reasoning.walk.plan import Filter
from reasoning.walk.segments import padded_rows

CLOSENESS = 3
_LANDMARKS = 4  # the likeliest nodes tried as each end of "between"
_CORRIDOR = 0.3  # how far off the line between two boxes a third may lie, as a share of its length


def extremeness(boxes: Tensor) -> Tensor:
    """[..., 6] keys that are highest for the box that each of LARGEST to LOWEST picks."""
    area = (boxes[..., 2:] - boxes[..., :2]).prod(dim=-1)
    x, y = (boxes[..., :2] + boxes[..., 2:]).unbind(-1)
    return torch.stack([area, -area, -x, x, -y, y], dim=-1)


def betweenness(boxes: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """[...] from 0 to 1. A box on either landmark, or around it, is not between them."""
    centre, start, end = ((box[..., :2] + box[..., 2:]) / 2 for box in (boxes, first, second))
    line, offset = end - start, centre - start
    length = line.square().sum(dim=-1).clamp(min=1e-6)
    along = (offset * line).sum(dim=-1) / length
    across = (offset[..., 0] * line[..., 1] - offset[..., 1] * line[..., 0]) / length
    overlaps = _holds(boxes, start) | _holds(boxes, end)
    overlaps |= _holds(first, centre) | _holds(second, centre)
    inside = (40 * along.minimum(1 - along) - 3).sigmoid()
    return inside * (-(across / _CORRIDOR).square().clamp(max=30)).exp() * ~overlaps


def closeness(arenas: Arenas, actions: Tensor) -> Tensor:
    """[actions, CLOSENESS] the gap between its two boxes, and how far each lies in the other."""
    here, there = arenas.boxes[arenas.source[actions]], arenas.boxes[arenas.target[actions]]
    sides = here[:, 2:].minimum(there[:, 2:]) - here[:, :2].maximum(there[:, :2])
    areas = torch.stack([(box[:, 2:] - box[:, :2]).prod(dim=1) for box in (here, there)], dim=1)
    inside = sides.relu().prod(dim=1, keepdim=True) / areas.clamp(min=1e-6)
    return torch.cat([5 * (-sides).relu().norm(dim=1, keepdim=True), inside], dim=1)


def layout_scores(arenas: Arenas, filters: Tensor, fitting: Callable[[], Tensor]) -> Tensor:
    """[nodes, slots] log-chance of passing each of the [graphs, slots] filters; 0 for other kinds.

    `fitting()` is [3, nodes, slots]: the chance of being the first landmark, of having the step's
    name, and of being the second landmark. Few queries need it.
    """
    scores = arenas.presence.new_zeros(arenas.num_nodes, filters.shape[1])
    graph, slot = (filters >= Filter.BETWEEN).nonzero().T
    if not len(graph):
        return scores
    node = padded_rows(arenas.hub)[0][graph]  # the padding is the hub, which is no entity
    is_entity = arenas.is_entity[node]
    first, named, second = fitting()[:, node, slot[:, None]] * arenas.presence[node] * is_entity
    boxes, mode = arenas.boxes[node], filters[graph, slot, None]
    passes = torch.where(
        mode == Filter.BETWEEN, _between(boxes, first, second), _unbeaten(boxes, named, mode)
    )
    return scores.index_put((node, slot[:, None]), passes * is_entity, accumulate=True)


def _unbeaten(boxes: Tensor, named: Tensor, mode: Tensor) -> Tensor:
    """[rows, nodes] log-chance that no node with the step's name is more extreme."""
    column = (mode - Filter.LARGEST).clamp(min=0)[..., None]
    keys = extremeness(boxes).take_along_dim(column, dim=-1)[..., 0]
    order = keys.argsort(dim=1, descending=True, stable=True)
    absent = torch.log1p(-0.999 * named.clamp(max=1)).gather(1, order)
    return torch.zeros_like(named).scatter(1, order, absent.cumsum(dim=1) - absent)


def _between(boxes: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """[rows, nodes] log-chance of lying between a node of each landmark."""
    one, other = (fit.topk(min(_LANDMARKS, fit.shape[1])) for fit in (first, second))
    starts, ends = (boxes.take_along_dim(best.indices[..., None], dim=1) for best in (one, other))
    lies = betweenness(boxes[:, None, None], starts[:, :, None, None], ends[:, None, :, None])
    return (
        (torch.einsum("ra,rb,rabn->rn", one.values, other.values, lies) + 1e-8).log().clamp(max=0)
    )


def _holds(boxes: Tensor, points: Tensor) -> Tensor:
    return ((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(dim=-1)
