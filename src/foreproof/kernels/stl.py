"""The seasonal part of STL (Cleveland, Cleveland, McRae and Terpenning 1990), without robustness weights."""

import math

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.compile import kernel
from foreproof.kernels.seasonality import compute_centred_average

_EFFECTIVE_CYCLE_COUNT = 8  # about the number of cycles that the seasonal smoother averages


@kernel
def compute_mstl_seasons(y: Floats, periods: Ints) -> Floats:
    """Return the seasonal component of each period as a row.

    STL runs for each period in turn, in two passes (Bandara, Hyndman and Bergmeir 2021). Each component is
    then multiplied by its James-Stein factor: the share of its variance that is not averaged noise.
    """
    length = len(y)
    inner_iteration_count = min(length, 2)  # a literal 2 would make numba compile the callee a second time
    components, adjusted_y = np.empty((len(periods), length)), np.empty(length)
    for t in range(length):
        adjusted_y[t] = y[t]
    for iteration in range(min(len(periods), 2)):
        for index in range(len(periods)):
            period, seasonal_span = periods[index], 11 + 4 * index
            trend_span = select_trend_span(period, seasonal_span)
            for t in range(length if iteration else 0):
                adjusted_y[t] += components[index, t]
            season = compute_stl_season(
                adjusted_y, period, seasonal_span, trend_span, period // 8 + 1, 0.0, inner_iteration_count
            )
            for t in range(length):
                components[index, t] = season[t]
                adjusted_y[t] -= season[t]
    for index in range(len(periods)):
        period, noise, signal = periods[index], 0.0, 0.0
        trend = compute_centred_average(adjusted_y, period)
        for t in range(length):
            noise += (adjusted_y[t] - trend[t]) * (adjusted_y[t] - trend[t])
            signal += components[index, t] * components[index, t]
        noise /= min(length / period, _EFFECTIVE_CYCLE_COUNT) - 1
        factor = max(1 - noise / signal, 0.0) if signal > 0 else 0.0
        for t in range(length):
            components[index, t] *= factor
    return components


@kernel
def select_trend_span(period: int, seasonal_span: int) -> int:
    """Return the smallest odd span that meets Cleveland's lower bound."""
    return math.ceil(1.5 * period / (1 - 1.5 / seasonal_span)) | 1


@kernel
def compute_stl_season(
    y: Floats,
    period: int,
    seasonal_span: int,
    trend_span: int,
    jump: int,
    seasonal_degree: float,
    iteration_count: int,
) -> Floats:
    """Return the seasonal component after `iteration_count` iterations of the inner loop.

    Each iteration detrends `y`, smooths each phase over `seasonal_span` cycles, and subtracts the low-pass
    filtered result.
    """
    length = len(y)
    season, trend, buffer = np.empty(length), np.zeros(length), np.empty(length)
    seasonal_weights = _compute_central_weights(seasonal_span)
    for iteration in range(iteration_count):
        smoothed_cycles = np.empty(length + 2 * period)  # extended by one cycle at each end
        for phase in range(period):
            cycle_count = (length - phase - 1) // period + 1
            for i in range(cycle_count):
                buffer[i] = y[phase + i * period] - trend[phase + i * period]
            for i in range(-1, cycle_count + 1):
                smoothed_cycles[phase + (i + 1) * period] = _evaluate_loess(
                    buffer, cycle_count, i, seasonal_weights, seasonal_degree
                )
        moving_average = _compute_moving_average(
            _compute_moving_average(_compute_moving_average(smoothed_cycles, period), period), 3
        )
        low_pass = smooth_loess(moving_average, period + 1 + period % 2, jump)
        for t in range(length):
            season[t] = smoothed_cycles[period + t] - low_pass[t]
            buffer[t] = y[t] - season[t]
        if iteration < iteration_count - 1:
            trend = smooth_loess(buffer, trend_span, jump)
    return season


@kernel
def _compute_moving_average(y: Floats, width: int) -> Floats:
    means, total = np.empty(len(y) - width + 1), 0.0
    for t in range(len(y)):
        total += y[t]
        if t >= width - 1:
            means[t - width + 1] = total / width
            total -= y[t - width + 1]
    return means


@kernel
def smooth_loess(y: Floats, span: int, jump: int) -> Floats:
    """Evaluate a local linear fit at every `jump`th point and at the last, and interpolate linearly."""
    smoothed_y, index, weights = np.empty(len(y)), 0, _compute_central_weights(span)
    smoothed_y[0] = _evaluate_loess(y, len(y), index, weights, 1.0)
    while index < len(y) - 1:
        previous_index, index = index, min(index + jump, len(y) - 1)
        smoothed_y[index] = _evaluate_loess(y, len(y), index, weights, 1.0)
        for t in range(previous_index + 1, index):
            smoothed_y[t] = smoothed_y[previous_index] + (smoothed_y[index] - smoothed_y[previous_index]) * (
                t - previous_index
            ) / (index - previous_index)
    return smoothed_y


@kernel
def _compute_central_weights(span: int) -> Floats:
    """Return the normalised weights of a window that is centred on its point. `span` is odd."""
    weights, total = np.empty(span), 0.0
    for index in range(span):
        weights[index] = _compute_tricube_weight(abs(index - span // 2) / (span // 2))
        total += weights[index]
    for index in range(span):
        weights[index] /= total
    return weights


@kernel
def _compute_tricube_weight(distance: float) -> float:
    complement = 1 - distance * distance * distance
    return complement * complement * complement


@kernel
def _evaluate_loess(y: Floats, length: int, index: int, central_weights: Floats, degree: float) -> float:
    """Return the tricube-weighted fit of `degree` 0 or 1 to the len(central_weights) nearest values."""
    span = len(central_weights)
    start = max(min(index - span // 2, length - span), 0)
    stop = min(start + span, length)
    if stop - start == span and start == index - span // 2:  # in a symmetric window, the slope has no effect
        mean = 0.0
        for offset in range(span):
            mean += central_weights[offset] * y[start + offset]
        return mean
    inverse_bandwidth = 1 / (max(index - start, stop - 1 - index) + max(span - length, 0) // 2)
    weight_sum = x_sum = xx_sum = y_sum = xy_sum = 0.0
    for t in range(start, stop):
        weight = _compute_tricube_weight(abs(t - index) * inverse_bandwidth)
        weight_sum += weight
        x_sum += weight * (t - index)
        xx_sum += weight * (t - index) * (t - index)
        y_sum += weight * y[t]
        xy_sum += weight * (t - index) * y[t]
    determinant = xx_sum * weight_sum - x_sum * x_sum
    slope = degree * (xy_sum * weight_sum - x_sum * y_sum) / determinant if determinant > 1e-9 else 0.0
    return (y_sum - slope * x_sum) / weight_sum
