"""Sparse matrices of ones, and SciPy's matrices as torch's."""

import warnings

import numpy as np
import torch
from scipy.sparse import csr_array


def ones_at(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((np.ones(len(rows), np.float32), places), shape).sign()


def row_means(matrix: csr_array) -> csr_array:
    """Each row scaled to sum to 1."""
    return (matrix / matrix.sum(axis=1).clip(1e-9)[:, None]).tocsr()


def to_torch(matrix: csr_array, device: torch.device) -> torch.Tensor:
    matrix.sort_indices()
    with warnings.catch_warnings(action="ignore"):  # that this layout is in beta
        return torch.sparse_csr_tensor(
            torch.tensor(matrix.indptr).long(), torch.tensor(matrix.indices).long(),
            torch.tensor(matrix.data).float(), matrix.shape, device=device, check_invariants=False,
        )  # fmt: skip


def product(matrix: csr_array, table: torch.Tensor, dropout: float = 0) -> torch.Tensor:
    """`matrix @ table`, with a gradient for the table, and some of the matrix's cells dropped."""
    starts, columns, weights = (
        torch.from_numpy(part).to(table.device)
        for part in (matrix.indptr, matrix.indices, matrix.data)
    )
    return torch.nn.functional.embedding_bag(
        columns, table, starts, mode="sum", include_last_offset=True,
        per_sample_weights=torch.nn.functional.dropout(weights.float(), dropout),
    )  # fmt: skip
