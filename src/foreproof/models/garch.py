"""ARIMA for the mean and GARCH(1,1) for its errors, so that intervals follow volatility."""

from typing import Any

import numpy as np

from foreproof.core.errors import FitError
from foreproof.core.quantiles import get_normal_scores
from foreproof.models.arima import Arima
from foreproof.models.base import Forecast, Future, History, Parameters, Structure

_MIN_LENGTH, _MAX_LENGTH = 50, 5000


class Garch(Arima):
    def is_applicable(self, history: History) -> bool:
        return len(history.y) >= 4 * _MIN_LENGTH

    def fit(self, history: History, structure: Structure) -> Parameters:
        if len(history.y) < _MIN_LENGTH:
            raise FitError(f"too short for GARCH, which needs {_MIN_LENGTH} values and has {len(history.y)}")
        parameters = super().fit(history, structure)
        if not parameters["sigma"]:
            raise FitError("the errors are all zero, so GARCH cannot be fitted")
        fit_result = self._build_volatility_model(history, structure, parameters).fit(
            disp="off", show_warning=False
        )
        if fit_result.convergence_flag:
            raise FitError("the GARCH likelihood did not converge")
        omega, alpha, beta = map(float, fit_result.params)
        return parameters | {"omega": omega * parameters["sigma"] ** 2, "alpha": alpha, "beta": beta}

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        sigma = parameters["sigma"]
        garch_parameters = [parameters["omega"] / sigma**2, parameters["alpha"], parameters["beta"]]
        model = self._build_volatility_model(history, structure, parameters).fix(garch_parameters)
        innovation_variances = model.forecast(horizon=future.horizon, reindex=False).variance.to_numpy()[-1]
        # The increments of ARIMA's forecast variance are the squared weights of its MA representation.
        arima_forecast = super().forecast(
            history, structure, parameters, Future(future.ticks, (0.9,), future.regressors)
        )
        squared_weights = np.diff(
            ((arima_forecast.quantiles[0] - arima_forecast.mean) / get_normal_scores((0.9,))) ** 2, prepend=0
        )
        return Forecast.normal(
            arima_forecast.mean, np.convolve(squared_weights, innovation_variances)[: future.horizon], future
        )

    def format_label(self, structure: Structure) -> str:
        return f"{super().format_label(structure)} with GARCH(1,1)"

    def _build_volatility_model(self, history: History, structure: Structure, parameters: Parameters) -> Any:
        """Return an `arch` model of the standardised errors. Its optimiser is sensitive to their scale."""
        from arch import arch_model

        fitted_values = self.compute_diagnostics(history, structure, parameters).fitted
        errors = (history.y - fitted_values) / parameters["sigma"]
        return arch_model(
            errors[np.isfinite(errors) & history.observed][-_MAX_LENGTH:], mean="zero", rescale=False
        )
