"""Weighing the walk, the VLM and the text read: how far each is trusted depends on the question."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch_geometric.utils import to_dense_batch

from reasoning.walk.paths import IMPOSSIBLE
from vqa.agent.calibration import Calibrator
from vqa.agent.case import Premise
from vqa.agent.features import CONTEXT, FEATURES, Features

_WIDTH, _QUESTION_WIDTH = 96, 24
_PLAIN_QUESTION = 6  # words


class Batch(NamedTuple):
    options: Tensor  # [options, FEATURES]
    context: Tensor  # [questions, CONTEXT]
    question_vectors: Tensor
    owner: Tensor  # [options] the question of each

    @classmethod
    def of(cls, items: Sequence[Features], embed: Callable[[list[str]], Tensor]) -> "Batch":
        options, context, questions = zip(*items, strict=True)
        return cls(
            torch.from_numpy(np.concatenate(options)).float(),
            torch.from_numpy(np.stack(context)).float(),
            embed(list(questions)).cpu(),
            torch.repeat_interleave(torch.tensor(list(map(len, options)))),
        )


class Reranker(nn.Module):
    """An option's logit is each side's log-chance times a learned trust, plus a learned bias."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.question = nn.Sequential(nn.Dropout(0.4), nn.Linear(text_width, _QUESTION_WIDTH))
        self.context = nn.Linear(CONTEXT + _QUESTION_WIDTH, _WIDTH)
        self.option = nn.Linear(FEATURES, _WIDTH)
        self.weigh = _head(3)
        self.direct = nn.Linear(FEATURES, 1, bias=False)
        self.none = nn.Sequential(nn.Linear(CONTEXT + _QUESTION_WIDTH, _WIDTH), _head(1))
        # Extra trust in a VLM on questions that it was trained on, and on those among them that
        # are about text. Only fitting ever uses it.
        self.memorised = nn.Parameter(torch.zeros(2))
        self.presence = nn.Linear(2, 1)  # the logit that a premise holds
        self.calibrator = Calibrator()
        # Unfitted, it trusts both sides alike, and denies only what neither sees.
        nn.init.zeros_(self.direct.weight)
        self.presence.load_state_dict(
            {"weight": torch.tensor([[0.5, 1]]), "bias": torch.tensor([5])}
        )

    def forward(self, batch: Batch, is_memorised: Tensor | None = None) -> Tensor:
        """[questions, most options + 1] log-chances. The last is that no option is right."""
        question = self.question(4 * batch.question_vectors)
        context = torch.cat([batch.context, question], dim=1)
        hidden = self.option(batch.options) + self.context(context)[batch.owner]
        bias, trust = self.weigh(hidden).split([1, 2], dim=1)
        sides = 3 * batch.options[:, :2]
        logits = (bias + self.direct(batch.options))[:, 0] + (F.softplus(trust) * sides).sum(dim=1)
        if is_memorised is not None:
            extra = is_memorised * (
                self.memorised[0] + 5 * self.memorised[1] * batch.context[:, -1]
            )
            logits = logits + extra[batch.owner] * batch.options[:, 3]
        dense, _ = to_dense_batch(logits, batch.owner, IMPOSSIBLE, batch_size=len(context))
        return torch.cat([dense, self.none(context) - 4], dim=1).log_softmax(dim=1)

    @torch.no_grad()
    def absence(self, premise: Premise, words: int) -> float:
        """The chance that the thing is not there."""
        logit = self.presence(torch.tensor(premise_features(premise))) + premise_prior(words)
        return float((-logit).sigmoid())


def premise_features(premise: Premise) -> list[float]:
    affirmed = 0.5 if premise.affirmed is None else premise.affirmed
    return [float(np.log(premise.detected + 1e-4)), float(np.log(affirmed / (1 - affirmed)))]


def premise_prior(words: int) -> float:
    """Log-odds that a premise holds: whoever asks in detail has probably looked at the photo."""
    return 2 * math.log(max(words / _PLAIN_QUESTION, 1))


def _head(outputs: int) -> nn.Module:
    last = nn.Linear(_WIDTH, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(_WIDTH, _WIDTH), nn.GELU(), last)
