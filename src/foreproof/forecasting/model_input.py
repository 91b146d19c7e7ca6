"""A series on the scale of one single-series model, and the terms that were removed from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foreproof.core.arrays import Bools, Floats
from foreproof.core.errors import FitError
from foreproof.core.quantiles import MEDIAN_INDEX, QUANTILE_LEVELS, widen_quantiles
from foreproof.forecasting.transformed_series import TransformedSeries
from foreproof.models.base import Forecast, Future, History, Model
from foreproof.preprocessing.seasonal_adjustment import estimate_seasonal_component
from foreproof.preprocessing.transform import Transform


@dataclass(slots=True)
class ModelInput:
    history: History
    future: Future
    transform: Transform
    offset: Floats | None  # the trend, effects and seasons that were removed, over the history and the future
    zero_mask: Bools | None  # the structural zeros of one cycle
    regressor_variance: Floats | None  # what unknown regressor values and events add at each step

    def restore_offset(self, forecast: Forecast) -> Forecast:
        """Return `forecast` on the transformed scale, with the removed terms and their uncertainty."""
        _check_shape(forecast, len(QUANTILE_LEVELS), len(self.future.ticks))
        if self.offset is None and self.zero_mask is None:
            return forecast
        mean, quantiles = np.asarray(forecast.mean), np.asarray(forecast.quantiles)
        median = quantiles[MEDIAN_INDEX]
        if self.zero_mask is not None:  # filled zeros have almost no error, so they diluted the variance
            quantiles = median + (quantiles - median) / np.sqrt(1 - self.zero_mask.mean())
        if self.regressor_variance is not None:
            quantiles = widen_quantiles(quantiles, self.regressor_variance)
        offset = 0.0 if self.offset is None else self.offset[len(self.history.y) :]
        return Forecast(mean + offset, quantiles + offset)

    def invert_fitted_values(self, values: Floats) -> Floats:
        """Return `values`, one for each training row on the model's scale, in the user's units."""
        return self.transform.unscale(values if self.offset is None else values + self.offset[: len(values)])


def build_model_input(
    transformed_series: TransformedSeries,
    model: Model,
    is_mean_reverting: bool,
    decomposition_cache: dict[Any, Any],
) -> ModelInput:
    """The arrays are copies, so that a model that writes to one does not change another model's input."""
    context, ticks, y = transformed_series.context, transformed_series.ticks, transformed_series.y
    series, transform, length = context.series, transformed_series.preprocessing.transform, len(y)
    offset = transform.compute_trend(ticks) if transform.has_trend else None
    past_columns, future_columns, variance = {}, {}, None
    if effects := transformed_series.effect_values:
        offset = effects.scenario_offset if offset is None else offset + effects.scenario_offset
        if not model.reads_regressors:
            offset, variance = offset + effects.total_offset, effects.variance
        else:
            past_columns = {name: values[:length].copy() for name, values in effects.columns.items()}
            future_columns = {name: values[length:].copy() for name, values in effects.columns.items()}
            if not model.baseline:
                offset, variance = offset + effects.fixed_offset, effects.variance

    def build_history(y: Floats, seasons: tuple[float, ...], removed_periods: tuple[float, ...]) -> History:
        return History(
            y,
            series.observed.copy(),
            series.start,
            context.design.calendar,
            seasons,
            past_columns,
            transform.changes_zero,
            removed_periods,
            is_mean_reverting,
        )

    y = y.copy() if offset is None else y - offset[:length]
    history = build_history(y, seasons := transformed_series.preprocessing.seasons, ())
    if removed_periods := model.get_periods_to_remove(history):
        seasonal_component = estimate_seasonal_component(
            y, series.start, len(ticks) - length, seasons, removed_periods, decomposition_cache
        )
        remaining_periods = tuple(period for period in seasons if period not in removed_periods)
        history = build_history(y - seasonal_component[:length], remaining_periods, removed_periods)
        offset = seasonal_component if offset is None else offset + seasonal_component
    future = Future(ticks[length:].copy(), QUANTILE_LEVELS, future_columns)
    return ModelInput(history, future, transform, offset, context.zero_mask, variance)


def _check_shape(forecast: object, level_count: int, horizon: int) -> None:
    """Raise FitError unless `forecast` has the expected shapes. This prevents silent broadcasting."""
    if not isinstance(forecast, Forecast):
        raise FitError("`forecast` must return a Forecast")
    if np.shape(forecast.mean) != (horizon,) or np.shape(forecast.quantiles) != (level_count, horizon):
        raise FitError(f"the mean needs the shape {(horizon,)}, and the quantiles {(level_count, horizon)}")
