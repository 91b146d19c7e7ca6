"""Seasonal ARIMA by exact maximum likelihood, alone or as the errors of a regression.

The methods import the numerical modules lazily, so that validating settings does not load numba.
"""

import math
from typing import ClassVar

from foreproof.models.arima_order import ArimaOrder
from foreproof.models.arima_settings import ArimaSettings
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure


class Arima(ArimaSettings, Model):
    reads_regressors: ClassVar[bool] = True

    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        return history.unsupported_seasons if {self.period, self.p, self.P, self.D, self.Q} == {None} else ()

    def identify(self, history: History) -> Structure:
        if fixed_order := self._get_fixed_order(self.period or history.period):
            return fixed_order._asdict()
        from foreproof.models.arima_search import search_orders

        # If every candidate is rejected this takes the first, which is the simplest.
        order, _, partials = min(search_orders(self, history), key=lambda candidate: candidate.score)
        if partials is None or None not in (self.p, self.q):  # fixed orders are fitted by multistart
            return order._asdict()
        return order._asdict() | {"start": partials.tolist()}

    def fit(self, history: History, structure: Structure) -> Parameters:
        from foreproof.models.arima_fit import fit_arima

        return fit_arima(history, ArimaOrder.from_structure(structure), structure.get("start"))

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        from foreproof.models.arima_fit import forecast_arima

        return forecast_arima(history, ArimaOrder.from_structure(structure), parameters, future)

    def format_label(self, structure: Structure) -> str:
        return str(ArimaOrder.from_structure(structure))

    def list_candidates(self, history: History) -> list[tuple[str, str, float]]:
        if self._get_fixed_order(self.period or history.period):
            return []
        from foreproof.models.arima_search import search_orders

        return [
            (str(candidate.order), self.criterion, candidate.score)
            for candidate in search_orders(self, history)
            if math.isfinite(candidate.score)
        ]

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        from foreproof.models.arima_fit import compute_arima_diagnostics

        return compute_arima_diagnostics(history, ArimaOrder.from_structure(structure), parameters)

    def _get_fixed_order(self, period: int) -> ArimaOrder | None:
        """Return the order if the settings fix all of it, or else None."""
        seasonal_orders = (self.P, self.D, self.Q) if period > 1 else (0, 0, 0)
        constant = self.d == seasonal_orders[1] == 0 if self.constant is None else self.constant
        values = self.p, self.d, self.q, *seasonal_orders, period, constant
        return None if None in values else ArimaOrder._make(values)
