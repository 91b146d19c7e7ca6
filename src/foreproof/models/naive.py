"""Baselines: the last value, the last season, and the line through the first and last values."""

import numpy as np
from pydantic import PositiveInt

from foreproof.core.arrays import Floats, is_all_true
from foreproof.diagnostics.random_walk import is_random_walk
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure


class Naive(Model):
    """A random walk."""

    baseline = True
    reads_regressors = True  # it ignores them, so their effects remain in the series

    def is_applicable(self, history: History) -> bool:
        has_no_structure = type(self) is Naive and not history.seasons and not history.regressors
        return has_no_structure and is_random_walk(history.y[history.observed])

    def fit(self, history: History, structure: Structure) -> Parameters:
        differences = _compute_observed_differences(history, structure.get("lag", 1))
        # With one value there is no difference to measure, so the standard deviation is half that value.
        return {
            "variance": float(
                differences.dot(differences) / len(differences) if len(differences) else history.y[0] ** 2 / 4
            )
        }

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        trailing_gap = _count_trailing_gap(history)
        steps = np.arange(1.0 + trailing_gap, future.horizon + 1 + trailing_gap)
        mean = history.y[-1 - trailing_gap] + parameters.get("drift", 0.0) * steps
        variance = parameters["variance"] * steps
        if "drift_variance" in parameters:
            variance += parameters["drift_variance"] * steps**2
        return Forecast.normal(mean, variance, future)

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        lag = structure.get("lag", 1)
        fitted_values = np.full(len(history.y), np.nan)
        fitted_values[lag:] = history.y[:-lag] + parameters.get("drift", 0.0)
        return FitDiagnostics(fitted_values)


class Drift(Naive):
    """A random walk that has its mean difference as drift."""

    def fit(self, history: History, structure: Structure) -> Parameters:
        y = history.y[: len(history.y) - _count_trailing_gap(history)]
        differences = y[1:] - y[:-1]
        difference_count = max(len(differences), 1)
        drift = float(y[-1] - y[0]) / difference_count
        differences -= drift
        variance = float(differences.dot(differences)) / max(difference_count - 1, 1)
        return {"drift": drift, "variance": variance, "drift_variance": variance / difference_count}


class SeasonalNaive(Naive):
    """Each step repeats the same step of the last season."""

    period: PositiveInt | None = None  # null means the calendar's usual season

    def identify(self, history: History) -> Structure:
        lag = self.period or history.calendar.season
        return {"lag": lag if len(history.y) >= lag else 1}

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        lag = structure["lag"]
        cycles, phases = np.divmod(np.arange(lag, lag + future.horizon), lag)
        return Forecast.normal(history.y[-lag:][phases], parameters["variance"] * cycles, future)

    def format_label(self, structure: Structure) -> str:
        return f"Seasonal naive ({structure['lag']})"


def _count_trailing_gap(history: History) -> int:
    return 0 if history.observed[-1] else int(history.observed[::-1].argmax())


def _compute_observed_differences(history: History, lag: int) -> Floats:
    if len(history.y) <= lag:
        lag = 1
    differences = history.y[lag:] - history.y[:-lag]
    if is_all_true(history.observed):
        return differences
    is_observed = history.observed[lag:] & history.observed[:-lag]
    return differences[is_observed] if is_observed.any() else differences
