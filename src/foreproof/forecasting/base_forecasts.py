"""Each model's forecasts for some series in one window. The backtest and the final forecast share it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import NOT_FINITE_CAUSE, FitError
from foreproof.core.quantiles import QUANTILE_LEVELS
from foreproof.forecasting.fit_errors import FitFailure, call_capturing_cause, classify_fit_error
from foreproof.forecasting.series_model_adapter import forecast_series_model
from foreproof.forecasting.series_preprocessing import impute_training_rows
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.forecasting.window import TrainingSeries
from foreproof.forecasting.window_batch import build_window_batch, check_batch_series
from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact

FittedPanelModel = ModelArtifact | FitFailure
_NO_ARTIFACT = ModelArtifact()


class BaseForecast(NamedTuple):
    """One model on one series, before postprocessing. A skipped model has no values and no failure."""

    mean: Floats | None = None  # by step
    quantiles: Floats | None = None  # by level and step
    is_member: bool = False  # of the ensemble
    training_length: int = 0  # after imputation
    failure: FitFailure | None = None


NO_FORECAST = BaseForecast()


@np.errstate(all="ignore")
def create_series_state(spec: ForecastSpec, training_series: TrainingSeries) -> SeriesState | FitFailure:
    try:
        series = impute_training_rows(spec, training_series.rows)
    except Exception as error:
        return classify_fit_error(error)
    return SeriesState(spec, training_series.id, series, training_series.step_count, training_series.keys)


@np.errstate(all="ignore")
def compute_base_forecasts(
    spec: ForecastSpec,
    model: ModelSpec,
    states: Sequence[SeriesState | FitFailure],
    horizon: int,
    artifact: FittedPanelModel | None = None,
) -> list[BaseForecast]:
    """Return a result for each of `states`. `horizon` is the window's, and `artifact` a panel model's fit."""
    results = [NO_FORECAST] * len(states)
    if isinstance(model.model, Forecaster):
        states = [check_batch_series(state) for state in states]
    valid_states = {index: state for index, state in enumerate(states) if isinstance(state, SeriesState)}
    if not isinstance(model.model, Forecaster):
        _preprocess_states(list(valid_states.values()), spec.model_variants[model.name])
    is_applicable = _build_membership_test(spec, model, list(valid_states.values()), horizon)
    groups: dict[int, list[tuple[int, bool]]] = defaultdict(list)  # (index, is_member) by step count
    for index, state in enumerate(states):
        if isinstance(state, FitFailure):
            results[index] = BaseForecast(failure=state)
            continue
        try:
            is_member = is_applicable(state)
        except Exception as error:
            results[index] = BaseForecast(failure=classify_fit_error(error))
            continue
        if is_member or not model.is_optional:
            groups[state.step_count].append((index, is_member))
    for group in groups.values():
        group_states = [valid_states[index] for index, _ in group]
        forecasts = _forecast_batch(model, artifact or _NO_ARTIFACT, group_states, horizon)
        for (index, is_member), forecast in zip(group, forecasts, strict=True):
            if is_member and forecast.is_member:
                results[index] = forecast
            elif not model.is_optional:
                mean, quantiles, _, training_length, failure = forecast
                results[index] = BaseForecast(mean, quantiles, False, training_length, failure)
    return results


def _preprocess_states(states: list[SeriesState], variant: str) -> None:
    """As in `forecast_series_model`, each step runs for all series. `is_member` reports any failure."""
    pending_states = [state for state in states if variant not in state.preprocessings]
    for run_step in SeriesState.get_context_series, SeriesState.get_preprocessing:
        for state in pending_states:
            call_capturing_cause(run_step, state, variant)


def _build_membership_test(
    spec: ForecastSpec, model: ModelSpec, states: list[SeriesState], horizon: int
) -> Callable[[SeriesState], bool]:
    if not isinstance(forecaster := model.model, Forecaster):
        return lambda state: state.is_member(model)
    batch = build_window_batch(spec, states, horizon)
    series_by_id = dict(zip(batch.series_ids, batch.series, strict=True))
    return lambda state: bool(forecaster.is_applicable(series_by_id[state.id], batch))


def _forecast_batch(
    model: ModelSpec, artifact: FittedPanelModel, states: list[SeriesState], horizon: int
) -> list[BaseForecast]:
    """All of `states` have the same `step_count`."""
    step_count = states[0].step_count
    if not isinstance(model.model, Forecaster):
        return list(_split_forecast_batch(forecast_series_model(model, states, step_count), states))
    if isinstance(artifact, FitFailure):
        return [BaseForecast(is_member=True, failure=artifact)] * len(states)
    try:
        batch = build_window_batch(states[0].spec, states, horizon)
        batch_forecasts = model.model.forecast_batch(artifact, batch, step_count)
        _check_shape(batch_forecasts, len(states), step_count)
    except Exception as error:
        failure = classify_fit_error(error)
        if len(states) == 1:
            return [BaseForecast(is_member=True, failure=failure)]
        # Retry one series at a time, so that a result does not depend on the rest of the batch.
        return [_forecast_batch(model, artifact, [state], horizon)[0] for state in states]
    return list(
        map(_restore_calendar_effects, _split_forecast_batch(batch_forecasts, states), states, strict=True)
    )


def _restore_calendar_effects(forecast: BaseForecast, state: SeriesState) -> BaseForecast:
    if forecast.mean is None or forecast.quantiles is None or not state.calendar_adjustment:
        return forecast
    restore_forecast = state.calendar_adjustment.restore_forecast
    return forecast._replace(
        mean=restore_forecast(forecast.mean), quantiles=restore_forecast(forecast.quantiles)
    )


def _split_forecast_batch(
    batch_forecasts: ForecastBatch, states: list[SeriesState]
) -> Iterator[BaseForecast]:
    mean, quantiles = (
        np.asarray(batch_forecasts.mean, np.float64),
        np.asarray(batch_forecasts.quantiles, np.float64),
    )
    is_finite = np.isfinite(mean).all(axis=1) & np.isfinite(quantiles).all(axis=(1, 2))
    for index, (state, has_forecast) in enumerate(zip(states, is_finite.tolist(), strict=True)):
        is_member = state.id not in batch_forecasts.inapplicable_ids
        if cause := batch_forecasts.failures.get(state.id):
            failure = FitFailure(cause, state.id not in batch_forecasts.transient_failure_ids)
            yield BaseForecast(is_member=is_member, failure=failure)
        elif has_forecast:
            yield BaseForecast(mean[index], quantiles[index], is_member, len(state.series.y))
        elif np.isnan(quantiles[index]).all():
            yield BaseForecast(is_member=is_member)
        else:
            yield BaseForecast(is_member=is_member, failure=FitFailure(NOT_FINITE_CAUSE))


def _check_shape(batch_forecasts: object, series_count: int, step_count: int) -> None:
    if not isinstance(batch_forecasts, ForecastBatch):
        raise FitError("`forecast_batch` must return a ForecastBatch")
    shape = series_count, len(QUANTILE_LEVELS), step_count
    if np.shape(batch_forecasts.mean) != shape[::2] or np.shape(batch_forecasts.quantiles) != shape:
        raise FitError(f"the mean needs the shape {shape[::2]}, and the quantiles {shape}")
