"""Bound-constrained least squares, by Levenberg-Marquardt with Nielsen's (1999) damping.

The caller runs the loop, since a kernel that takes a function cannot be cached. Inside a kernel:

    optimiser = create_optimiser(initial_point, lower, upper, len(y), 1e-8)
    while advance_optimiser(optimiser):
        for j in range(len(initial_point) + 1):
            ...  # with the parameters optimiser.points[:, j], fill optimiser.errors[:, j]
    return optimiser.optimum, get_sum_of_squares(optimiser)

Column 0 is a trial point, and column j + 1 perturbs its parameter j. Both matrices are padded to a multiple
of `LANES` columns, for the vectors of `lanes.py`. A trial point with non-finite errors is rejected.
Parameters should be of order 1, so standardise the data first.
"""

from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel
from foreproof.kernels.lanes import (
    LANES,
    allocate_aligned,
    broadcast_scalar,
    exp,
    load_lanes,
    log,
    reduce_max,
    store_lanes,
)

FINITE_DIFFERENCE_STEP = 1e-7
MAX_ITERATION_COUNT = 200
COST, DAMPING, DAMPING_GROWTH, PREDICTED_REDUCTION, ITERATION_COUNT, TOLERANCE = range(6)


class OptimiserState(NamedTuple):
    points: Floats
    errors: Floats
    optimum: Floats
    lower: Floats
    upper: Floats
    gram_matrix: Floats  # of [errors, Jacobian] at `optimum`, in the lower triangle
    cholesky_factor: Floats
    step: Floats
    scalars: Floats  # indexed by COST, DAMPING and so on


