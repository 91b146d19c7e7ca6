"""Exact forecast variances of exponential smoothing (Hyndman, Koehler, Ord and Snyder 2008, chapter 6)."""

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel
from foreproof.kernels.ets import ALPHA, BETA, GAMMA, LEVEL, PHI, SEASON, SLOPE


@kernel
def compute_linear_variances(
    parameters: Floats, means: Floats, sigma: float, is_multiplicative_error: bool
) -> Floats:
    """Return the variance at each step, where neither the trend nor the season is multiplicative.

    An innovation changes the forecast j steps ahead by c = alpha + beta (phi + ... + phi^j), plus gamma where
    j is a multiple of the period.
    """
    period, horizon = len(parameters) - SEASON, len(means)
    propagated_variances, variances = np.empty(horizon), np.empty(horizon)
    squared_effects, damping_sum = np.empty(horizon), 0.0
    for j in range(horizon):
        damping_sum = parameters[PHI] * (1 + damping_sum)
        effect = (
            parameters[ALPHA]
            + parameters[BETA] * damping_sum
            + (parameters[GAMMA] if (j + 1) % period == 0 else 0.0)
        )
        squared_effects[j], propagated_variances[j] = effect * effect, 0.0
    for h in range(horizon):
        innovation_variance = (
            sigma
            * sigma
            * (means[h] * means[h] + propagated_variances[h] if is_multiplicative_error else 1.0)
        )
        variances[h] = propagated_variances[h] + innovation_variance
        for j in range(horizon - h - 1):
            propagated_variances[h + 1 + j] += squared_effects[j] * innovation_variance
    return variances


@kernel
def compute_multiplicative_season_variances(parameters: Floats, horizon: int, sigma: float) -> Floats:
    """Return the variance at each step, for a multiplicative error and season and a linear trend.

    For each season this propagates the first two moments of (level, slope) times the seasonal index. An
    update is at most quadratic in its innovation, so three-point Gauss-Hermite quadrature is exact.
    """
    period, phi, variances = len(parameters) - SEASON, parameters[PHI], np.empty(horizon)
    for season in range(min(period, horizon)):
        level = parameters[LEVEL] * parameters[SEASON + season]
        slope = parameters[SLOPE] * parameters[SEASON + season]
        level_squared, cross_moment, slope_squared = level * level, level * slope, slope * slope
        for h in range(horizon):
            base, slope = level + phi * slope, phi * slope
            base_squared = level_squared + phi * (2 * cross_moment + phi * slope_squared)
            cross_moment = phi * (cross_moment + phi * slope_squared)
            slope_squared *= phi * phi
            is_current_season = h % period == season
            if is_current_season:
                variances[h] = max(base_squared - base * base, 0.0) + sigma * sigma * base_squared
            level = next_slope = level_squared = next_cross_moment = next_slope_squared = 0.0
            for node in range(-1, 2):
                innovation, weight = node * np.sqrt(3.0) * sigma, 1 / 6 if node else 2 / 3
                season_factor = 1 + parameters[GAMMA] * innovation if is_current_season else 1.0
                level_factor = season_factor * (1 + parameters[ALPHA] * innovation)
                slope_factor = season_factor * parameters[BETA] * innovation
                level += weight * level_factor * base
                next_slope += weight * (season_factor * slope + slope_factor * base)
                level_squared += weight * level_factor * level_factor * base_squared
                next_cross_moment += (
                    weight * level_factor * (season_factor * cross_moment + slope_factor * base_squared)
                )
                next_slope_squared += weight * (
                    season_factor * (season_factor * slope_squared + 2 * slope_factor * cross_moment)
                    + slope_factor * slope_factor * base_squared
                )
            slope, cross_moment, slope_squared = next_slope, next_cross_moment, next_slope_squared
    return variances
