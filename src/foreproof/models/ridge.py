"""Robust ridge regressions, many at once, with the penalty chosen by leave-one-out error.

`features` is by feature and row, after any leading axes.
"""

import numpy as np

from foreproof.core.arrays import Floats

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_PENALTIES = np.array([0.001, 0.004, 0.016, 0.06, 0.25, 1, 4])  # for each row
_HUBER_THRESHOLD = 1.2  # in mean absolute residuals
_MAX_SEARCH_COUNT = 3  # of regressions; a search costs about ten times as much as a solution


def solve_ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Return the coefficients of one regression."""
    root_weights = np.sqrt(weights)
    weighted_features = features * root_weights
    return _solve_penalised(
        _build_gram_matrices(weighted_features),
        weighted_features @ (targets * root_weights),
        np.array(penalty),
    )


def compute_huber_weights(residuals: Floats, weights: Floats) -> Floats:
    """Return `weights`, reduced for the rows with large residuals: one step of Huber's (1964) estimator."""
    magnitudes = np.abs(residuals) + 1e-6
    mean_magnitudes = (magnitudes * weights).sum(axis=-1, keepdims=True) / (
        weights.sum(axis=-1, keepdims=True) + 1e-9
    )
    return weights * np.minimum(1, _HUBER_THRESHOLD * mean_magnitudes / magnitudes)


def fit_ridge_regressions(
    features: Floats, targets: Floats, weights: Floats, leverage_factors: Floats
) -> tuple[Floats, Floats]:
    """Return the coefficients and the leave-one-out errors, which are zero where `weights` is.

    The first axis of each array is the regression, and `features` is overwritten. Neighbouring regressions
    must be similar, and share the origins of their rows: penalties and leverages are computed for a few, and
    interpolated. `leverage_factors` are above 1 where neighbouring rows are correlated, so that leaving one
    out understates the error.
    """
    regression_count, _, row_count = features.shape
    root_weights = np.sqrt(weights)
    inverse_root_weights = (root_weights > 0) / np.maximum(root_weights, 1e-6)
    features *= root_weights[:, None]
    targets, gram_matrices = targets * root_weights, _build_gram_matrices(features)
    initial_coefficients = _solve_penalised(
        gram_matrices, np.matvec(features, targets), np.array(0.03 * row_count + 5)
    )
    residuals = targets - np.vecmat(initial_coefficients, features)
    robust_weights = compute_huber_weights(residuals * inverse_root_weights, weights)
    huber_factors = robust_weights * np.square(inverse_root_weights)
    stride = -(-regression_count // _MAX_SEARCH_COUNT) | 1  # odd, to avoid aliasing with the time of day
    search_slice = slice((regression_count - 1) % stride // 2, None, stride)
    log_penalties, leverages = _search_penalties(
        *(array[search_slice] for array in (features, targets, root_weights, huber_factors, leverage_factors))
    )
    indices, knots = np.arange(regression_count), np.arange(len(leverages))
    basis = np.maximum(1 - np.abs(np.interp(indices, indices[search_slice], knots)[:, None] - knots), 0)
    penalties = np.exp(basis @ log_penalties)
    # One Newton step on the reweighted loss. Its Hessian is nearly a multiple of the first Gram matrix.
    gram_matrices *= (robust_weights.sum(axis=1) / weights.sum(axis=1))[:, None, None]
    gradients = np.matvec(features, huber_factors * residuals) - (
        penalties[:, None] * initial_coefficients
    ).astype(initial_coefficients.dtype)
    coefficients = initial_coefficients + _solve_penalised(gram_matrices, gradients, penalties)
    leverages = leverage_factors[:, None] * huber_factors * (basis @ leverages)
    errors = (targets - np.vecmat(coefficients, features)) * inverse_root_weights
    return coefficients, errors / (1 - np.minimum(leverages, 0.9))


def _search_penalties(
    features: Floats, targets: Floats, root_weights: Floats, huber_factors: Floats, leverage_factors: Floats
) -> tuple[Floats, Floats]:
    """Return each regression's log penalty, and each row's leverage before its Huber factor.

    Both are averages over the candidate penalties, each weighted by its leave-one-out error. `features` and
    `targets` have been multiplied by `root_weights`, the square roots of the weights.
    """
    row_count, dtype = features.shape[-1], features.dtype
    penalties = _PENALTIES * row_count + 1
    eigenvalues, eigenvectors = np.linalg.eigh(
        _build_gram_matrices(features * np.sqrt(huber_factors)[:, None])
    )
    rotated_features = eigenvectors.astype(dtype).mT @ features
    # By regression, penalty and component.
    inverse_eigenvalues = (1 / (np.maximum(eigenvalues, 0)[:, None] + penalties[:, None])).astype(dtype)
    residuals = (
        targets[:, None]
        - (np.matvec(rotated_features, huber_factors * targets)[:, None] * inverse_eigenvalues)
        @ rotated_features
    )
    leverages = inverse_eigenvalues @ np.square(rotated_features, out=rotated_features)
    inflated_leverages = leverages * (leverage_factors[:, None] * huber_factors).astype(dtype)[:, None]
    losses = np.matvec(np.abs(residuals) / (1 - np.minimum(inflated_leverages, 0.9)), root_weights) + 1e-9
    losses /= losses.min(axis=1, keepdims=True)
    losses = (losses + losses.mean(axis=0)) / 2  # shrink halfway to the mean over the regressions
    penalty_weights = np.exp(-(losses - losses.min(axis=1, keepdims=True)) * min(row_count, 300) / 2)
    penalty_weights /= penalty_weights.sum(axis=1, keepdims=True)
    return penalty_weights @ np.log(penalties), np.vecmat(penalty_weights, leverages)


def _build_gram_matrices(features: Floats) -> Floats:
    # The product of a matrix and its own transpose takes half the operations of another.
    return (features @ features.mT).astype(np.float64)


def _solve_penalised(gram_matrices: Floats, moments: Floats, penalties: Floats) -> Floats:
    penalised_matrices = gram_matrices.copy()
    diagonals = np.einsum("...ii->...i", penalised_matrices)
    diagonals += penalties[..., None]
    return np.linalg.solve(penalised_matrices, moments[..., None])[..., 0].astype(moments.dtype)
