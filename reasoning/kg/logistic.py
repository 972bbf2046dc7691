"""Logistic regressions that are stored as one array."""

import numpy as np


def fit_logistic(features: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Weights for [n, features], then the intercept. Empty if there are too few of a class."""
    from sklearn.linear_model import LogisticRegression

    if not 0 < truth.sum() < len(truth):
        return np.zeros(0)
    fitted = LogisticRegression(solver="newton-cholesky").fit(features.astype(float), truth)
    return np.append(fitted.coef_[0], fitted.intercept_)


def fit_logistic_by_group(
    features: np.ndarray, truth: np.ndarray, group: np.ndarray, groups: int
) -> np.ndarray:
    """The same for each group, as rows. One with few examples stays near the common weights."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    if not 0 < truth.sum() < len(truth):
        return np.zeros(0)
    mean, spread = features.mean(axis=0), features.std(axis=0).clip(1e-3)
    standard = np.column_stack([(features - mean) / spread, np.ones(len(truth))])
    rows, width = standard.shape
    freedom = np.append(np.full(width - 1, 0.5), 1)  # a threshold may stray further than a slope
    places = np.arange(rows).repeat(width), (group[:, None] * width + np.arange(width)).ravel()
    own = sparse.csr_array(((standard * freedom).ravel(), places), (rows, groups * width))
    regression = LogisticRegression(solver="newton-cg", fit_intercept=False)
    fitted = regression.fit(sparse.hstack([2 * standard, own], "csr"), truth).coef_.reshape(
        -1, width
    )
    weights = 2 * fitted[0] + freedom * fitted[1:]
    slopes = weights[:, :-1] / spread
    return np.column_stack([slopes, weights[:, -1] - slopes @ mean])


def logits(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The weights are one set, or a set for each row."""
    return (features * weights[..., :-1]).sum(axis=1) + weights[..., -1]


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))
