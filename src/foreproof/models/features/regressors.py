"""Features of the regressors and calendar events at the target's date, relative to the origin's."""

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.series import ImputedSeries
from foreproof.models.features.arrays import get_seasonal_lag_indices, smooth_values
from foreproof.models.features.lags import LagFeatures
from foreproof.models.ridge import compute_huber_weights, solve_ridge

_MAX_DETAILED_COUNT = 6  # with more regressors, each gets three features instead of about ten
_MAX_HINGE_COUNT = 4  # of regressors
_MIN_DISTINCT_VALUES = 10  # for hinges
_HINGE_QUANTILES = (0.25, 0.5, 0.75, 0.92)
_HINGE_GAIN = 4.0  # a hinge varies less than the other features, so the ridge penalty would shrink it more
_MAX_STANDARD_SCORE = 30.0  # limits the effect of a mistyped future value


def get_regressor_leads(series: ImputedSeries) -> Ints:
    """Return the last step at which each regressor is known."""
    if not series.regressors.shape[1]:
        return np.zeros(0, np.int64)
    is_known = np.isfinite(series.regressors[len(series.y) :])
    return (is_known * np.arange(1, len(is_known) + 1)[:, None]).max(axis=0, initial=0)


def fill_regressors(series: ImputedSeries, columns: Ints, length: int) -> Floats:
    """Return `length` rows of each of `columns`, interpolated across gaps. A column with no value is zero."""
    filled_values = np.zeros((len(columns), length))
    for index, column in enumerate(columns):
        values = series.regressors[:length, column]
        if len(rows := np.flatnonzero(np.isfinite(values))):
            filled_values[index] = (
                values if len(rows) == length else np.interp(np.arange(length), rows, values[rows])
            )
    return filled_values


def estimate_effects(values: Floats, columns: Floats, span: float) -> Floats:
    """Return the total effect of `columns` in each row, by robust regression on departures from the level."""
    scores = _compute_standard_scores(columns, len(values))
    table = np.vstack([values, scores[:, : len(values)]])
    departures = table - smooth_values(table, span)
    features, targets, unit_weights = departures[1:], departures[0], np.ones(len(values))
    residuals = targets - solve_ridge(features, targets, unit_weights, 2) @ features
    return solve_ridge(features, targets, compute_huber_weights(residuals, unit_weights), 2) @ scores


def _compute_standard_scores(columns: Floats, training_length: int) -> Floats:
    past_values = columns[:, :training_length]
    deviations = np.where(np.ptp(past_values, axis=1) > 0, past_values.std(axis=1), np.inf)
    scores = (columns - past_values.mean(axis=1)[:, None]) / deviations[:, None]
    return scores.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)


def _take_rows(block: Floats, rows: Ints) -> Floats:
    return block.take(rows, axis=1).astype(np.float32, copy=False)


class RegressorFeatures:
    """One series' features. `origins` count from its first row.

    A regressor's features are zero at the steps where it is unknown, in training as in the forecast.
    """

    def __init__(self, series: ImputedSeries, lags: LagFeatures, columns: Ints, events: Floats) -> None:
        """`columns` indexes the regressors to use. `events` is by event, and by training row and step."""
        self._length, self._regressor_count = len(series.y), len(columns)
        self._unit, self._level_span = lags.unit, lags.level_span
        self._leads = np.append(get_regressor_leads(series)[columns], np.full(len(events), events.shape[1]))
        self._raw_values = np.vstack([fill_regressors(series, columns, events.shape[1]), events])
        self._values = _compute_standard_scores(self._raw_values, self._length)
        self._level = smooth_values(self._values, lags.level_span)
        self._detailed = slice(len(columns) if len(columns) <= _MAX_DETAILED_COUNT else 0)
        self._fast_level = smooth_values(self._values[self._detailed], max(lags.unit / 6, 1.5))
        # Weekly and monthly data have no season that is short enough for its lag to resemble the target.
        self._periods = [period for period in lags.periods if period <= 7 * lags.unit and period != 12]

    def build_linear_features(self, origins: Ints, steps: Ints, distances_to_zero: Floats) -> list[Floats]:
        rows, values, detailed_values = origins + steps, self._values, self._values[self._detailed]
        all_targets, level = _take_rows(values, rows), _take_rows(self._level, origins)
        blocks = [all_targets, all_targets - level]
        # On the square root scale, a multiplicative effect is proportional to the distance to zero.
        blocks.append(blocks[1] * (np.minimum(distances_to_zero, 30) / 5).astype(np.float32))
        target, level = all_targets[self._detailed], level[self._detailed]
        blocks += [
            target - _take_rows(detailed_values, origins),
            target - _take_rows(smooth_values(detailed_values, 4 * self._unit), origins),
            target - _take_rows(detailed_values, rows - 1),
            _take_rows(self._fast_level, rows) - level,
            _take_rows(self._level[self._detailed], rows) - level,
        ]
        for period in self._periods:
            lag_rows = np.maximum(get_seasonal_lag_indices(origins, steps, period), 0)
            blocks += [
                all_targets - _take_rows(values, lag_rows),
                target - _take_rows(smooth_values(detailed_values, 2.5, lag=period), lag_rows),
            ]
        return self._mask_unknown(blocks, steps, self._leads)

    def build_raw_features(self, origins: Ints, steps: Ints) -> list[Floats]:
        return self._mask_unknown([_take_rows(self._raw_values, origins + steps)], steps, self._leads)

    def build_hinge_features(self, origins: Ints, steps: Ints, include_averages: bool) -> list[Floats]:
        """Return a piecewise linear basis of each continuous regressor, and optionally of its averages."""
        past_values, blocks = self._values[: self._regressor_count, : self._length], []
        columns = [
            column
            for column, values in enumerate(past_values)
            if len(np.unique(values[-1000:])) > _MIN_DISTINCT_VALUES
        ]
        for column in columns[:_MAX_HINGE_COUNT]:
            sources = [self._values[column]]
            if include_averages and column < len(self._fast_level):
                sources += [self._fast_level[column], self._level[column]]
            knots = np.quantile(past_values[column], _HINGE_QUANTILES if self._length > 150 else (0.5,))
            hinges = np.array(sources, np.float32)[:, None] - knots.astype(np.float32)[:, None]
            hinges = (_HINGE_GAIN * np.maximum(hinges, 0)).reshape(-1, hinges.shape[-1])
            changes = _take_rows(hinges, origins + steps)
            changes -= _take_rows(smooth_values(hinges, self._level_span), origins)
            blocks += self._mask_unknown([changes], steps, self._leads[column : column + 1])
        return blocks

    @staticmethod
    def _mask_unknown(blocks: list[Floats], steps: Ints, leads: Ints) -> list[Floats]:
        """Feature i of each block has the lead `leads[i]`, or the only one."""
        if leads.min() >= steps.max():
            return blocks
        is_known = np.greater_equal.outer(leads, steps)
        return [block * is_known[: len(block)] for block in blocks]
