"""Quantiles of recent values in the same seasonal position."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import NO_OBSERVATION_CAUSE, FitError
from foreproof.core.quantiles import MEDIAN_INDEX
from foreproof.core.series import ImputedSeries
from foreproof.models.distributions import collect_forecasts, compute_weighted_quantiles, extend_tails
from foreproof.models.features.lags import get_lag_periods
from foreproof.models.features.regressors import get_regressor_leads
from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact, PanelBatch

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_HALF_LIVES = np.array([2.0, 5, 12, 30])  # in cycles
_MAX_CYCLE_COUNT, _MAX_PERIOD, _MAX_VALIDATION_COUNT = 100, 400, 47
_VALIDATION_LEVELS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_SELECTIVITY = 8.0  # a candidate's weight is exp(-_SELECTIVITY * its relative excess loss)
_MIN_ZERO_SHARE, _MIN_STATIONARY_LENGTH, _MAX_PERSISTENCE = 0.25, 300, 1.25
_MIN_CORRELATION = 0.5


class Empirical(Forecaster):
    """Averages the quantiles of several periods and half-lives, weighted by their recent quantile loss."""

    def is_applicable(self, series: ImputedSeries, batch: PanelBatch) -> bool:
        """Require many zeros, or older values that predict nearly as well as the latest."""
        y = series.y
        if not len(y):
            return False
        recent_values = y[int((y != 0).argmax()) :][-100:]
        if len(recent_values) - np.count_nonzero(recent_values) >= _MIN_ZERO_SHARE * len(recent_values):
            return True
        if len(y) < _MIN_STATIONARY_LENGTH:
            return False
        period = min(_get_periods(len(y), batch.calendar)[1:], default=1)
        short_lag = period * -(-max(batch.horizon // 2, 1) // period)
        long_lag = short_lag + (24 if period == 12 else max(6 * period, 12))
        if long_lag in batch.calendar.seasons:  # a weekly pattern would be mistaken for low persistence
            long_lag += period
        if len(y) < long_lag + 12 or get_regressor_leads(series).any():
            return False
        y = y[-max(4 * long_lag, 100) :]
        lags = [
            short_lag,
            *(lag for lag in _get_periods(len(y), batch.calendar)[2:] if lag < long_lag),
            long_lag,
        ]
        *short_changes, long_change = (np.abs(y[long_lag:] - y[long_lag - lag : -lag]).mean() for lag in lags)
        return bool(long_change < _MAX_PERSISTENCE * min(short_changes))

    def get_prior_weights(self, training_lengths: Ints) -> Floats:
        return np.full(len(training_lengths), 2.0)

    def forecast_batch(self, artifact: ModelArtifact, batch: PanelBatch, horizon: int) -> ForecastBatch:
        return collect_forecasts(
            batch, horizon, lambda index: _forecast_series(batch.series[index], batch, horizon)
        )


def _get_periods(length: int, calendar: Calendar) -> list[int]:
    """Return 1 and each whole season that the series covers three times."""
    periods = [period for period in get_lag_periods(calendar) if period in calendar.seasons]
    return [1, *(period for period in periods if 3 * period <= length and period <= _MAX_PERIOD)]


def _forecast_series(series: ImputedSeries, batch: PanelBatch, horizon: int) -> Floats:
    y, length = series.y, len(series.y)
    if not length:
        raise FitError(NO_OBSERVATION_CAUSE)
    validation_span = max(min(length // 2, max(3 * batch.horizon, 48)), 1)
    offsets = np.linspace(0, validation_span - 1, min(validation_span, _MAX_VALIDATION_COUNT)).astype(
        np.int64
    )
    targets = length - 1 - offsets
    losses, candidates = [], []
    for period in _get_periods(length, batch.calendar):
        # A validation forecast is made about half the horizon ahead.
        latest_rows = targets - period * (batch.horizon // 2 // period + 1)
        errors = y[targets, None] - _compute_quantiles(series, latest_rows, period, _VALIDATION_LEVELS)
        losses.append(
            np.maximum(_VALIDATION_LEVELS * errors, (_VALIDATION_LEVELS - 1) * errors).mean(axis=(1, 2))
        )
        candidates.append((period, _compute_quantiles(series, length - period + np.arange(period), period)))
    relative_losses = np.array(losses) / (np.min(losses) + 1e-12 * np.max(losses) + 1e-300)
    weights = np.exp(-_SELECTIVITY * (relative_losses - relative_losses.min()))
    quantiles = sum(
        np.tensordot(period_weights / weights.sum(), phase_quantiles, 1)[np.arange(horizon) % period]
        for period_weights, (period, phase_quantiles) in zip(weights, candidates, strict=True)
    )
    quantiles = extend_tails(np.transpose(quantiles))
    return _add_persistence(quantiles, y, candidates[int(weights.sum(axis=1).argmax())][0])


def _add_persistence(quantiles: Floats, y: Floats, period: int) -> Floats:
    """Start from the latest value and decay to `quantiles`, as an AR(1) does, if the values persist."""
    recent_values = y[-min(len(y) // period, max(_MAX_CYCLE_COUNT // period, 8)) * period :].reshape(
        -1, period
    )
    residuals = (recent_values - recent_values.mean(axis=0)).ravel()
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300)
    if correlation < _MIN_CORRELATION or np.mean(recent_values == 0) >= _MIN_ZERO_SHARE:
        return quantiles
    medians, decay = quantiles[MEDIAN_INDEX], correlation ** np.arange(1, quantiles.shape[1] + 1)
    latest_median = medians[0] + recent_values[:, -1].mean() - recent_values[:, 0].mean()
    return medians + decay * (y[-1] - latest_median) + np.sqrt(1 - decay**2) * (quantiles - medians)


def _compute_quantiles(series: ImputedSeries, latest_rows: Ints, period: int, *levels: Floats) -> Floats:
    """Return, by half-life, row and level, the quantiles of every `period`-th value up to each row."""
    ages = np.arange(min(len(series.y) // period, _MAX_CYCLE_COUNT))
    rows = latest_rows[:, None] - period * ages
    is_usable = (rows >= 0) & series.observed[np.maximum(rows, 0)]
    decay = 0.5 ** (ages / (_HALF_LIVES[:, None, None] * (1.5 if period == 1 else 1)))
    return compute_weighted_quantiles(series.y[np.maximum(rows, 0)], decay * (is_usable + 1e-9), *levels)