@kernel
def create_optimiser(
    initial_point: Floats, lower: Floats, upper: Floats, error_count: int, tolerance: float
) -> OptimiserState:
    """Return the initial state for minimising the sum of squares of `error_count` errors.

    The optimiser stops when a step's predicted reduction is below `tolerance` times that sum.
    """
    parameter_count = len(initial_point)
    column_count = (parameter_count // LANES + 1) * LANES
    optimum, scalars = np.empty(parameter_count), np.empty(6)
    for i in range(parameter_count):
        optimum[i] = min(max(initial_point[i], lower[i]), upper[i])
    scalars[COST], scalars[DAMPING], scalars[DAMPING_GROWTH] = np.inf, 0.01, 2.0
    scalars[PREDICTED_REDUCTION], scalars[ITERATION_COUNT], scalars[TOLERANCE] = np.inf, 0.0, tolerance
    points = allocate_aligned(parameter_count, column_count)
    errors = allocate_aligned(error_count, column_count)
    for t in range(error_count):
        for j in range(parameter_count + 1, column_count):
            errors[t, j] = 0.0
    gram_matrix = np.empty((column_count, column_count))
    cholesky_factor = np.empty((parameter_count, parameter_count))
    return OptimiserState(
        points,
        errors,
        optimum,
        lower,
        upper,
        gram_matrix,
        cholesky_factor,
        np.empty(parameter_count),
        scalars,
    )


@kernel
def get_sum_of_squares(optimiser: OptimiserState) -> float:
    """Return the cost at `optimiser.optimum`. It is infinite if the initial errors were not finite."""
    return optimiser.scalars[COST]


@kernel
def advance_optimiser(optimiser: OptimiserState) -> bool:
    """Accept or reject the trial point, and write the next `points`. Return False on termination."""
    points, errors, optimum, lower, upper, gram_matrix, cholesky_factor, step, scalars = optimiser
    if scalars[ITERATION_COUNT] == 0:
        for i in range(len(optimum)):
            step[i] = 0.0
    else:
        cost = 0.0
        for t in range(len(errors)):
            cost += errors[t, 0] * errors[t, 0]
        reduction = scalars[COST] - cost
        if reduction > 0:
            if scalars[ITERATION_COUNT] > 1:
                centred_gain_ratio = 2 * reduction / scalars[PREDICTED_REDUCTION] - 1
                scalars[DAMPING] *= max(0.2, 1 - centred_gain_ratio * centred_gain_ratio * centred_gain_ratio)
            scalars[COST], scalars[DAMPING_GROWTH] = cost, 2.0
            for i in range(len(optimum)):
                optimum[i] = points[i, 0]
            _compute_gram_matrix(points, errors, gram_matrix)
        else:
            scalars[DAMPING] = max(scalars[DAMPING] * scalars[DAMPING_GROWTH], 1e-3)
            scalars[DAMPING_GROWTH] *= 2
        if not 0 < scalars[COST] < np.inf or scalars[ITERATION_COUNT] >= MAX_ITERATION_COUNT:
            return False
        scalars[PREDICTED_REDUCTION] = _compute_damped_step(
            gram_matrix, scalars[DAMPING], optimum, lower, upper, cholesky_factor, step
        )
        if not scalars[PREDICTED_REDUCTION] > scalars[TOLERANCE] * scalars[COST]:
            return False
    scalars[ITERATION_COUNT] += 1
    for i in range(len(optimum)):
        value = min(max(optimum[i] + step[i], lower[i]), upper[i])
        for column in range(0, points.shape[1], LANES):
            store_lanes(points, i, value, column)
        perturbation = FINITE_DIFFERENCE_STEP * max(1.0, abs(value))
        points[i, i + 1] += perturbation if value + perturbation <= upper[i] else -perturbation
    return True


@kernel
def _compute_gram_matrix(points: Floats, errors: Floats, gram_matrix: Floats) -> None:
    """Replace the perturbed errors by finite differences, and fill the lower triangle of `gram_matrix`."""
    parameter_count = len(points)
    for t in range(len(errors)):
        error = errors[t, 0]
        for column in range(0, parameter_count + 1, LANES):
            store_lanes(errors, t, load_lanes(errors, t, column) - error, column)
        errors[t, 0] = error
    for i in range(0, parameter_count + 1, 4):
        for column in range(0, i + 1, LANES):
            sum_0 = sum_1 = sum_2 = sum_3 = broadcast_scalar(0.0)  # independent, to hide addition latency
            for t in range(len(errors)):
                row = load_lanes(errors, t, column)
                sum_0 += row * errors[t, i]
                sum_1 += row * errors[t, i + 1]
                sum_2 += row * errors[t, i + 2]
                sum_3 += row * errors[t, i + 3]
            store_lanes(gram_matrix, i, sum_0, column)
            store_lanes(gram_matrix, i + 1, sum_1, column)
            store_lanes(gram_matrix, i + 2, sum_2, column)
            store_lanes(gram_matrix, i + 3, sum_3, column)
    for i in range(1, parameter_count + 1):
        inverse_perturbation = 1 / (points[i - 1, i] - points[i - 1, 0])
        for j in range(i + 1):
            gram_matrix[i, j] *= inverse_perturbation
        for j in range(i, parameter_count + 1):
            gram_matrix[j, i] *= inverse_perturbation


@kernel
def _compute_damped_step(
    gram_matrix: Floats,
    damping: float,
    point: Floats,
    lower: Floats,
    upper: Floats,
    cholesky_factor: Floats,
    step: Floats,
) -> float:
    """Write the damped Gauss-Newton step to `step`, and return its predicted reduction in cost.

    A parameter is held fixed if one of its bounds is active, or if its Jacobian column depends linearly on
    the earlier ones. `cholesky_factor` has reciprocals on its diagonal, where zero marks such a parameter.
    """
    parameter_count = len(point)
    for i in range(parameter_count):
        gradient, curvature = gram_matrix[i + 1, 0], gram_matrix[i + 1, i + 1]
        pivot, right_hand_side = curvature * (1 + damping), -gradient
        for j in range(i):
            total = gram_matrix[i + 1, j + 1]
            for k in range(j):
                total -= cholesky_factor[i, k] * cholesky_factor[j, k]
            cholesky_factor[i, j] = total * cholesky_factor[j, j] if cholesky_factor[j, j] > 0 else 0.0
            pivot -= cholesky_factor[i, j] * cholesky_factor[i, j]
            right_hand_side -= cholesky_factor[i, j] * step[j]
        is_bound_active = (point[i] <= lower[i] and gradient > 0) or (point[i] >= upper[i] and gradient < 0)
        if is_bound_active or not pivot > 1e-13 * curvature:
            for j in range(i + 1):
                cholesky_factor[i, j] = 0.0
            step[i] = 0.0
        else:
            cholesky_factor[i, i] = 1 / np.sqrt(pivot)
            step[i] = right_hand_side * cholesky_factor[i, i]
    predicted_reduction = 0.0
    for i in range(parameter_count - 1, -1, -1):
        for j in range(i + 1, parameter_count):
            step[i] -= cholesky_factor[j, i] * step[j]
        step[i] *= cholesky_factor[i, i]
        if cholesky_factor[i, i] > 0:
            predicted_reduction += step[i] * (
                damping * gram_matrix[i + 1, i + 1] * step[i] - gram_matrix[i + 1, 0]
            )
    return predicted_reduction


@kernel
def concentrate_errors(errors: Floats, column: int, scales: Floats, conditioning_count: int) -> None:
    """Rescale eight columns of `errors`, so that least squares maximises their Gaussian likelihood.

    Error t has a standard deviation proportional to `scales[t]`. It is divided by that, and multiplied by the
    geometric mean of `scales` (Ansley 1979). The first `conditioning_count` errors are set to zero. A
    negative scale gives NaN.
    """
    product, log_sum, negative_scale_sum = broadcast_scalar(1.0), broadcast_scalar(0.0), broadcast_scalar(0.0)
    for t in range(conditioning_count, len(errors)):
        scale = load_lanes(scales, t)
        product *= scale
        negative_scale_sum += abs(scale) - scale
        if t % 8 == 0 and reduce_max(product + 1 / product) > 1e100:
            product, log_sum = broadcast_scalar(1.0), log_sum + log(product)
    geometric_mean = exp(
        (log_sum + log(product - 1e300 * negative_scale_sum)) / (len(errors) - conditioning_count)
    )
    for t in range(len(errors)):
        if t < conditioning_count:
            store_lanes(errors, t, 0.0, column)
        else:
            error = load_lanes(errors, t, column)
            store_lanes(errors, t, error * (geometric_mean / load_lanes(scales, t)), column)
