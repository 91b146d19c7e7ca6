"""Options that only the published studies need: `best` schemes, `score_gaps` and `_transformed` metrics."""

import numpy as np

from foreproof.backtest.windows import BacktestWindow
from foreproof.core.arrays import Floats
from foreproof.core.quantiles import get_interval_probabilities, interpolate_quantiles
from foreproof.core.regular_series import RegularSeries, compute_mase_scale
from foreproof.forecasting.base_forecasts import BaseForecast, compute_base_forecasts, create_series_state
from foreproof.forecasting.fit_errors import FitFailure, call_capturing_cause
from foreproof.forecasting.series_source import SeriesSource
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.forecasting.window import TrainingSeries
from foreproof.preprocessing.transform import Transform
from foreproof.scoring.metrics import TRANSFORMED_SUFFIX, ForecastErrors, compute_metric


def interpolate_gaps(source: SeriesSource) -> Floats:
    """Return the series' values with each inner gap filled linearly."""
    is_observed = ~np.isnan(source.series.y)
    return np.interp(source.ticks, source.ticks[is_observed], source.series.y[is_observed], np.nan, np.nan)


@np.errstate(all="ignore")
def get_transformed_scale(
    training: TrainingSeries, state: SeriesState | FitFailure, season: int
) -> tuple[float, ...]:
    """Return the power (NaN for none), shift and unit of the shared transform, and MASE's scale under it."""
    if isinstance(state, SeriesState) and call_capturing_cause(state.get_preprocessing) is None:
        transform = state.get_preprocessing().transform
        if transform.power is not None:
            scale = compute_mase_scale(transform.rescale(training.rows.y), season)
            return transform.power, transform.shift, transform.unit, scale
    return np.nan, 0.0, 1.0, compute_mase_scale(training.rows.y, season)


def forecast_with_best_window(
    spec: ForecastSpec,
    model: ModelSpec,
    source: SeriesSource,
    window: BacktestWindow,
    metric: str,
    levels: tuple[float, ...],
) -> BaseForecast:
    """Forecast `window` with the structure and parameters of its candidate that has the lowest `metric`."""
    scored_states, failures, known_rows = [], [], source.get_known_rows(window)
    for candidate in window.candidates:
        training = source.get_training_series(candidate)
        state = create_series_state(spec, training)
        (result,) = compute_base_forecasts(spec, model, [state], candidate.horizon)
        if result.quantiles is not None and isinstance(state, SeriesState):
            loss = _compute_loss(known_rows, candidate, training, state, result.quantiles, metric, levels)
            scored_states.append((loss, state))
        elif result.failure:
            failures.append(result)
    if not scored_states:
        return failures[0] if failures else BaseForecast()
    _, best_state = min(scored_states, key=lambda pair: pair[0])
    state = create_series_state(spec, source.get_training_series(window))
    if isinstance(state, SeriesState):
        state.preprocessings, state.memberships = best_state.preprocessings, best_state.memberships
        state.structures, state.parameters = best_state.structures, best_state.parameters
    return compute_base_forecasts(spec, model, [state], window.horizon)[0]


def _compute_loss(
    known_rows: RegularSeries,
    window: BacktestWindow,
    training: TrainingSeries,
    state: SeriesState,
    quantiles: Floats,
    metric: str,
    levels: tuple[float, ...],
) -> float:
    first_row = window.cutoff + 1 - known_rows.start
    y = known_rows.y[first_row : first_row + window.horizon]
    test_rows = np.flatnonzero(~np.isnan(y) & (np.arange(len(y)) >= window.gap))
    if not len(test_rows):
        return np.inf
    quantiles = quantiles[:, test_rows + window.cutoff - training.origin]
    y, quantiles = y[test_rows], interpolate_quantiles(quantiles, (0.5, *get_interval_probabilities(levels)))
    scale = compute_mase_scale(training.rows.y, state.spec.calendar.season)
    if metric.endswith(TRANSFORMED_SUFFIX):
        power, shift, unit, scale = get_transformed_scale(training, state, state.spec.calendar.season)
        if not np.isnan(power):
            with np.errstate(all="ignore"):
                y, quantiles = map(Transform(power, shift, unit).rescale, (y, quantiles))
    errors = ForecastErrors.from_quantiles(y, quantiles, levels, np.array([0]), np.array([scale]))
    total, weight = compute_metric(metric, errors)
    return float(total[0] / weight[0]) if weight[0] else np.inf
