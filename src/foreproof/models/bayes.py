"""A local level, a damped local slope and a long-run drift, averaged over their posterior.

A short series barely identifies the smoothing parameters, so this model averages over a grid of them. It
takes the local and global trends from Smyl and others (2025), with closed-form integrals instead of sampling.
All inference happens while filtering the history, so it stores no parameters.
"""

from itertools import product

import numpy as np

from foreproof.core.arrays import get_range
from foreproof.core.errors import FitError
from foreproof.models.base import Forecast, Future, History, Model, Parameters, Structure

_ALPHAS, _BETA_RATIOS = (0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0), (0, 0.03, 0.1, 0.3)
_DAMPINGS, _DRIFT_PRIORS = (0.6, 0.9), (0.05, 0.3, 1.5, 30)
_TRENDING_GRID = [
    (alpha, alpha * ratio, phi) for alpha, ratio, phi in product(_ALPHAS, _BETA_RATIOS, _DAMPINGS)
]
# A negative beta cancels a fraction of each error over the next steps, which gives mean reversion.
_REVERTING_GRID = [
    (alpha, -alpha * ratio * (1 - phi) / phi, phi)
    for alpha, ratio, phi in product((0.6, 1), (0.8, 0.98), (0.6, 0.8, 0.93))
]
_PARAMETER_GRID = np.array(
    [(*point, prior) for point in _TRENDING_GRID + _REVERTING_GRID for prior in _DRIFT_PRIORS]
)
_TEMPERING_EXPONENT = 0.7  # the exponent of the evidence; below 1 because every grid point is misspecified
_MAX_LENGTH = 1000


class Bayes(Model):
    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        return history.seasons

    def is_applicable(self, history: History) -> bool:
        return not (history.intermittent or history.is_mean_reverting)

    def fit(self, history: History, structure: Structure) -> Parameters:
        if len(history.y) < 3:
            raise FitError(f"too short for the Bayesian trend, which needs 3 values and has {len(history.y)}")
        return {}

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        from foreproof.kernels import bayes_trend

        y = history.y[-_MAX_LENGTH:]
        minimum, maximum = get_range(y)
        if not (scale := maximum - minimum):
            return Forecast.normal(np.full(future.horizon, y[-1]), np.zeros(future.horizon), future)
        normalised_y = (y - y[-1]) / scale
        weights, variance_ratio = bayes_trend.compute_error_weights(
            normalised_y, y if not history.rescaled and minimum > 0 else np.ones(len(y))
        )
        grid = _PARAMETER_GRID.copy()
        # The narrowest prior represents zero drift, so it must stay below the drift's standard error.
        grid[:: len(_DRIFT_PRIORS), 3] = min(_DRIFT_PRIORS[0], 0.3 / np.sqrt(len(y)))
        posterior = bayes_trend.compute_trend_posterior(normalised_y, weights, grid)
        mean, innovation_variance, parameter_variance = bayes_trend.compute_trend_moments(
            grid, posterior, _TEMPERING_EXPONENT, future.horizon
        )
        normalised_forecast = Forecast.normal(
            mean, variance_ratio * innovation_variance + parameter_variance, future
        )
        return Forecast(
            y[-1] + scale * normalised_forecast.mean, y[-1] + scale * normalised_forecast.quantiles
        )

    def format_label(self, structure: Structure) -> str:
        return "Bayesian trend"
