"""Fit the regressor and calendar effects of one series, and evaluate them over its history and horizon."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.calendar_effects import CalendarEffects
from foreproof.preprocessing.effects import EffectSettings, fit_effects
from foreproof.preprocessing.event_noise import estimate_event_noise
from foreproof.preprocessing.imputation import fill_gaps
from foreproof.preprocessing.regression import estimate_ar1_coefficient
from foreproof.preprocessing.regressor_terms import (
    build_term_column,
    get_source_regressor,
    get_term_lag,
    list_candidate_terms,
    sum_terms_by_regressor,
)
from foreproof.preprocessing.regressors import complete_regressor, compute_regressor_variance

# Marks an effect that is not removed from the history. It applies only to future values that are given
# later, as a scenario, and multiplies their difference from the regressor's own forecast.
SCENARIO_SUFFIX = " (scenarios only)"
_PERSISTENCE_THRESHOLD = 0.5  # autocorrelation at lag 1

Columns = dict[str, Floats]


@dataclass(frozen=True)
class EffectValues:
    """Fitted effects on the transformed scale, by row of the history and the horizon."""

    columns: Columns  # the calendar terms and regressors, whose coefficients a model may estimate itself
    column_offset: Floats  # their fitted sum, centred on the history
    fixed_offset: Floats  # the derived terms, and each past event's deviation from the mean effect
    scenario_offset: Floats  # the sum of the terms that have SCENARIO_SUFFIX
    variance: Floats | None  # what unknown regressor values and future events add, by forecast step

    @property
    def total_offset(self) -> Floats:
        return self.column_offset + self.fixed_offset


@dataclass
class EffectDesign:
    series: ImputedSeries
    calendar: Calendar
    regressor_names: tuple[str, ...]
    country: str | None
    settings: EffectSettings

    @property
    def has_candidates(self) -> bool:
        """Whether any effect is possible. If not, `fit_effects` returns none."""
        return bool(
            self.regressor_names or self.country or self.settings.periods or self.calendar.is_daily_or_finer
        )

    @cached_property
    def past_regressors(self) -> Columns:
        """The imputed training values of each regressor."""
        series, length = self.series, len(self.series.y)
        return {
            name: complete_regressor(series.regressors[:, index], series.start, length, length, self.calendar)
            for index, name in enumerate(self.regressor_names)
        }

    @cached_property
    def omitted_names(self) -> set[str]:
        """The persistent regressors with no known future value.

        Their past is already part of the target's level, trend and seasons. Forecasting them separately
        adds error and no information.
        """
        is_unknown = np.isnan(self.series.regressors[len(self.series.y) :]).all(axis=0)
        return {
            name
            for (name, values), is_future_unknown in zip(
                self.past_regressors.items(), is_unknown, strict=True
            )
            if is_future_unknown
            and self.settings.omit_unknown
            and estimate_ar1_coefficient(values - values.mean()) > _PERSISTENCE_THRESHOLD
        }

    def fit_effects(self, y: Floats, seasons: tuple[float, ...]) -> dict[str, float]:
        """Return the coefficient of each selected term, by name. `y` is the transformed series."""
        series, regressors, ticks = self.series, self.past_regressors, self._get_ticks(0)
        calendar_columns = self._calendar_effects.build_candidates(y, series.observed, ticks)
        if not (regressors or calendar_columns):
            return {}

        def fit_remaining_terms(excluded_names: set[str]) -> dict[str, float]:
            required_columns = {
                name: values for name, values in regressors.items() if name not in excluded_names
            }
            derived_columns = {
                term_name: build_term_column(term_name, regressors, ticks)
                for name, values in (required_columns.items() if self.settings.derived_terms else ())
                for term_name in list_candidate_terms(name, values, self.calendar)
            }
            observed = series.observed & (
                np.arange(len(y)) > max(map(get_term_lag, derived_columns), default=-1)
            )
            return fit_effects(
                y, observed, series.start, seasons, required_columns, calendar_columns, derived_columns
            )

        effects = fit_remaining_terms(set())
        omitted_names = {name for name in self.omitted_names if not self._is_leading_indicator(name, effects)}
        if not omitted_names:
            return effects
        return fit_remaining_terms(omitted_names) | {
            name + SCENARIO_SUFFIX: coefficient
            for name, coefficient in effects.items()
            if get_source_regressor(name, regressors) in omitted_names
        }

    def build_lag_columns(self, effects: Mapping[str, float]) -> list[Floats]:
        """Return the training values of each lagged regressor in `effects`."""
        regressors = self.past_regressors
        names = [name for name in effects if get_term_lag(name) and get_source_regressor(name, regressors)]
        return [build_term_column(name, regressors, self._get_ticks(0)) for name in names]

    def evaluate_effects(self, effects: Mapping[str, float], y: Floats, horizon: int) -> EffectValues:
        """Evaluate the result of `fit_effects`. `y` is the transformed series."""
        length, ticks = len(y), self._get_ticks(horizon)
        regressors = self._get_known_regressors(horizon)
        columns = self._calendar_effects.build_columns(list_calendar_terms(effects, regressors), ticks)
        columns |= {
            name: self._complete_values(values, horizon)
            for name, values in regressors.items()
            if name in effects
        }
        derived_effects = {name: value for name, value in effects.items() if name not in columns}
        # A curve is forecast directly, since its mean is not its value at the regressor's mean.
        derived_totals = sum_terms_by_regressor(derived_effects, regressors, ticks).values()
        column_offset = _sum_centred(
            [effects[name] * values for name, values in columns.items()], length, horizon
        )
        fixed_offset = _sum_centred(
            [self._complete_values(values, horizon) for values in derived_totals], length, horizon
        )
        if lag := max(map(get_term_lag, derived_effects), default=0):
            # The first rows' lagged values are unknown, so their residuals are imputed.
            adjusted_y = (y - (column_offset + fixed_offset)[:length])[: max(10 * lag, 100)]
            is_known = np.arange(len(adjusted_y)) >= min(lag, length - 1)
            fixed_offset[: len(adjusted_y)] += adjusted_y - fill_gaps(
                adjusted_y, is_known, self.series.start, self.calendar, "seasonal"
            )
        variance = self._compute_unknown_variance(effects, regressors, horizon)
        if self.settings.event_noise and (
            noise := estimate_event_noise(
                y - (column_offset + fixed_offset)[:length],
                [values for name, values in regressors.items() if name in effects],
                self.series,
                self.calendar,
            )
        ):
            fixed_offset[:length] += noise.values
            variance += noise.variances
        scenario_offset = self._compute_scenario_offset(effects, regressors, horizon)
        return EffectValues(
            columns, column_offset, fixed_offset, scenario_offset, variance if variance.any() else None
        )

    def _compute_unknown_variance(
        self, effects: Mapping[str, float], regressors: Columns, horizon: int
    ) -> Floats:
        length = len(self.series.y)
        if not any(np.isnan(values[length:]).any() for values in regressors.values()):
            return np.zeros(horizon)
        ticks = self._get_ticks(horizon)
        terms = [
            coefficient * build_term_column(name, regressors, ticks)
            for name, coefficient in effects.items()
            if get_source_regressor(name, regressors)
        ]
        matrix = np.column_stack([np.zeros(len(ticks)), *terms])
        return compute_regressor_variance(
            matrix[:length],
            np.isnan(matrix[length:]),
            self.series.start,
            self.calendar,
            self.settings.unit_root,
        )

    def _compute_scenario_offset(
        self, effects: Mapping[str, float], regressors: Columns, horizon: int
    ) -> Floats:
        length = len(self.series.y)
        scenario_effects = {
            name.removesuffix(SCENARIO_SUFFIX): coefficient
            for name, coefficient in effects.items()
            if name.endswith(SCENARIO_SUFFIX)
        }
        offset = np.zeros(length + horizon)
        for total in sum_terms_by_regressor(scenario_effects, regressors, self._get_ticks(horizon)).values():
            if not np.isnan(total[length:]).all():
                offset += self._complete_values(total, horizon) - self._complete_values(
                    total[:length], horizon
                )
        return offset

    @property
    def _calendar_effects(self) -> CalendarEffects:
        return CalendarEffects(self.calendar, self.country, self.settings)

    def _get_ticks(self, horizon: int) -> Ints:
        return self.series.start + np.arange(len(self.series.y) + horizon)

    def _get_known_regressors(self, horizon: int) -> Columns:
        """Return each regressor over the history and `horizon`, with NaN for unknown future values."""
        future_values = self.series.resize_regressors(horizon)[len(self.series.y) :]
        return {
            name: np.concatenate([values, future_values[:, index]])
            for index, (name, values) in enumerate(self.past_regressors.items())
        }

    def _complete_values(self, values: Floats, horizon: int) -> Floats:
        length = len(self.series.y)
        return complete_regressor(
            values, self.series.start, length, length + horizon, self.calendar, self.settings.unit_root
        )

    def _is_leading_indicator(self, regressor_name: str, effects: Mapping[str, float]) -> bool:
        """Return whether a lag of the regressor has a much larger effect than its current value."""
        return any(
            get_term_lag(name) and abs(coefficient) > 2 * abs(effects.get(regressor_name, 0))
            for name, coefficient in effects.items()
            if get_source_regressor(name, self.regressor_names) == regressor_name
        )


def list_calendar_terms(effect_names: Iterable[str], regressor_names: Container[str]) -> list[str]:
    """Return the effects that depend only on dates."""
    return [
        name
        for name in effect_names
        if not get_source_regressor(name.removesuffix(SCENARIO_SUFFIX), regressor_names)
    ]


def _sum_centred(columns: list[Floats], length: int, horizon: int) -> Floats:
    return sum((values - values[:length].mean() for values in columns), np.zeros(length + horizon))
