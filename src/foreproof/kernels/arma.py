"""The exact likelihood and forecasts of a seasonal ARMA model, at a cost linear in the size of its state.

The Kalman filter's covariance changes by a matrix of rank one at each step, so only that change is
propagated (the Chandrasekhar recursions: Morf, Sidhu and Kailath 1974; Melard 1984). With g the covariance's
first column, c the change, a the state and v = y - a[0] the innovation, whose variance is g[0]:

    a[i] <- a[i+1] + phi[i+1] y + g[i+1] v / g[0]
    g[i] <- g[i] - c[i] c[0] / g[0]
    c[i] <- c[i+1] - g[i+1] c[0] / g[0]
"""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.arma_polynomials import (
    AR,
    CHANGE,
    COVARIANCE,
    GAIN,
    STATE,
    Orders,
    allocate_workspace,
    compute_autocovariances,
    convert_partials_to_coefficients,
    expand_polynomials,
)
from foreproof.kernels.compile import kernel
from foreproof.kernels.lanes import (
    LANES,
    allocate_aligned,
    broadcast_scalar,
    load_lanes,
    reduce_max,
    sqrt,
    store_lanes,
)
from foreproof.kernels.least_squares import (
    advance_optimiser,
    concentrate_errors,
    create_optimiser,
    get_sum_of_squares,
)

MAX_STATIONARY_VARIANCE = 1e8  # relative to the innovation variance; above it, rounding errors dominate
STEADY_STATE_TOLERANCE = 1e-14  # the squared norm of c below which the gain has converged


@kernel
def _initialise_filter(coefficients: Floats, column: int, orders: Orders, workspace: Floats) -> int:
    """Set the filter to its stationary state, and return the size of the state vector."""
    p, q = orders[0] + orders[2] * orders[4], orders[1] + orders[3] * orders[4]
    state_size = max(p, q)
    expand_polynomials(coefficients, column, orders, workspace)
    compute_autocovariances(workspace, p, q)
    variance = load_lanes(workspace, 0, COVARIANCE)
    store_lanes(workspace, 0, variance, GAIN)
    for i in range(state_size):
        total = broadcast_scalar(0.0)
        for j in range(min(i, p) + 1):
            total += load_lanes(workspace, j, AR) * load_lanes(workspace, i + 1 - j, COVARIANCE)
        store_lanes(workspace, i, total, CHANGE)
        store_lanes(workspace, i + 1, total + load_lanes(workspace, i + 1, AR) * variance, GAIN)
        store_lanes(workspace, i, 0.0, STATE)
    store_lanes(workspace, state_size, 0.0, CHANGE)
    store_lanes(workspace, state_size, 0.0, STATE)
    return state_size


@kernel
def _run_filter(workspace: Floats, state_size: int, values: Floats, column: int, scales: Floats) -> None:
    """Replace eight columns of `values` by their innovations. Write their standard deviations to `scales`."""
    variance, t, is_steady = load_lanes(workspace, 0, GAIN), 0, False
    while t < len(values) and not is_steady:
        value = load_lanes(values, t, column)
        change = load_lanes(workspace, 0, CHANGE)
        precision = 1 / variance
        innovation = value - load_lanes(workspace, 0, STATE)
        store_lanes(values, t, innovation, column)
        store_lanes(scales, t, sqrt(variance))
        weight, ratio = innovation * precision, change * precision
        variance -= ratio * change
        for i in range(state_size):
            gain, change = load_lanes(workspace, i + 1, GAIN), load_lanes(workspace, i + 1, CHANGE)
            shifted_state = load_lanes(workspace, i + 1, STATE) - load_lanes(workspace, i + 1, AR) * value
            store_lanes(workspace, i, shifted_state + gain * weight, STATE)
            store_lanes(workspace, i + 1, gain - ratio * change, GAIN)
            store_lanes(workspace, i, change - ratio * gain, CHANGE)
        t += 1
        if t % 16 == 0:
            squared_change = broadcast_scalar(0.0)
            for i in range(state_size):
                squared_change += load_lanes(workspace, i, CHANGE) * load_lanes(workspace, i, CHANGE)
            is_steady = reduce_max(squared_change) < STEADY_STATE_TOLERANCE
    store_lanes(workspace, 0, variance, GAIN)
    scale, precision = sqrt(variance), 1 / variance
    for steady_t in range(t, len(values)):
        value = load_lanes(values, steady_t, column)
        innovation = value - load_lanes(workspace, 0, STATE)
        store_lanes(values, steady_t, innovation, column)
        store_lanes(scales, steady_t, scale)
        for i in range(state_size):
            shifted_state = load_lanes(workspace, i + 1, STATE) - load_lanes(workspace, i + 1, AR) * value
            gain = load_lanes(workspace, i + 1, GAIN)
            store_lanes(workspace, i, shifted_state + gain * precision * innovation, STATE)


