"""Which of a graph's labels a query is likely to be after, before any walk.

What is held is seldom a wall. On a true graph the edges settle that, so this has no say there. On a
soft graph, where every box has many names, it tips the last step by a learned amount.
"""

import torch
from torch import Tensor, nn

from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.query import Queries, Reading, label_encoder

_HOPELESS = 1e-3


class Expectation(nn.Module):
    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.word = nn.Linear(text_width, width)
        self.attend = nn.Linear(width, 4)
        self.query = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(5 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.label = label_encoder(text_width, width)

    def forward(self, queries: Queries, reading: Reading) -> Tensor:
        """[graphs, labels] logits. Learning them leaves the reader as it is."""
        focus = self.attend(reading.words.detach()).masked_fill(
            ~queries.is_token[..., None], IMPOSSIBLE
        )
        pooled = focus.softmax(dim=1).transpose(1, 2) @ self.word(queries.tokens)
        query = self.query(torch.cat([reading.summary.detach(), pooled.flatten(1)], dim=1))
        logits = query @ self.label(queries.label_vectors).T / query.shape[1] ** 0.5
        return (
            logits.float()
            .gather(1, queries.label_rows)
            .masked_fill(queries.label_rows == 0, IMPOSSIBLE)
        )


def expectation_loss(logits: Tensor, rewards: Tensor) -> Tensor:
    """[graphs], given [graphs, labels] rewards; constant where no label is the answer."""
    return -((logits.softmax(dim=1) * rewards).sum(dim=1) + _HOPELESS).log()
