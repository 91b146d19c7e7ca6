"""Exponential smoothing in state-space form (Hyndman, Koehler, Ord and Snyder 2008, tables 2.2 and 2.3).

With e = y - prediction, the state updates are the same for additive and multiplicative errors:

    base = level + phi slope                    or level slope^phi
    prediction = base + season                  or base season, and then u = e / season; otherwise u = e
    level <- base + alpha u
    slope <- phi slope + beta u                 or slope^phi + beta u / level
    season <- season + gamma e                  or season + gamma e / base

`parameters` holds alpha, beta, gamma, phi, level, slope and the seasonal states, the next step's first.
"""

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
    store_lanes,
)
from foreproof.kernels.least_squares import (
    advance_optimiser,
    concentrate_errors,
    create_optimiser,
    get_sum_of_squares,
)

ComponentCodes = tuple[int, int, int]  # of the error, the trend and the season
NONE, ADDITIVE, MULTIPLICATIVE = range(3)
ALPHA, BETA, GAMMA, PHI, LEVEL, SLOPE, SEASON = range(7)


@kernel
def run_recursion(
    codes: ComponentCodes, parameters: Floats, series: Floats, predictions: Floats, simulate: bool
) -> None:
    """Run eight models over eight `series`. With `simulate`, `series` holds innovations and is overwritten.

    Fill `predictions`, and update the states in `parameters`. The seasonal states are not rotated.
    """
    error_code, trend_code, season_code = codes
    alpha = load_lanes(parameters, ALPHA)
    beta = load_lanes(parameters, BETA)
    gamma = load_lanes(parameters, GAMMA)
    phi = load_lanes(parameters, PHI)
    level, slope, season_row = load_lanes(parameters, LEVEL), load_lanes(parameters, SLOPE), SEASON
    for t in range(len(series)):
        if trend_code == MULTIPLICATIVE:
            slope = exp(phi * log(slope))
            base, slope_gain = level * slope, beta / level
        else:
            slope = phi * slope
            base, slope_gain = level + slope, beta
        seasonal_state = load_lanes(parameters, season_row)
        prediction = base * seasonal_state if season_code == MULTIPLICATIVE else base + seasonal_state
        store_lanes(predictions, t, prediction)
        if simulate:
            innovation = load_lanes(series, t)
            store_lanes(
                series,
                t,
                prediction + (prediction * innovation if error_code == MULTIPLICATIVE else innovation),
            )
        residual = load_lanes(series, t) - prediction
        if season_code == MULTIPLICATIVE:
            store_lanes(parameters, season_row, seasonal_state + gamma * residual / base)
            residual *= 1 / seasonal_state
        elif season_code == ADDITIVE:
            store_lanes(parameters, season_row, seasonal_state + gamma * residual)
        level = base + alpha * residual
        slope += slope_gain * residual
        season_row = season_row + 1 if season_row + 1 < len(parameters) else SEASON
    store_lanes(parameters, LEVEL, level)
    store_lanes(parameters, SLOPE, slope)


@kernel
def maximise_likelihood(
    y: Floats, codes: ComponentCodes, initial_vector: Floats, lower: Floats, upper: Floats, tolerance: float
) -> tuple[Floats, float]:
    """Maximise the log-likelihood, within about `tolerance`, over the parameters with `lower` < `upper`.

    Here beta is a fraction of alpha, and gamma of 1 - alpha, so that the usual admissible region is a box.
    The last seasonal state is not read, since the normalisation determines it. Return the optimum, in that
    form, and its sum of squares.
    """
    free_count, free_indices = 0, np.empty(len(initial_vector), np.int64)
    free_initial_values, free_lower, free_upper = (
        np.empty(len(initial_vector)),
        np.empty(len(initial_vector)),
        np.empty(len(initial_vector)),
    )
    for i in range(len(initial_vector) - 1):
        if lower[i] < upper[i]:
            free_indices[free_count] = i
            free_initial_values[free_count] = initial_vector[i]
            free_lower[free_count] = lower[i]
            free_upper[free_count] = upper[i]
            free_count += 1
    optimiser = create_optimiser(
        free_initial_values[:free_count],
        free_lower[:free_count],
        free_upper[:free_count],
        len(y),
        2 * tolerance / len(y),
    )
    points, errors = optimiser.points, optimiser.errors
    parameters = allocate_aligned(len(initial_vector), LANES)
    series = allocate_aligned(len(y), LANES)
    predictions = allocate_aligned(len(y), LANES)
    for t in range(len(y)):
        store_lanes(series, t, y[t])
    identity = 1.0 if codes[2] == MULTIPLICATIVE else 0.0
    while advance_optimiser(optimiser):
        for column in range(0, free_count + 1, LANES):
            for i in range(len(initial_vector)):
                store_lanes(parameters, i, initial_vector[i])
            for i in range(free_count):
                store_lanes(parameters, free_indices[i], load_lanes(points, i, column))
            store_lanes(parameters, BETA, load_lanes(parameters, BETA) * load_lanes(parameters, ALPHA))
            store_lanes(
                parameters, GAMMA, load_lanes(parameters, GAMMA) * (1 - load_lanes(parameters, ALPHA))
            )
            last_season = broadcast_scalar(identity)
            for i in range(SEASON, len(initial_vector) - 1):
                last_season += identity - load_lanes(parameters, i)
            store_lanes(parameters, len(initial_vector) - 1, last_season)
            # A literal False or 0 would make numba compile the callee a second time.
            run_recursion(codes, parameters, series, predictions, free_count < 0)
            for t in range(len(y)):
                store_lanes(errors, t, y[t] - load_lanes(predictions, t), column)
            if codes[0] == MULTIPLICATIVE:
                concentrate_errors(errors, column, predictions, min(free_count, 0))
    optimum = np.empty(len(initial_vector))
    for i in range(len(initial_vector)):
        optimum[i] = initial_vector[i]
    for i in range(free_count):
        optimum[free_indices[i]] = optimiser.optimum[i]
    optimum[-1] = identity
    for i in range(SEASON, len(initial_vector) - 1):
        optimum[-1] += identity - optimum[i]
    return optimum, get_sum_of_squares(optimiser)


@kernel
def compute_predictions(
    y: Floats, codes: ComponentCodes, parameters: Floats, horizon: int
) -> tuple[Floats, Floats]:
    """Return the one-step predictions and `horizon` forecasts, and the parameter vector at the end of `y`."""
    length, period = len(y), len(parameters) - SEASON
    lane_parameters, final_parameters = np.empty((len(parameters), LANES)), np.empty(len(parameters))
    series, predictions = np.empty((length + horizon, LANES)), np.empty((length + horizon, LANES))
    for i in range(len(parameters)):
        store_lanes(lane_parameters, i, parameters[i])
    for t in range(length + horizon):
        store_lanes(series, t, y[t] if t < length else 0.0)
    run_recursion(codes, lane_parameters, series[:length], predictions[:length], length < 0)
    for i in range(len(parameters)):
        final_parameters[i] = lane_parameters[i if i < SEASON else SEASON + (i - SEASON + length) % period, 0]
    for i in range(len(parameters)):
        store_lanes(lane_parameters, i, final_parameters[i])
    run_recursion(codes, lane_parameters, series[length:], predictions[length:], length >= 0)
    first_lane = np.empty(length + horizon)
    for t in range(length + horizon):
        first_lane[t] = predictions[t, 0]
    return first_lane, final_parameters
