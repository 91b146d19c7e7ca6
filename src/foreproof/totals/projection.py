"""Linear reconciliation in its constrained form (Wickramasuriya, Athanasopoulos and Hyndman, 2019).

With the summing matrix A and C = [I, -A], the reconciled forecast is y - W C' (C W C')^-1 C y. The covariance
W is diagonal plus low rank, so C W C' is sparse plus low rank, and the Woodbury identity solves it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.sample_paths import add_adjustments, solve_factorized_system
from foreproof.totals.hierarchy import Hierarchy

_MAX_ACTIVE_SET_ITERATIONS = 8


class Projection:
    """A step's W is `diag(variances[step]) + factors[step] @ factors[step].T`, with a row for each series.

    The steps form one block-diagonal system, since scipy's time per call exceeds that of a small solve.
    """

    def __init__(self, hierarchy: Hierarchy, variances: Floats, factors: Floats | None = None) -> None:
        sums, bottom = hierarchy.sum_indices, hierarchy.bottom_indices
        self._hierarchy, self._bottom_variances = hierarchy, variances[:, bottom]
        system = hierarchy.constraint_system.build_matrix(variances[:, sums], self._bottom_variances)
        self._solver = splu(system, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        self._factors = factors

    def adjust_samples(self, discrepancies: Floats, bounds: Floats, samples: Floats, rows: Ints) -> None:
        """Add the adjustments under one step's diagonal W to the bottom series, which are `samples[rows]`.

        `discrepancies` is by sum and path, and is overwritten. SuperLU would solve it path by path.
        """
        solver, memberships = self._solver, self._hierarchy.transposed_matrix
        lower, order = solver.L, np.argsort(solver.perm_c)  # the pivots are diagonal, so U is D L'
        solve_factorized_system(
            *get_index_arrays(lower), lower.data, solver.U.diagonal(), order, discrepancies
        )
        gains = memberships.data * self._bottom_variances[0].repeat(np.diff(memberships.indptr))  # W A'
        add_adjustments(*get_index_arrays(memberships), gains, discrepancies, bounds, samples, rows)

    def compute_adjustments(self, discrepancies: Floats) -> Floats:
        """Return the bottom series' changes, by step. `discrepancies` has each sum less its members."""
        hierarchy, multipliers = self._hierarchy, self._solve_system(discrepancies[..., None])
        factor_adjustments: Floats | float = 0.0
        if self._factors is not None:
            bottom_factors = self._factors[:, hierarchy.bottom_indices]
            factors = self._factors[:, hierarchy.sum_indices] - hierarchy.sum_members_by_step(bottom_factors)
            solved_factors = self._solve_system(factors)
            weights = np.linalg.solve(
                np.eye(factors.shape[2]) + factors.mT @ solved_factors, factors.mT @ multipliers
            )
            multipliers -= solved_factors @ weights
            factor_adjustments = (bottom_factors @ weights)[..., 0]
        member_multipliers = (hierarchy.transposed_matrix @ multipliers[..., 0].T).T
        return self._bottom_variances * member_multipliers - factor_adjustments

    def _solve_system(self, columns: Floats) -> Floats:
        """`columns` is by step, sum and column."""
        step_count, sum_count, column_count = columns.shape
        return self._solver.solve(columns.reshape(step_count * sum_count, column_count)).reshape(
            columns.shape
        )


def reconcile_within_bounds(
    hierarchy: Hierarchy, mean: Floats, bounds: Floats, variances: Floats, factors: Floats | None = None
) -> Floats:
    """Return the bottom series' means, by step. One that crosses a bound is fixed, and its step re-solved."""
    bottom, (lower, upper) = hierarchy.bottom_indices, bounds[hierarchy.bottom_indices].T
    initial_means, is_free = mean[:, bottom], np.ones(mean.shape, dtype=bool)
    clipped_means, steps = np.empty_like(initial_means), np.arange(len(mean))
    for _ in range(_MAX_ACTIVE_SET_ITERATIONS):
        free_factors = None if factors is None else factors[steps] * is_free[steps, :, None]
        projection = Projection(hierarchy, variances[steps] * is_free[steps], free_factors)
        member_sums = hierarchy.sum_members_by_step(initial_means[steps])
        discrepancies = mean[steps[:, None], hierarchy.sum_indices] - member_sums
        solution = initial_means[steps] + projection.compute_adjustments(discrepancies)
        clipped_means[steps] = np.clip(solution, lower, upper)
        rows, columns = np.nonzero(clipped_means[steps] != solution)
        if not len(rows):
            break
        initial_means[steps[rows], columns] = clipped_means[steps[rows], columns]
        is_free[steps[rows], bottom[columns]] = False
        steps = np.unique(steps[rows])
    return clipped_means


def get_index_arrays(matrix: sparse.csr_array | sparse.csc_array) -> tuple[Ints, Ints]:
    """scipy chooses the index type by size, and each type would compile the kernels again."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
