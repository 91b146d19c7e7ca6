"""The two statistics that select the differencing orders of a series."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel

BANDWIDTH_CYCLES = 6  # the half-width of the seasonal smoother


@kernel
def compute_kpss_statistic(y: Floats, max_lag: int) -> float:
    """Return the level statistic of Kwiatkowski, Phillips, Schmidt and Shin (1992), with Bartlett weights."""
    n, mean = len(y), 0.0
    for t in range(n):
        mean += y[t] / n
    partial_sum = sum_of_squares = long_run_variance = 0.0
    for t in range(n):
        partial_sum += y[t] - mean
        sum_of_squares += partial_sum * partial_sum
    for lag in range(max_lag + 1):
        total = 0.0
        for t in range(lag, n):
            total += (y[t] - mean) * (y[t - lag] - mean)
        long_run_variance += total * (2 * (1 - lag / (max_lag + 1)) if lag else 1.0)
    return sum_of_squares / (n * long_run_variance)


@kernel
def remove_moving_average(y: Floats, period: int) -> tuple[Floats, Floats]:
    """Return the centred moving average over `period`, and `y` minus it.

    Both omit `period // 2` values at each end.
    """
    half_period = period // 2
    trend, detrended_y = np.empty(len(y) - 2 * half_period), np.empty(len(y) - 2 * half_period)
    for t in range(len(trend)):
        total = 0.0 if period % 2 else -(y[t] + y[t + period]) / 2
        for j in range(2 * half_period + 1):
            total += y[t + j]
        trend[t] = total / period
        detrended_y[t] = y[t + half_period] - trend[t]
    return trend, detrended_y


@kernel
def compute_seasonal_strength(detrended_y: Floats, period: int) -> float:
    """Return the fraction of variance that a slowly changing season explains (Wang, Smith and Hyndman 2006).

    Each value's seasonal term is a tricube-weighted mean of the same phase in nearby cycles, as in STL. With
    few cycles that overfits, so the remainder's variance is divided by its degrees of freedom minus two.
    """
    n, mean = len(detrended_y), 0.0
    for t in range(n):
        mean += detrended_y[t] / n
    remainder_sum_of_squares, total_sum_of_squares, degrees_of_freedom = 0.0, 0.0, -2.0
    for t in range(n):
        season = weight_sum = 0.0
        for cycle in range(1 - BANDWIDTH_CYCLES, BANDWIDTH_CYCLES):
            if 0 <= t + cycle * period < n:
                distance = abs(cycle) / BANDWIDTH_CYCLES
                weight = 1 - distance * distance * distance
                weight *= weight * weight
                season += weight * detrended_y[t + cycle * period]
                weight_sum += weight
        remainder = detrended_y[t] - season / weight_sum
        degrees_of_freedom += 1 - 1 / weight_sum
        remainder_sum_of_squares += remainder * remainder
        total_sum_of_squares += (detrended_y[t] - mean) * (detrended_y[t] - mean)
    return max(0.0, 1 - remainder_sum_of_squares / max(degrees_of_freedom, 1e-9) * n / total_sum_of_squares)
