"""Helpers for the models whose forecast distribution is empirical."""

from collections.abc import Callable

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import FitError
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS, get_normal_scores
from foreproof.models.features.lags import get_lag_periods
from foreproof.models.forecaster import ForecastBatch, PanelBatch

LEVELS = np.array(QUANTILE_LEVELS)
# The trapezoidal rule, which integrates a quantile function to its mean.
_MEAN_WEIGHTS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])
_ZERO_CYCLE_COUNT, _MIN_CONSTANT_LENGTH = 14, 14
_TAIL_START = QUANTILE_LEVELS.index(0.05)


def compute_weighted_quantiles(values: Floats, weights: Floats, levels: Floats = LEVELS) -> Floats:
    """Invert the weighted empirical distribution of the last axis. `weights` may add a leading axis."""
    from foreproof.kernels.weighted_quantiles import select_weighted_quantiles

    samples = np.ascontiguousarray(values, np.float64).reshape(-1, values.shape[-1])
    weightings = np.ascontiguousarray(weights, np.float64).reshape(-1, *samples.shape)
    quantiles = select_weighted_quantiles(samples, samples.argsort(), weightings, levels)
    return quantiles.reshape(*weights.shape[:-1], len(levels))


def extend_tails(quantiles: Floats) -> Floats:
    """Make the tails beyond 5% and 95% at least normal, since a small sample ends at its extremes."""
    scores, deviations = get_normal_scores(), quantiles - quantiles[MEDIAN_INDEX]
    for anchor, tail in ((_TAIL_START, slice(_TAIL_START)), (-1 - _TAIL_START, slice(-_TAIL_START, None))):
        normal_deviations = np.multiply.outer(scores[tail] / scores[anchor], deviations[anchor])
        deviations[tail] = np.where(
            np.abs(normal_deviations) > np.abs(deviations[tail]), normal_deviations, deviations[tail]
        )
    return quantiles[MEDIAN_INDEX] + deviations


def find_seasonal_zeros(y: Floats, calendar: Calendar, horizon: int) -> Ints:
    """Return the indices of the steps whose phase was zero in the latest cycles while others never were.

    These are a solar panel's nights, whose length changes over the year. So a phase is zero only for as many
    cycles ahead as it has been zero, unless that is the whole history.
    """
    period = min(get_lag_periods(calendar), default=len(y) + 1)
    if len(y) < _ZERO_CYCLE_COUNT * period or y[-period:].all():
        return np.zeros(0, np.int64)
    is_nonzero = y[len(y) % period :].reshape(-1, period)[::-1] != 0
    nonzero_shares = is_nonzero[:_ZERO_CYCLE_COUNT].mean(axis=0)
    if not nonzero_shares.any() or np.median(nonzero_shares[nonzero_shares > 0]) < 0.9:  # intermittent demand
        return np.zeros(0, np.int64)
    run_lengths = np.where(is_nonzero.any(axis=0), is_nonzero.argmax(axis=0), horizon)
    cycles, phases = np.divmod(np.arange(horizon), period)
    return np.flatnonzero((nonzero_shares == 0)[phases] & (cycles < run_lengths[phases] / 2))


def collect_forecasts(
    batch: PanelBatch, horizon: int, get_quantiles: Callable[[int], Floats]
) -> ForecastBatch:
    """`get_quantiles` takes a series' index, and returns quantiles by level and step or raises FitError."""
    forecasts = ForecastBatch.allocate(batch.series_ids, horizon)
    for index, (series_id, series) in enumerate(zip(batch.series_ids, batch.series, strict=True)):
        try:
            quantiles = get_quantiles(index)
        except FitError as error:
            forecasts.failures[series_id] = str(error)
            continue
        y = series.y
        is_constant = len(y) >= _MIN_CONSTANT_LENGTH and y[0] == y[-1] and not np.ptp(y)
        forecasts.quantiles[index] = y[0] if is_constant else quantiles  # avoids rounding errors
        if len(zero_steps := find_seasonal_zeros(y, batch.calendar, horizon)):
            forecasts.quantiles[index][:, zero_steps] = 0
    medians = forecasts.quantiles[:, MEDIAN_INDEX]
    forecasts.mean[:] = medians + (_MEAN_WEIGHTS[:, None] * (forecasts.quantiles - medians[:, None])).sum(
        axis=1
    )
    return forecasts