@kernel
def maximise_likelihood(
    y: Floats,
    orders: Orders,
    initial_partials: Floats,
    conditioning_count: int,
    tolerance: float,
    max_partial: float,
) -> tuple[Floats, Floats, float]:
    """Maximise the log-likelihood of `y`, conditional on its first `conditioning_count` values.

    `initial_partials` holds partial autocorrelations, which are bounded by `max_partial`, and then the mean
    if there is one. `tolerance` is in units of log-likelihood. Return the optimum in that form, the optimum
    as coefficients, and its sum of squares.
    """
    parameter_count, term_count = len(initial_partials), orders[0] + orders[1] + orders[2] + orders[3]
    lower, upper = np.empty(parameter_count), np.empty(parameter_count)
    for i in range(parameter_count):
        upper[i] = max_partial if i < term_count else np.inf
        lower[i] = -upper[i]
    optimiser = create_optimiser(initial_partials, lower, upper, len(y), 2 * tolerance / len(y))
    points, errors = optimiser.points, optimiser.errors
    workspace = allocate_workspace(orders)
    coefficients = np.empty(points.shape)
    scales = allocate_aligned(len(y), LANES)
    while advance_optimiser(optimiser):
        convert_partials_to_coefficients(points, orders, coefficients)
        for column in range(0, parameter_count + 1, LANES):
            mean = (
                load_lanes(points, term_count, column)
                if parameter_count > term_count
                else broadcast_scalar(0.0)
            )
            for t in range(len(y)):
                store_lanes(errors, t, y[t] - mean, column)
            state_size = _initialise_filter(coefficients, column, orders, workspace)
            _run_filter(workspace, state_size, errors, column, scales)
            concentrate_errors(errors, column, scales, conditioning_count)
            if not workspace[0, COVARIANCE] < MAX_STATIONARY_VARIANCE:
                errors[0, 0] = np.nan
    for i in range(parameter_count):
        points[i, 0] = optimiser.optimum[i]
    convert_partials_to_coefficients(points, orders, coefficients)
    optimal_coefficients = np.empty(parameter_count)
    for i in range(parameter_count):
        optimal_coefficients[i] = coefficients[i, 0] if i < term_count else points[i, 0]
    return optimiser.optimum, optimal_coefficients, get_sum_of_squares(optimiser)


@kernel
def maximise_likelihood_in_nested_bounds(
    y: Floats,
    orders: Orders,
    point: Floats,
    conditioning_count: int,
    tolerance: float,
    inner_bound: float,
    outer_bound: float,
) -> tuple[Floats, Floats, float]:
    """Run `maximise_likelihood` within `inner_bound`, and then within `outer_bound` if the first is active.

    The likelihood's gradient is zero where a moving average has a unit root, so a long step to that boundary
    would end the run. A `point` beyond `inner_bound` is a similar order's optimum, and skips the first run.
    """
    if not _reaches_bound(point, orders, inner_bound):
        optimum = maximise_likelihood(y, orders, point, conditioning_count, tolerance, inner_bound)
        point = optimum[0]
        if not _reaches_bound(point, orders, inner_bound):
            return optimum
    return maximise_likelihood(y, orders, point, conditioning_count, tolerance, outer_bound)


@kernel
def _reaches_bound(point: Floats, orders: Orders, bound: float) -> bool:
    largest_partial = 0.0
    for index in range(orders[0] + orders[1] + orders[2] + orders[3]):
        largest_partial = max(largest_partial, abs(point[index]))
    return largest_partial >= bound


@kernel
def compute_innovations(
    series: Floats, orders: Orders, coefficients: Floats
) -> tuple[Floats, Floats, Floats]:
    """Filter each row of `series`. Return the innovations, their scales and the filter's final workspace."""
    series_count, length = series.shape
    workspace, lane_coefficients = allocate_workspace(orders), np.empty((len(coefficients), LANES))
    for i in range(len(coefficients)):
        store_lanes(lane_coefficients, i, coefficients[i])
    values, scales = np.empty((length, LANES)), np.empty((length, LANES))
    innovations, innovation_scales = np.empty((series_count, length)), np.empty(length)
    for first_row in range(0, series_count, LANES):
        for t in range(length):
            store_lanes(values, t, series[first_row, t])
            for lane in range(1, min(LANES, series_count - first_row)):
                values[t, lane] = series[first_row + lane, t]
        column = min(first_row, 0)  # a literal zero would make numba compile the callees a second time
        state_size = _initialise_filter(lane_coefficients, column, orders, workspace)
        _run_filter(workspace, state_size, values, column, scales)
        for t in range(length):
            innovation_scales[t] = scales[t, 0]
            for lane in range(min(LANES, series_count - first_row)):
                innovations[first_row + lane, t] = values[t, lane]
    return innovations, innovation_scales, workspace


@kernel
def compute_forecast_moments(
    workspace: Floats, orders: Orders, differencing_polynomial: Floats, y: Floats, drift: float, horizon: int
) -> Floats:
    """Return the forecast means and variances, as two rows, for innovations of unit variance.

    `workspace` is from `compute_innovations` on one series: `y` after `differencing_polynomial` was applied
    and `drift` subtracted. The recursions for g and c commute with any linear filter. On their integrated
    forms they give each future innovation's effect on each later value, so the variances are exact.
    """
    p = orders[0] + orders[2] * orders[4]
    state_size = max(p, orders[1] + orders[3] * orders[4])
    paths, differencing_degree = np.empty((3, horizon)), len(differencing_polynomial) - 1
    for row in range(3):
        block = (STATE, GAIN, CHANGE)[row]
        for h in range(horizon):
            total = workspace[h, block] if h <= state_size else 0.0
            for j in range(1, min(h, p) + 1):
                total -= workspace[j, AR] * paths[row, h - j]
            paths[row, h] = total
        for h in range(horizon):
            total = paths[row, h] + (drift if row == 0 else 0.0)
            for j in range(1, differencing_degree + 1):
                if j <= h:
                    total -= differencing_polynomial[j] * paths[row, h - j]
                elif row == 0:
                    total -= differencing_polynomial[j] * y[len(y) + h - j]
            paths[row, h] = total
    moments = np.empty((2, horizon))
    for h in range(horizon):
        moments[0, h], moments[1, h] = paths[0, h], 0.0
    for h in range(horizon):
        precision = 1 / paths[1, 0]
        ratio = paths[2, h] * precision
        for i in range(horizon - h):
            gain, change = paths[1, i], paths[2, h + i]
            moments[1, h + i] += gain * gain * precision
            paths[1, i], paths[2, h + i] = gain - ratio * change, change - ratio * gain
    return moments
