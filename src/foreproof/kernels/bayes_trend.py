"""Recursions of the Bayesian trend model."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel
from foreproof.kernels.lanes import LANES, allocate_aligned, broadcast_scalar, load_lanes, store_lanes
from foreproof.kernels.order_statistics import select_median

# Columns of the matrix that `compute_trend_posterior` returns.
LOG_EVIDENCE, LEVEL, SLOPE, DRIFT, VARIANCE, DRIFT_VARIANCE = range(6)
_MIN_GRID_WEIGHT = 1e-4  # relative to the largest


@kernel
def compute_error_weights(y: Floats, level: Floats) -> tuple[Floats, float]:
    """Return each error's weight, and the ratio of the next error's variance to the weighted variance.

    An error's variance is proportional to `level`, and an outlying difference is down-weighted.
    """
    difference_count = len(y) - 1
    relative_levels, squares, scratch = (
        np.empty(difference_count),
        np.empty(difference_count),
        np.empty(difference_count),
    )
    for t in range(difference_count):
        relative_levels[t], scratch[t] = (level[t + 1] + level[t]) / (level[-1] + level[-2]), y[t + 1] - y[t]
    median, mean_square = select_median(scratch), 0.0
    for t in range(difference_count):
        deviation = y[t + 1] - y[t] - median
        squares[t] = scratch[t] = deviation * deviation / relative_levels[t] + 1e-24
        mean_square += squares[t] / difference_count
    robust_variance = max(2.2 * select_median(scratch), 0.05 * mean_square)
    degrees_of_freedom = 3 + len(y) / 8  # of a Student t; a long series discounts outliers less
    weights, mean_weight, weighted_mean_square = np.empty(len(y)), 0.0, 0.0
    for t in range(difference_count):
        weights[t + 1] = 1 / (degrees_of_freedom + squares[t] / robust_variance) / relative_levels[t]
        mean_weight += weights[t + 1] / difference_count
    weights[0] = 1.0
    for t in range(difference_count):
        weights[t + 1] /= mean_weight
        weighted_mean_square += weights[t + 1] * squares[t] * relative_levels[t] / difference_count
    return weights, mean_square / weighted_mean_square


@kernel
def _run_filters(y: Floats, weights: Floats, smoothing: Floats) -> Floats:
    """Run four filters for each column of `smoothing`, whose rows are alpha, beta and phi.

    Filters 0 to 2 propagate the effects of the first level, the first slope and the drift, and filter 3 that
    of the data. Row 4 i + j of the result is their errors' weighted Gram matrix, for j <= i. Rows 16 to 19
    are their last levels, and rows 20 to 23 their last slopes.
    """
    results, errors = allocate_aligned(24, smoothing.shape[1]), allocate_aligned(4, LANES)
    for column in range(0, smoothing.shape[1], LANES):
        alpha, beta = load_lanes(smoothing, 0, column), load_lanes(smoothing, 1, column)
        phi = load_lanes(smoothing, 2, column)
        for row in range(len(results)):
            store_lanes(results, row, y[0] if row == 19 else 1.0 if row in (16, 21) else 0.0, column)
        for t in range(1, len(y)):
            for i in range(4):
                slope = phi * load_lanes(results, 20 + i, column)
                prediction = load_lanes(results, 16 + i, column) + slope + (1.0 if i == 2 else 0.0)
                error = broadcast_scalar(y[t] if i == 3 else 0.0) - prediction
                # The constant keeps decaying effects from becoming subnormal, which is slow.
                error += 1e-100
                store_lanes(results, 16 + i, prediction + alpha * error, column)
                store_lanes(results, 20 + i, slope + beta * error, column)
                store_lanes(errors, i, error)
                for j in range(i + 1):
                    product = weights[t] * error * load_lanes(errors, j)
                    store_lanes(results, 4 * i + j, load_lanes(results, 4 * i + j, column) + product, column)
    return results


@kernel
def compute_trend_posterior(y: Floats, weights: Floats, grid: Floats) -> Floats:
    """Return the log evidence and the final state's posterior for each (alpha, beta, phi, kappa) of `grid`.

    prediction = l + g + phi b;  e = y - prediction;  l' = prediction + alpha e;  b' = phi b + beta e.
    The errors are linear in the first level, the first slope and the drift g. These have normal priors,
    with standard deviation kappa sigma for g, so a weighted regression integrates them out.
    """
    # kappa varies fastest, and does not change the filter.
    columns, column = np.empty(len(grid), np.int64), -1
    for row in range(len(grid)):
        column += row == 0 or grid[row, 3] <= grid[row - 1, 3]
        columns[row] = column
    smoothing = np.zeros(3 * (column // LANES + 1) * LANES).reshape(3, -1)
    for row in range(len(grid)):
        for i in range(3):
            smoothing[i, columns[row]] = grid[row, i]
    results = _run_filters(y, weights, smoothing)
    posterior, reduced_gram, x = np.empty((len(grid), 6)), np.empty((4, 4)), np.empty(4)
    for row in range(len(grid)):
        alpha, beta, phi, kappa = grid[row, 0], grid[row, 1], grid[row, 2], grid[row, 3]
        column = columns[row]
        prior_variances = ((1 - alpha) ** 2 + 1e-6, beta**2 / (1 - phi**2) + 1e-9, kappa**2)
        for i in range(4):
            for j in range(i + 1):
                reduced_gram[i, j] = results[4 * i + j, column]
        determinant = 1.0
        for k in range(3):
            reduced_gram[k, k] += 1 / prior_variances[k]
            determinant *= reduced_gram[k, k] * prior_variances[k]
            for i in range(k + 1, 4):
                for j in range(k + 1, i + 1):
                    reduced_gram[i, j] -= reduced_gram[i, k] * reduced_gram[j, k] / reduced_gram[k, k]
        x[3], last_level, last_slope = 1.0, results[19, column], results[23, column]
        for k in range(2, -1, -1):
            x[k] = 0.0
            for i in range(k + 1, 4):
                x[k] -= reduced_gram[i, k] * x[i] / reduced_gram[k, k]
            last_level += x[k] * results[16 + k, column]
            last_slope += x[k] * results[20 + k, column]
        sum_of_squares = max(reduced_gram[3, 3], 1e-24)
        posterior[row, LOG_EVIDENCE] = -0.5 * ((len(y) - 1) * np.log(sum_of_squares) + np.log(determinant))
        posterior[row, LEVEL], posterior[row, SLOPE], posterior[row, DRIFT] = last_level, last_slope, x[2]
        posterior[row, VARIANCE] = sum_of_squares / max(len(y) - 3, 1)
        posterior[row, DRIFT_VARIANCE] = posterior[row, VARIANCE] / reduced_gram[2, 2]
    return posterior


@kernel
def compute_trend_moments(grid: Floats, posterior: Floats, exponent: float, horizon: int) -> Floats:
    """Return three rows by step: the mixture's mean, its innovation variance and its parameter variance.

    A row of `grid` is weighted by its evidence to the power of `exponent`.
    """
    weights, max_log_evidence, weight_sum = np.empty(len(grid)), -np.inf, 0.0
    for row in range(len(grid)):
        max_log_evidence = max(max_log_evidence, posterior[row, LOG_EVIDENCE])
    for row in range(len(grid)):
        weight = np.exp(exponent * (posterior[row, LOG_EVIDENCE] - max_log_evidence))
        weights[row] = 0.0 if weight < _MIN_GRID_WEIGHT else weight
        weight_sum += weights[row]
    moments = np.zeros(3 * horizon).reshape(3, horizon)
    for row in range(len(grid)):
        weights[row] /= weight_sum
        if weights[row] != 0:
            alpha, beta, phi = grid[row, 0], grid[row, 1], grid[row, 2]
            damping_sum = squared_effect_sum = 0.0
            for step in range(horizon):
                squared_effect_sum += (alpha + beta * damping_sum) ** 2 if step else 1.0
                damping_sum = phi * (1 + damping_sum)
                mean = (
                    posterior[row, LEVEL]
                    + damping_sum * posterior[row, SLOPE]
                    + (step + 1) * posterior[row, DRIFT]
                )
                moments[0, step] += weights[row] * mean
                moments[1, step] += weights[row] * squared_effect_sum * posterior[row, VARIANCE]
                moments[2, step] += weights[row] * (
                    mean**2 + (step + 1) ** 2 * posterior[row, DRIFT_VARIANCE]
                )
    for step in range(horizon):
        moments[2, step] = max(moments[2, step] - moments[0, step] ** 2, 0.0)
    return moments
