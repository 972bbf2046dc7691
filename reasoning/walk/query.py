"""What the walker is told about a query, and how each step reads it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from reasoning.walk.config import HEADS


class Queries(NamedTuple):
    """A batch of queries, each beside the labels of its arena."""

    tokens: Tensor  # [graphs, tokens, token width]
    is_token: Tensor  # [graphs, tokens] False on padding
    label_vectors: Tensor  # [distinct labels, label width] frozen, so unseen labels work
    label_rows: Tensor  # [graphs, labels] rows of label_vectors
    matches: Tensor  # [graphs, tokens, match features, labels] how a token refers to a label


class Reading(NamedTuple):
    words: Tensor  # [graphs, tokens, width]
    steps: Tensor  # [graphs, walks * steps, width] what each step is to look for
    summary: Tensor  # [graphs, width]


def label_encoder(text_width: int, width: int) -> nn.Module:
    """From a label's frozen text embedding to the reader's width."""
    return nn.Sequential(
        nn.LayerNorm(text_width), nn.Linear(text_width, width), nn.GELU(), nn.Linear(width, width)
    )


class QueryReader(nn.Module):
    """A transformer over the tokens and one learned slot for each step of each walk."""

    def __init__(self, token_width: int, width: int, layers: int, steps: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.Linear(token_width, width), nn.LayerNorm(width), nn.Dropout(0.1)
        )
        self.slots = nn.Parameter(torch.randn(1 + steps, width))
        # Word order is what tells subject from object, so it gets a path of its own.
        self.neighbours = nn.Conv1d(width, width, kernel_size=5, padding=2, groups=width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, HEADS, 2 * width, 0.0, batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, queries: Queries) -> Reading:
        words = self.project(queries.tokens) * queries.is_token[..., None]
        words = words + self.neighbours(words.transpose(1, 2)).transpose(1, 2)
        slots = len(self.slots)
        states = torch.cat([self.slots.expand(len(words), -1, -1), words], dim=1)
        padding = nn.functional.pad(~queries.is_token, (slots, 0))
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernel is far slower on short sequences
            for layer in self.layers:
                states = layer(states, src_key_padding_mask=padding)
        states = self.norm(states).float()
        return Reading(words=states[:, slots:], steps=states[:, 1:slots], summary=states[:, 0])
