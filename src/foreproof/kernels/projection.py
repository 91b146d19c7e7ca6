"""Small linear least squares problems, where the overhead of a LAPACK call exceeds the arithmetic."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel


@kernel
def project_onto_basis(target: Floats, weights: Floats, basis: Floats) -> Floats:
    """Return the fitted values of `target` on the rows of `basis`, by modified Gram-Schmidt.

    A row that depends linearly on the earlier ones is skipped. A value with a zero weight is only predicted.
    """
    row_count, length = basis.shape
    orthogonal_basis, inverse_norms, fitted_values = (
        np.empty((row_count, length)),
        np.empty(row_count),
        np.empty(length),
    )
    for t in range(length):
        fitted_values[t] = 0.0
    for row in range(row_count):
        initial_norm = norm = covariance = 0.0
        for t in range(length):
            orthogonal_basis[row, t] = basis[row, t]
            initial_norm += weights[t] * basis[row, t] * basis[row, t]
        for earlier_row in range(row):
            inner_product = 0.0
            for t in range(length):
                inner_product += weights[t] * orthogonal_basis[row, t] * orthogonal_basis[earlier_row, t]
            for t in range(length):
                orthogonal_basis[row, t] -= (
                    inner_product * inverse_norms[earlier_row] * orthogonal_basis[earlier_row, t]
                )
        for t in range(length):
            norm += weights[t] * orthogonal_basis[row, t] * orthogonal_basis[row, t]
            covariance += weights[t] * orthogonal_basis[row, t] * (target[t] - fitted_values[t])
        inverse_norms[row] = 1 / norm if norm > 1e-12 * initial_norm else 0.0
        for t in range(length):
            fitted_values[t] += covariance * inverse_norms[row] * orthogonal_basis[row, t]
    return fitted_values


@kernel
def solve_normal_equations(gram: Floats, targets: Floats, penalty: float, min_pivots: Floats) -> Floats:
    """Solve for each column of `targets` by Cholesky's method, with the diagonal multiplied by 1 + `penalty`.

    A variable whose pivot is at most its `min_pivots` depends on the earlier ones, and its coefficient is 0.
    """
    variable_count, solution = len(gram), targets.copy()
    cholesky_factor = np.empty((variable_count, variable_count))  # has reciprocals on its diagonal
    for i in range(variable_count):
        pivot = gram[i, i] * (1 + penalty)
        for j in range(i):
            total = gram[i, j]
            for k in range(j):
                total -= cholesky_factor[i, k] * cholesky_factor[j, k]
            cholesky_factor[i, j] = total * cholesky_factor[j, j]
            pivot -= cholesky_factor[i, j] * cholesky_factor[i, j]
            for column in range(solution.shape[1]):
                solution[i, column] -= cholesky_factor[i, j] * solution[j, column]
        cholesky_factor[i, i] = 0.0 if pivot <= min_pivots[i] else 1 / np.sqrt(pivot)
        for column in range(solution.shape[1]):
            solution[i, column] *= cholesky_factor[i, i]
    for i in range(variable_count - 1, -1, -1):
        for j in range(i + 1, variable_count):
            for column in range(solution.shape[1]):
                solution[i, column] -= cholesky_factor[j, i] * solution[j, column]
        for column in range(solution.shape[1]):
            solution[i, column] *= cholesky_factor[i, i]
    return solution
