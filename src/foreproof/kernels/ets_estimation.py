"""Estimate exponential smoothing forms: heuristic initial states, and a multistart search."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel
from foreproof.kernels.ets import (
    ALPHA,
    BETA,
    GAMMA,
    LEVEL,
    MULTIPLICATIVE,
    NONE,
    PHI,
    SEASON,
    SLOPE,
    ComponentCodes,
    maximise_likelihood,
)
from foreproof.kernels.stationarity import remove_moving_average

COARSE_TOLERANCE, FINE_TOLERANCE = 1e-2, 1e-4  # in units of log-likelihood
# alpha, beta / alpha and gamma / (1 - alpha)
_INITIAL_POINTS = (0.5, 0.05, 0.1), (0.02, 0.01, 0.01), (0.9, 0.5, 0.5), (0.1, 0.9, 0.1)


@kernel
def optimise_forms(y: Floats, form_codes: Ints, bounds: Floats) -> tuple[Floats, Floats]:
    """Return each form's optimum as a row, padded like `bounds`, and its sum of squares.

    A row of `form_codes` has the three component codes, the period, and 1 if the form is restrained. A row
    of `bounds` has the vectors of lower and upper bounds.
    """
    optima, sums_of_squares = np.empty((len(bounds), bounds.shape[2])), np.empty(len(bounds))
    for row in range(len(bounds)):
        codes = form_codes[row, 0], form_codes[row, 1], form_codes[row, 2]
        vector_length, is_restrained = SEASON + form_codes[row, 3], form_codes[row, 4] == 1
        lower, upper = bounds[row, 0, :vector_length], bounds[row, 1, :vector_length]
        optimum, sums_of_squares[row] = _optimise_form(y, codes, lower, upper, is_restrained)
        for index in range(vector_length):
            optima[row, index] = optimum[index]
    return optima, sums_of_squares


@kernel
def _optimise_form(
    y: Floats, codes: ComponentCodes, lower: Floats, upper: Floats, is_restrained: bool
) -> tuple[Floats, float]:
    """Return the result of `maximise_likelihood` from the best initial point.

    A restrained form gets one initial point and a coarse tolerance: closer optima forecast no better.
    """
    initial_vector = estimate_initial_states(y, codes, len(lower) - SEASON)
    optimum, min_sum_of_squares = initial_vector, np.inf
    for index in range(1 if is_restrained else len(_INITIAL_POINTS)):
        alpha, beta, gamma = _INITIAL_POINTS[index]
        initial_vector[ALPHA], initial_vector[PHI] = alpha, upper[PHI]
        initial_vector[BETA], initial_vector[GAMMA] = beta * (codes[1] != NONE), gamma * (codes[2] != NONE)
        vector, sum_of_squares = maximise_likelihood(y, codes, initial_vector, lower, upper, COARSE_TOLERANCE)
        if sum_of_squares < min_sum_of_squares:
            optimum, min_sum_of_squares = vector, sum_of_squares
    if min_sum_of_squares == np.inf:  # a prediction was negative; a constant level is always feasible
        initial_vector[BETA], initial_vector[GAMMA], initial_vector[LEVEL] = lower[BETA], lower[GAMMA], 0.0
        for t in range(len(y)):
            initial_vector[LEVEL] += y[t] / len(y)
        initial_vector[SLOPE] = codes[1] == MULTIPLICATIVE
        for index in range(SEASON, len(initial_vector)):
            initial_vector[index] = codes[2] == MULTIPLICATIVE
        optimum, min_sum_of_squares = maximise_likelihood(
            y, codes, initial_vector, lower, upper, COARSE_TOLERANCE
        )
    if is_restrained:
        return optimum, min_sum_of_squares
    return maximise_likelihood(y, codes, optimum, lower, upper, FINE_TOLERANCE)


@kernel
def estimate_initial_states(y: Floats, codes: ComponentCodes, period: int) -> Floats:
    """Return a parameter vector in which only the initial states are set.

    The seasonal states come from a classical decomposition, and the level and the slope from a regression on
    the first seasonally adjusted values.
    """
    vector, is_multiplicative_season = np.zeros(SEASON + period), codes[2] == MULTIPLICATIVE
    seasons = vector[SEASON:]
    if codes[2] != NONE:
        trend, detrended_y = remove_moving_average(y[: 5 * period], period)
        phase_counts, mean = np.zeros(period), 0.0
        for t in range(len(trend)):
            phase = (t + period // 2) % period
            seasons[phase] += detrended_y[t] / trend[t] if is_multiplicative_season else detrended_y[t]
            phase_counts[phase] += 1
        for phase in range(period):
            seasons[phase] /= phase_counts[phase]
            mean += seasons[phase] / period
        for phase in range(period):
            seasons[phase] = (
                (1 + seasons[phase]) / (1 + mean) if is_multiplicative_season else seasons[phase] - mean
            )
    length, total, moment = min(max(10, period), len(y)), 0.0, 0.0
    for t in range(length):
        value = y[t] / seasons[t % period] if is_multiplicative_season else y[t] - seasons[t % period]
        total, moment = total + value, moment + value * (t + (1 - length) / 2)
    mean, slope = total / length, moment * 12 / max(length * length * length - length, 1)
    level = mean - slope * (length + 1) / 2
    has_multiplicative_component = max(codes[0], codes[1], codes[2]) == MULTIPLICATIVE
    if codes[1] == NONE or (has_multiplicative_component and min(level, level + 10 * slope) <= 0):
        level, slope = mean, 0.0
    vector[LEVEL], vector[SLOPE] = level, 1 + slope / level if codes[1] == MULTIPLICATIVE else slope
    return vector
