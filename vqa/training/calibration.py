"""Making confidence on photos mean what it says, from answers on held-out ones."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from reasoning.walk.policy import Policy
from vqa.agent.agent import Agent
from vqa.agent.ranking import judge
from vqa.training.lessons import Lesson

_UNCHANGED = (1.0, 0.0)
_RESTRAINT = 2.0  # pulls toward no change, which matters where there are few questions


def calibrate(agent: Agent, lessons: Sequence[Lesson]) -> None:
    """Labels, yes or no, and numbers apart. Questions that have no answer are left out."""
    assert isinstance(agent.policy, Policy)
    table = agent.policy.doubt.calibration
    table[:] = torch.tensor(_UNCHANGED)
    lessons = [lesson for lesson in lessons if lesson.truth.answer]
    results = zip(judge(agent, (lesson[:2] for lesson in lessons)), lessons, strict=True)
    rows = [
        (best.kind.family, best.chance, best.text == lesson.truth.answer)
        for judged, lesson in results
        for best in judged.answers
    ]
    groups, chances, is_right = torch.tensor(rows, dtype=torch.float32).view(-1, 3).T
    for group in range(len(table)):
        table[group] = platt_scaling(chances[groups == group], is_right[groups == group])


def platt_scaling(chances: Tensor, is_right: Tensor) -> Tensor:
    """The slope and offset that make the chances' logits fit best. The slope stays above 0."""
    logits, raw = chances.logit(1e-4), torch.zeros(2, requires_grad=True)
    optimiser = torch.optim.LBFGS([raw], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scaled = raw[0].exp() * logits + raw[1]
        total = F.binary_cross_entropy_with_logits(scaled, is_right, reduction="sum")
        (total := total + _RESTRAINT * raw.square().sum()).backward()
        return total

    optimiser.step(loss)
    return torch.stack([raw[0].exp(), raw[1]]).detach()
