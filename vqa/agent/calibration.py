"""The one calibrator: it makes confidence on photos mean what it says, by Platt scaling."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqa.agent.walker import Candidate

_FAMILIES = 3  # labels, yes or no, and numbers
_RESTRAINT = 2.0  # pulls toward no change, which matters where there are few questions


class Calibrator(nn.Module):
    table: Tensor  # [families, 2] slope and offset on a confidence's logit

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("table", torch.tensor([[1.0, 0.0]] * _FAMILIES))

    def fit(self, results: Iterable[tuple[int, float, float]]) -> None:
        """From the family, the chance and the credit of best answers on held-out photos."""
        families, chances, is_right = torch.tensor(list(results), dtype=torch.float32).view(-1, 3).T
        for family in range(_FAMILIES):
            is_own = families == family
            self.table[family] = platt_scaling(chances[is_own], is_right[is_own])

    def forward(self, answers: list[Candidate]) -> list[Candidate]:
        """The best answer's chance is mapped. The others keep their shares of what is left."""
        if not answers:
            return []
        best, *others = answers
        slope, offset = self.table[best.kind.family].tolist()
        before = min(max(best.chance, 1e-9), 1 - 1e-6)
        after = 1 / (1 + math.exp(-offset) * (1 / before - 1) ** slope)
        after = min(
            after, 2 * before
        )  # a guess about something absent stays one, even at even odds
        left = (1 - after) / (1 - before)
        return [
            best._replace(chance=after),
            *(a._replace(chance=min(a.chance * left, after)) for a in others),
        ]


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
