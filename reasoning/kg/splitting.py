"""Holding triples out, so that every entity and relation stays in training."""

import numpy as np

HELD_SHARE, MOST_HELD = 0.05, 20_000  # for validation, and again for the test


def distinct_rows(triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct triple, in order, and how often each occurs."""
    entities, relations = triples[:, ::2].max(initial=0) + 1, triples[:, 1].max(initial=0) + 1
    codes = (triples[:, 0] * relations + triples[:, 1]) * entities + triples[:, 2]
    _, rows, counts = np.unique(codes, return_index=True, return_counts=True)
    order = rows.argsort()
    return rows[order], counts[order]


def hold_out(triples: np.ndarray, parts: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rest, and `parts` equal parts, which may be empty. A repeated triple stays."""
    rows, counts = distinct_rows(triples)
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled, is_free = triples[rows[order]], counts[order] == 1
    is_free[np.unique(shuffled[:, ::2], return_index=True)[1] // 2] = False
    is_free[np.unique(shuffled[:, 1], return_index=True)[1]] = False
    size = min(int(HELD_SHARE * len(rows)), MOST_HELD, int(is_free.sum()) // parts)
    held = rows[order[is_free]][: parts * size]
    return np.delete(triples, held, axis=0), np.split(triples[held], parts)
