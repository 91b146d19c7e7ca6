"""STL removes every seasonal component, and ETS or ARIMA forecasts the adjusted series."""

from typing import Literal

from foreproof.models.arima import Arima
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure
from foreproof.models.ets import Ets

_ADJUSTED_SERIES_MODELS: dict[str, Model] = {
    "ets": Ets(season="none", error="additive"),
    "arima": Arima(period=1),
}


class Stl(Model):
    model: Literal["ets", "arima"] = "ets"

    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        return history.seasons

    def is_applicable(self, history: History) -> bool:
        return bool(history.removed)

    def identify(self, history: History) -> Structure:
        return _ADJUSTED_SERIES_MODELS[self.model].identify(history)

    def fit(self, history: History, structure: Structure) -> Parameters:
        return _ADJUSTED_SERIES_MODELS[self.model].fit(history, structure)

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        return _ADJUSTED_SERIES_MODELS[self.model].forecast(history, structure, parameters, future)

    def format_label(self, structure: Structure) -> str:
        return f"STL with {_ADJUSTED_SERIES_MODELS[self.model].format_label(structure)}"

    def list_candidates(self, history: History) -> list[tuple[str, str, float]]:
        return _ADJUSTED_SERIES_MODELS[self.model].list_candidates(history)

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        return _ADJUSTED_SERIES_MODELS[self.model].compute_diagnostics(history, structure, parameters)
