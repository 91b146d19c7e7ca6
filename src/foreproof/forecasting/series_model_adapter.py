"""Run a single-series `Model` on each series of a batch, and return its forecasts in the user's units."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from foreproof.core.errors import NOT_FINITE_CAUSE
from foreproof.core.quantiles import QUANTILE_LEVELS, get_normal_scores
from foreproof.forecasting.fit_errors import classify_fit_error
from foreproof.forecasting.model_input import ModelInput
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ModelSpec
from foreproof.models.base import Forecast
from foreproof.models.forecaster import ForecastBatch
from foreproof.preprocessing.transform import compute_inverse_mean, invert_boxcox

_LOWER_DECILE, _UPPER_DECILE = QUANTILE_LEVELS.index(0.1), QUANTILE_LEVELS.index(0.9)
# With a large variance, the mean of a lognormal lies far beyond the training values. So the bias correction
# stops at this multiple of the uncorrected mean, or at the largest training value if that is higher.
_MAX_MEAN_CORRECTION = 3.0


def forecast_series_model(model: ModelSpec, states: Sequence[SeriesState], step_count: int) -> ForecastBatch:
    forecasts, inputs = ForecastBatch.allocate([state.id for state in states], step_count), {}
    # Each step runs for all series in turn, which keeps its code in the processor's caches. A user's model
    # may keep state from `fit` to `forecast`, so `SeriesState.forecast` runs all its steps for one series.
    preliminary_steps = (SeriesState.identify, SeriesState.fit) if model.is_builtin else ()
    for run_step in *preliminary_steps, SeriesState.forecast:
        for index, state in enumerate(states):
            if state.id in forecasts.failures:
                continue
            try:
                if isinstance(result := run_step(state, model), Forecast):
                    forecasts.mean[index], forecasts.quantiles[index] = result.mean, result.quantiles
                    inputs[index] = state.get_model_input(model)
            except Exception as error:
                forecasts.failures[state.id], is_deterministic = classify_fit_error(error)
                if not is_deterministic:
                    forecasts.transient_failure_ids.add(state.id)
    _invert_transforms(forecasts, inputs, states)
    for index in np.isnan(forecasts.quantiles[:, 0, 0]).nonzero()[0].tolist():  # NaN would mean no forecast
        forecasts.failures.setdefault(states[index].id, NOT_FINITE_CAUSE)
    return forecasts


def _invert_transforms(
    forecasts: ForecastBatch, inputs: dict[int, ModelInput], states: Sequence[SeriesState]
) -> None:
    """Convert each series of `forecasts` that has an entry in `inputs` to the user's units, in place."""
    indices_by_power = defaultdict(list)
    for index, model_input in inputs.items():
        if model_input.transform.power is not None:
            indices_by_power[model_input.transform.power].append(index)
    for power, indices in indices_by_power.items():
        transforms, rows = [inputs[index].transform for index in indices], np.array(indices)
        units, shifts = np.array([(transform.unit, transform.shift) for transform in transforms]).T[
            :, :, None
        ]
        quantiles = forecasts.quantiles[rows]
        spread = quantiles[:, _UPPER_DECILE] - quantiles[:, _LOWER_DECILE]
        deviation = spread / (2 * get_normal_scores()[_UPPER_DECILE])
        mean = compute_inverse_mean(forecasts.mean[rows], deviation, power)
        limit = _MAX_MEAN_CORRECTION * invert_boxcox(forecasts.mean[rows], power)
        for row in (mean > limit).any(axis=1).nonzero()[0].tolist():
            max_ratio = (states[indices[row]].series.y.max() + shifts[row]) / units[row]
            mean[row] = np.minimum(mean[row], np.maximum(limit[row], max_ratio))
        forecasts.mean[rows] = mean * units - shifts
        forecasts.quantiles[rows] = invert_boxcox(quantiles, power) * units[:, None] - shifts[:, None]
    for index, model_input in inputs.items():
        if (zero_mask := model_input.zero_mask) is not None:
            is_zero = zero_mask[model_input.future.ticks % len(zero_mask)]
            forecasts.mean[index, is_zero] = forecasts.quantiles[index, :, is_zero] = 0
