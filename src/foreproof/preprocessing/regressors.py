"""Impute the user's regressors, and forecast them where their future values are unknown."""

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.calendar import Calendar
from foreproof.diagnostics.random_walk import has_unit_root
from foreproof.diagnostics.seasons import compute_moving_average, find_seasons
from foreproof.preprocessing.regression import (
    estimate_ar1_coefficient,
    fit_seasonal_mean,
)

_MIN_LEVEL_WINDOW = 28  # rows in the moving average that estimates a regressor's level


def complete_regressor(
    values: Floats,
    start: int,
    train_length: int,
    length: int,
    calendar: Calendar,
    test_unit_root: bool = True,
) -> Floats:
    """Return a value for each of `length` ticks. The first `train_length` depend on no later value."""
    if len(values) >= length and not np.count_nonzero(np.isnan(values[:length])):
        return values[:length].copy()
    indices = np.arange(length)
    past_values = values[:train_length]
    observed = ~np.isnan(past_values)
    if not observed.any():
        return np.zeros(length)
    completed_values = np.interp(indices, indices[:train_length][observed], past_values[observed])
    future_values = values[train_length:length]
    completed_values[train_length:] = np.nan
    completed_values[train_length : train_length + len(future_values)] = future_values
    unknown_mask = np.isnan(completed_values)
    if unknown_mask.any():
        forecast = _forecast_regressor(
            completed_values[: unknown_mask.argmax()], start, length, calendar, test_unit_root
        )
        completed_values[unknown_mask] = forecast[unknown_mask]
    return completed_values


def compute_regressor_variance(
    contributions: Floats, unknown_mask: Bools, start: int, calendar: Calendar, test_unit_root: bool
) -> Floats:
    """Return the variance that the unknown regressor values add at each forecast step.

    `contributions` is each regressor's effect, by training row and regressor. The unknown regressors are
    summed first, since they may be correlated.
    """
    variance = np.zeros(len(unknown_mask))
    for column_mask in np.unique(unknown_mask[unknown_mask.any(axis=1)], axis=0):
        total_contribution = contributions @ column_mask
        residuals = (
            total_contribution
            - _estimate_seasonal_mean(total_contribution, start, len(total_contribution), calendar)[0]
        )
        steps = np.cumsum(unknown_mask[:, column_mask].any(axis=1))
        if test_unit_root and has_unit_root(residuals):
            step_variance = np.diff(residuals).var() * steps
        else:
            step_variance = residuals.var() * (1 - estimate_ar1_coefficient(residuals) ** (2 * steps))
        variance = np.where((unknown_mask == column_mask).all(axis=1), step_variance, variance)
    return variance


def _forecast_regressor(
    past_values: Floats, start: int, length: int, calendar: Calendar, test_unit_root: bool
) -> Floats:
    """Return the seasonal mean, plus the recent level, plus an AR(1) forecast of the last residual.

    If the residuals have a unit root, they are forecast as a random walk instead.
    """
    seasonal_mean, periods = _estimate_seasonal_mean(past_values, start, length, calendar)
    residuals = past_values - seasonal_mean[: len(past_values)]
    level = compute_moving_average(residuals, max(_MIN_LEVEL_WINDOW, 2 * min(periods, default=0)))
    steps = np.maximum(np.arange(length) - len(past_values) + 1, 0)
    if test_unit_root and has_unit_root(residuals):
        return seasonal_mean + residuals[-1] + _estimate_drift(residuals) * steps
    decay = estimate_ar1_coefficient(residuals - level) ** steps
    return seasonal_mean + level[-1] + (residuals[-1] - level[-1]) * decay


def _estimate_drift(values: Floats) -> float:
    """Return the mean difference if it is significant, else 0."""
    differences = np.diff(values)
    is_significant = abs(differences.mean()) * np.sqrt(len(differences)) > 2.5 * differences.std()
    return float(differences.mean()) if is_significant else 0.0


def _estimate_seasonal_mean(
    past_values: Floats, start: int, length: int, calendar: Calendar
) -> tuple[Floats, list[float]]:
    """Return the seasonal mean at each of `length` ticks, and its periods."""
    periods = [period for period in find_seasons(past_values, start, calendar) if len(past_values) >= period]
    return fit_seasonal_mean(past_values, np.arange(start, start + length), periods), periods
