"""Intermittent demand models, which smooth the demand probability and the demand size separately."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from foreproof.core.arrays import get_minimum
from foreproof.core.errors import FitError
from foreproof.core.quantiles import get_level_array
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure

_ALPHA_GRID = np.array([0.02, 0.05, 0.1, 0.2, 0.3])


class _Intermittent(Model):
    """Each step is zero, or else a past demand size rescaled to the current level.

    Most medians are zero, so use `mean`.
    """

    smooths_intervals: ClassVar[bool]
    alpha: float | None = Field(default=None, gt=0, le=1)  # null minimises the squared error

    def is_applicable(self, history: History) -> bool:
        return not history.seasons and history.intermittent

    def fit(self, history: History, structure: Structure) -> Parameters:
        from foreproof.kernels.intermittent import select_alpha

        if get_minimum(history.y) < 0:
            raise FitError(
                "an intermittent demand model needs values that are zero or positive, with no transform"
            )
        return {"alpha": self.alpha or select_alpha(history.y, _ALPHA_GRID, self.smooths_intervals)}

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        from foreproof.kernels.intermittent import compute_demand_forecast, compute_demand_rates

        _, probability, demand_size = compute_demand_rates(
            history.y, parameters["alpha"], self.smooths_intervals
        )
        levels = get_level_array(future.probabilities)
        rows = compute_demand_forecast(np.sort(history.y), probability, demand_size, levels, future.horizon)
        return Forecast(rows[0], rows[1:])

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        from foreproof.kernels.intermittent import compute_demand_rates

        return FitDiagnostics(compute_demand_rates(history.y, parameters["alpha"], self.smooths_intervals)[0])


class Croston(_Intermittent):
    """Croston's (1972) smoothed inter-demand interval, with Syntetos and Boylan's (2005) correction."""

    smooths_intervals = True

    def format_label(self, structure: Structure) -> str:
        return "Croston-SBA"


class Tsb(_Intermittent):
    """Teunter, Syntetos and Babai (2011): the probability is updated at every step, so it can decay."""

    smooths_intervals = False

    def format_label(self, structure: Structure) -> str:
        return "TSB"
