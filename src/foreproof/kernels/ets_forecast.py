"""Convert an exponential smoothing model's estimates to the data's units, and forecast from them."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel
from foreproof.kernels.ets import (
    ALPHA,
    BETA,
    GAMMA,
    LEVEL,
    MULTIPLICATIVE,
    PHI,
    SEASON,
    SLOPE,
    ComponentCodes,
    compute_predictions,
)
from foreproof.kernels.ets_variance import compute_linear_variances, compute_multiplicative_season_variances

_MAX_RELATIVE_DEVIATION = 2.0


@kernel
def get_parameter_unit(codes: ComponentCodes, index: int, scale: float) -> float:
    """Return the factor that converts a parameter for `y / scale` to one for `y`."""
    is_ratio = index > LEVEL and codes[1 if index == SLOPE else 2] == MULTIPLICATIVE
    return 1.0 if index < LEVEL or is_ratio else scale


@kernel
def compute_estimates(
    y: Floats, codes: ComponentCodes, optimum: Floats, indices: Ints, scale: float, degrees_of_freedom: int
) -> Floats:
    """Return the parameters at `indices`, and then sigma, for `y` multiplied by `scale`.

    `optimum` is the result of `maximise_likelihood`.
    """
    parameter_vector, estimates, sum_of_squares = optimum.copy(), np.empty(len(indices) + 1), 0.0
    parameter_vector[BETA] *= parameter_vector[ALPHA]
    parameter_vector[GAMMA] *= 1 - parameter_vector[ALPHA]
    horizon = min(len(y), 0)  # a literal 0 would make numba compile the callee a second time
    predictions, _ = compute_predictions(y, codes, parameter_vector, horizon)
    for t in range(len(y)):
        innovation = y[t] / predictions[t] - 1 if codes[0] == MULTIPLICATIVE else y[t] - predictions[t]
        sum_of_squares += innovation * innovation
    for position in range(len(indices)):
        estimates[position] = parameter_vector[indices[position]] * get_parameter_unit(
            codes, indices[position], scale
        )
    estimates[-1] = np.sqrt(sum_of_squares / degrees_of_freedom) * (
        1 if codes[0] == MULTIPLICATIVE else scale
    )
    return estimates


@kernel
def normalise_estimates(
    y: Floats, codes: ComponentCodes, estimates: Floats, indices: Ints, period: int
) -> tuple[Floats, float, Floats]:
    """Return `y` divided by its magnitude, that magnitude, and the parameter vector of `estimates` for it."""
    scale, normalised_y, parameter_vector = 0.0, np.empty(len(y)), np.zeros(SEASON + period)
    for t in range(len(y)):
        scale = max(scale, abs(y[t]))
    scale, parameter_vector[PHI] = scale if scale else 1.0, 1.0
    for t in range(len(y)):
        normalised_y[t] = y[t] / scale
    for position in range(len(indices)):
        parameter_vector[indices[position]] = estimates[position] / get_parameter_unit(
            codes, indices[position], scale
        )
    return normalised_y, scale, parameter_vector


@kernel
def compute_normal_forecast(
    y: Floats,
    codes: ComponentCodes,
    parameter_vector: Floats,
    sigma: float,
    scale: float,
    scores: Floats,
    horizon: int,
) -> tuple[Floats, bool]:
    """Return the mean and then a row for each normal score, by step and multiplied by `scale`.

    Also return whether all are finite. The trend must not be multiplicative, and a multiplicative season
    needs a multiplicative error.
    """
    predictions, final_parameter_vector = compute_predictions(y, codes, parameter_vector, horizon)
    means, is_multiplicative_error = predictions[len(y) :], codes[0] == MULTIPLICATIVE
    if codes[2] == MULTIPLICATIVE:
        variances = compute_multiplicative_season_variances(final_parameter_vector, horizon, sigma)
    else:
        variances = compute_linear_variances(final_parameter_vector, means, sigma, is_multiplicative_error)
    forecast, is_finite = np.empty((1 + len(scores), horizon)), True
    for step in range(horizon):
        deviation, limit = np.sqrt(variances[step]), _MAX_RELATIVE_DEVIATION * max(abs(means[step]), y[-1])
        # With a large multiplicative error the variance grows exponentially, but only in the far upper tail.
        if is_multiplicative_error and not deviation < limit:
            deviation = limit
        forecast[0, step] = means[step] * scale
        for level in range(len(scores)):
            forecast[level + 1, step] = (means[step] + scores[level] * deviation) * scale
        for row in range(len(forecast)):
            is_finite &= abs(forecast[row, step]) < np.inf
    return forecast, is_finite
