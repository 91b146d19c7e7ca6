"""The origins, steps and features on which `autoregression` trains for one series."""

from functools import lru_cache

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import DAY
from foreproof.core.series import ImputedSeries
from foreproof.models.features.arrays import get_seasonal_lag_indices, stack_features
from foreproof.models.features.dates import build_event_columns, find_month_days
from foreproof.models.features.lags import LagFeatures, build_panel, get_smoothing_unit
from foreproof.models.features.regressors import (
    RegressorFeatures,
    estimate_effects,
    fill_regressors,
    get_regressor_leads,
)
from foreproof.models.forecaster import PanelBatch
from foreproof.preprocessing.periods import get_weekday

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_MIN_ORIGIN_COUNT = 250  # below it, origins at neighbouring times of day are added
_ORIGIN_HALF_LIFE = 500
_MAX_PHASE_COUNT = 24  # finer times of day share a regression
_YEAR = 1461 * DAY // 4


class AutoregressionDesign:
    def __init__(self, series: ImputedSeries, batch: PanelBatch, horizon: int, max_origins: int) -> None:
        self.calendar, unit = batch.calendar, get_smoothing_unit(batch.calendar)
        self.by_time_of_day = self.calendar.is_subdaily and len(series.y) >= 20 * unit
        self.series = series = series.truncate((max_origins + 30) * (unit if self.by_time_of_day else 2))
        length, leads = len(series.y), get_regressor_leads(series)
        month_days = np.flatnonzero(find_month_days(series, self.calendar))
        events = build_event_columns(batch, series.start, length + horizon, month_days)
        panel, effects = build_panel([series.y], self.calendar), np.zeros(length + horizon)
        if not self.by_time_of_day and (len(month_days) or (leads >= horizon).any()):
            # Holidays are only features. Removed first, with no weekday terms, they would mimic weekdays.
            known_regressors = fill_regressors(series, np.flatnonzero(leads >= horizon), len(effects))
            known_columns = np.vstack([known_regressors, events[len(events) - len(month_days) :]])
            effects = estimate_effects(panel.values, known_columns, 2 * unit)
        self.future_effects = effects[length:]
        self.lags = LagFeatures(
            panel._replace(values=panel.values - effects[:length]), self.calendar, length // 2
        )
        self.regressors = None
        if len(events) or leads.any():
            self.regressors = RegressorFeatures(series, self.lags, np.flatnonzero(leads), events)
        self.origins = self._select_origins()[:max_origins]
        longest_step, day_length = self.lags.limit_horizon(horizon).item(), unit * self.by_time_of_day
        self.step_groups, steps = _assign_steps(
            horizon, longest_step, day_length, tuple(leads), len(self.origins)
        )
        is_usable = self.origins + steps < length
        self.steps = np.where(is_usable, steps, 1)  # by group and origin
        weights = self._compute_origin_weights() * is_usable * series.observed[self.origins + self.steps]
        self.weights: Floats = (weights / (weights.mean(axis=1, keepdims=True) + 1e-9)).astype(np.float32)

    def build_features(self) -> tuple[Floats, Floats]:
        """Return the training rows by group, feature and origin, and the forecast's by step and feature."""
        group_count, origin_count, horizon = *self.steps.shape, len(self.step_groups)
        # The forecast rows are appended to the training rows, so that the features are built once.
        future_count = -(-horizon // group_count)
        future_steps = (np.arange(group_count * future_count) % horizon + 1).reshape(group_count, -1)
        origins = np.append(self.origins, np.full(future_count, len(self.series.y) - 1))
        features = self._build_rows(origins[None], np.hstack([self.steps, future_steps]))
        future_features = features[..., origin_count:].reshape(len(features), -1)[:, :horizon]
        return features[..., :origin_count].swapaxes(0, 1), future_features.T

    def _build_rows(self, origins: Ints, steps: Ints) -> Floats:
        """Return the features by feature, group and origin."""
        lags, rows, effects = self.lags, origins + steps, []
        if self.regressors:
            effects += self.regressors.build_linear_features(
                origins, steps, lags.get_distances_to_zero(origins)
            )
            effects += self.regressors.build_hinge_features(origins, steps, self.by_time_of_day)
        blocks = [*lags.build_linear_features(origins, steps), np.ones((1, 1, 1))]
        if self.calendar.is_daily_or_finer:
            datetimes = self.calendar.get_tick_datetimes(self.series.start + np.arange(rows.max() + 1))
            blocks.append(np.equal.outer(np.arange(7), get_weekday(datetimes)[rows]) * np.float32(1.5))
            times = datetimes.astype(np.int64)
            if times[len(lags.level) - 1] - times[0] > 1.4 * _YEAR:
                angles = (times % _YEAR * (2 * np.pi / _YEAR)).astype(np.float32)[rows][None]
                blocks += [np.sin(angles), np.cos(angles)]
        if self.by_time_of_day:  # the shape of the last day, as in LEAR (Lago et al. 2021)
            last_day = np.add.outer(-np.arange(3, lags.unit, max(lags.unit // 8, 1)), origins)
            neighbours = np.add.outer([-1, 1], get_seasonal_lag_indices(origins, steps, lags.unit))
            for lag_rows in (last_day, neighbours):
                blocks.append(lags.normalise_rows(np.minimum(np.maximum(lag_rows, 0), origins), origins))
        features = stack_features([*effects, *blocks], steps.shape)
        if effects:  # an effect has a fixed size, whereas the target is in units of each origin's scale
            scales = lags.scale[origins]
            features[: sum(map(len, effects))] *= (np.median(scales) / scales).astype(np.float32)
        return features

    def _select_origins(self) -> Ints:
        """Return the training origins, latest first. In sub-daily data they have the cutoff's time of day."""
        length, unit = len(self.series.y), self.lags.unit
        origins = np.arange(length - 2, self.lags.first_origins[0] - 1, -1)
        if not self.by_time_of_day:
            return origins
        offsets = (length - 1 - origins) % unit
        distances = np.minimum(offsets, unit - offsets)
        return origins[distances <= np.sort(distances)[:_MIN_ORIGIN_COUNT][-1]]

    def _compute_origin_weights(self) -> Floats:
        """Return weights that decay with an origin's age, and peak at the cutoff's time of year."""
        weights = 0.5 ** (np.arange(len(self.origins)) / _ORIGIN_HALF_LIFE) + 0.05
        if self.calendar.unit == "microsecond" and self.calendar.step < DAY:
            years = (len(self.series.y) - self.origins) * (self.calendar.step / _YEAR)
            weights *= 1 + 3 * np.exp(3 * (np.cos(2 * np.pi * years) - 1))
        return weights


@lru_cache(maxsize=16)  # the series of a panel often share all the arguments
def _assign_steps(
    horizon: int, longest_step: int, day_length: int, leads: tuple[int, ...], origin_count: int
) -> tuple[Ints, Ints]:
    """Return each step's group, and the training step of each group and origin.

    Group widths increase with the step. `day_length` is zero unless each time of day has its own groups.
    """
    steps = np.arange(1, horizon + 1)
    if day_length:
        cycles, phases = np.divmod(steps - 1, day_length)
        cycles = np.minimum(cycles, longest_step // day_length - (horizon > longest_step))
        steps, phase_count = cycles * day_length + phases + 1, min(day_length, _MAX_PHASE_COUNT)
        keys = np.digitize(cycles, [1, 8, 64]) * phase_count + phases * phase_count // day_length
    else:
        steps = np.minimum(steps, longest_step)
        keys = np.floor(np.log(steps) / np.log(1.6) + 0.3).astype(np.int64)
    # A regression's errors must not mix steps at which a regressor is known with steps at which it is not.
    keys = keys + (keys.max() + 1) * np.searchsorted(sorted(leads), steps)
    groups = np.unique(keys, return_inverse=True)[1]
    # Each regression trains on all the steps of its group, in turn.
    member_groups, member_steps = np.divmod(np.unique(groups * (horizon + 1) + steps), horizon + 1)
    group_sizes = np.bincount(member_groups)[:, None]
    training_steps = member_steps[
        group_sizes.cumsum(axis=0) - group_sizes + np.arange(origin_count) % group_sizes
    ]
    if not day_length:  # unshuffled, `origins + steps` would repeat the same few target rows
        training_steps = np.random.default_rng(0).permuted(training_steps, axis=1)
    return groups, training_steps
