"""The Theta method, in Hyndman and Billah's (2003) form: simple smoothing with a fraction of the trend."""

from functools import lru_cache

import numpy as np
from pydantic import Field

from foreproof.core.arrays import Floats
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure
from foreproof.models.ets import Ets

_SIMPLE_SMOOTHING = Ets(error="additive", trend="none", season="none")


class Theta(Model):
    theta: float = Field(default=2, ge=1)  # the forecast keeps 1 - 1 / theta of the least-squares slope

    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        return history.seasons

    def is_applicable(self, history: History) -> bool:
        return not (history.intermittent or history.is_mean_reverting)

    def identify(self, history: History) -> Structure:
        return _SIMPLE_SMOOTHING.identify(history)

    def fit(self, history: History, structure: Structure) -> Parameters:
        parameters = _SIMPLE_SMOOTHING.fit(history, structure)
        centred_time, sum_of_squares = _get_centred_time(len(history.y))
        slope = centred_time.dot(history.y - history.y[0]) / sum_of_squares
        return parameters | {"drift": float(slope) * (1 - 1 / self.theta)}

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        level = _SIMPLE_SMOOTHING.forecast(history, structure, parameters, future)
        trend = parameters["drift"] * (
            np.arange(future.horizon) + _compute_level_lag(parameters["alpha"], len(history.y))
        )
        return Forecast(level.mean + trend, level.quantiles + trend)

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        level = _SIMPLE_SMOOTHING.compute_diagnostics(history, structure, parameters)
        trend = parameters["drift"] * _compute_level_lag(parameters["alpha"], np.arange(len(history.y)))
        return FitDiagnostics(level.fitted + trend)


@lru_cache(maxsize=64)
def _get_centred_time(length: int) -> tuple[Floats, float]:
    """Return the row indices minus their mean, and their sum of squares."""
    centred_time = np.arange((1 - length) / 2, length / 2)
    return centred_time, centred_time.dot(centred_time)


def _compute_level_lag(alpha: float, observation_count: int | np.ndarray) -> float | np.ndarray:
    """Return the number of steps by which the smoothed level lags a linear trend."""
    return (1 - (1 - alpha) ** observation_count) / alpha
