"""Fit a panel model at one cutoff."""

from typing import cast

import numpy as np

from foreproof.core.errors import NO_OBSERVATION_CAUSE, FitError
from foreproof.forecasting.base_forecasts import FittedPanelModel, create_series_state
from foreproof.forecasting.fit_errors import classify_fit_error
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.forecasting.window import EvaluationWindow, TrainingSeries
from foreproof.forecasting.window_batch import build_window_batch, check_batch_series
from foreproof.models.forecaster import Forecaster, ModelArtifact
from foreproof.storage.series_table import BATCH_SERIES


def get_refit_window(model: ModelSpec, window: EvaluationWindow, panel_start: int) -> EvaluationWindow:
    """Return the window whose fit `window` uses. It depends on the calendar, and on no other window."""
    history_length = min(window.cutoff + 1 - panel_start, window.max_training_length or np.inf)
    interval = cast(Forecaster, model.model).get_refit_interval(int(history_length), window.horizon)
    cutoff = max(window.cutoff - window.cutoff % max(interval, 1), panel_start)
    return EvaluationWindow(cutoff, window.horizon, window.max_training_length)


def fit_panel_model(spec: ForecastSpec, model: ModelSpec, sample: list[TrainingSeries]) -> FittedPanelModel:
    """`sample` holds the training series of one window."""
    results = (check_batch_series(create_series_state(spec, series)) for series in sample)
    states = [result for result in results if isinstance(result, SeriesState)]
    try:
        if not states:
            raise FitError(NO_OBSERVATION_CAUSE)
        horizon = sample[0].window.horizon
        batches = [
            build_window_batch(spec, states[first_index : first_index + BATCH_SERIES], horizon)
            for first_index in range(0, len(states), BATCH_SERIES)
        ]
        forecaster = cast(Forecaster, model.model)
        with np.errstate(all="ignore"):
            artifact = (forecaster.fit_optional_panel if model.is_optional else forecaster.fit_panel)(batches)
        if not (
            isinstance(artifact, ModelArtifact)
            and all(type(file) is bytes for file in artifact.files.values())
        ):
            raise FitError("`fit_panel` must return a ModelArtifact whose files are bytes")
    except Exception as error:
        return classify_fit_error(error)
    return artifact
