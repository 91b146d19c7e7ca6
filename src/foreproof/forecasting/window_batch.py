"""The `PanelBatch` of some series in one window."""

from collections.abc import Sequence

import numpy as np

from foreproof.forecasting.fit_errors import FitFailure, classify_fit_error
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.models.forecaster import PanelBatch


@np.errstate(all="ignore")
def check_batch_series(state: SeriesState | FitFailure) -> SeriesState | FitFailure:
    """Return the failure if `state.batch_series` raises, so that it cannot fail the rest of a batch."""
    try:
        _ = isinstance(state, SeriesState) and state.batch_series
    except Exception as error:
        return classify_fit_error(error)
    return state


def build_window_batch(spec: ForecastSpec, states: Sequence[SeriesState], horizon: int) -> PanelBatch:
    """The series are copies, since a state's `y` can be a view of the values that the backtest scores."""
    return PanelBatch(
        series_ids=[state.id for state in states],
        series=[state.batch_series.copy() for state in states],
        attributes=[state.keys for state in states],
        calendar=spec.calendar,
        horizon=horizon,
        regressor_names=spec.regressors,
        country=spec.country,
        periods=spec.effects.periods,
    )
