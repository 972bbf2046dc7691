"""Cross-entropy over all entities, with its gradient written by hand."""

from typing import Any

import torch
from torch import Tensor


class CrossEntropy(torch.autograd.Function):
    """The sum over answers of -log softmax(query . targets)[answer]. `owner` is each one's query.

    The [queries, targets] table lives in `workspace`, whose dtype sets the precision. Autograd
    would make five such tables in float32 at every step.
    """

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, targets: Tensor, owner: Tensor, answer: Tensor, workspace: Tensor
    ) -> Tensor:
        table, dtype = workspace[: len(queries)], workspace.dtype
        rounded, counts = targets.to(dtype), owner.bincount()[:, None]
        torch.mm(queries.to(dtype), rounded.T, out=table)
        torch.softmax(table, dim=1, out=table)
        loss = -table[owner, answer].float().clamp(min=1e-30).log().sum()
        table.index_put_((owner, answer), (-1 / counts[owner, 0]).to(dtype), accumulate=True)
        ctx.save_for_backward(
            (table @ rounded).float() * counts, table.T @ (queries * counts).to(dtype)
        )
        return loss

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        of_queries, of_targets = ctx.saved_tensors
        return of_queries * outer[0], of_targets.float().mul_(outer[0]), None, None, None
