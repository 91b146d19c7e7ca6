"""Exponential smoothing: the ETS family, Holt's and Holt-Winters' methods among them.

The methods import the numerical modules lazily, so that validating settings does not load numba.
"""

import math
from functools import lru_cache
from itertools import product
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from foreproof.core.arrays import get_minimum
from foreproof.models.base import FitDiagnostics, Forecast, Future, History, Model, Parameters, Structure
from foreproof.models.ets_form import ComponentType, EtsForm

# The Akaike weight, relative to the best form's, below which a form is not averaged.
MIN_AVERAGING_ODDS = 0.01


class Ets(Model):
    """Each component that is null is selected by AICc, but a multiplicative trend is used only on request.

    A selected trend is restrained, because a large beta overfits the slope to the latest values.
    """

    error: Literal["additive", "multiplicative"] | None = None
    trend: ComponentType | None = None
    damped: bool | None = None
    season: ComponentType | None = None
    period: PositiveInt | None = None  # null means `History.period`
    average: PositiveInt = 1  # how many of the best forms to average, by their Akaike weights

    @model_validator(mode="after")
    def _check_damping_has_trend(self) -> Self:
        if self.damped and self.trend == "none":
            raise ValueError("damped needs a trend; set trend to additive, or damped to false")
        return self

    def get_periods_to_remove(self, history: History) -> tuple[float, ...]:
        if self.period or self.season:
            return ()
        # With a long period, such as 24, the seasonal states absorb changes of the level.
        return history.seasons if history.period > 12 else history.unsupported_seasons

    def is_applicable(self, history: History) -> bool:
        return not history.is_mean_reverting

    def identify(self, history: History) -> Structure:
        forms = self._list_forms(history)
        if len(forms) == 1:
            return forms[0]._asdict()
        from foreproof.models.ets_fit import score_forms

        # If the series is too short for any AICc, this takes the first form, which is the simplest.
        scores = score_forms(history, forms)
        best_index, *other_indices = sorted(range(len(forms)), key=scores.__getitem__)[: self.average]
        structure = forms[best_index]._asdict()
        for index in other_indices:
            if (odds := math.exp((scores[best_index] - scores[index]) / 2)) > MIN_AVERAGING_ODDS:
                structure.setdefault("others", []).append(forms[index]._asdict() | {"odds": odds})
        return structure

    def fit(self, history: History, structure: Structure) -> Parameters:
        from foreproof.models.ets_fit import fit_ets

        parameters = fit_ets(history, EtsForm.from_structure(structure))
        for form in map(EtsForm.from_structure, structure.get("others", ())):
            parameters |= fit_ets(history, form, is_prefixed=True)
        return parameters

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        from foreproof.models.ets_forecast import forecast_ets

        average = forecast_ets(history, EtsForm.from_structure(structure), parameters, future)
        total_odds = 1.0
        for other_structure in structure.get("others", ()):
            form = EtsForm.from_structure(other_structure)
            rows = forecast_ets(history, form, parameters, future, is_prefixed=True)
            total_odds += other_structure["odds"]
            average += other_structure["odds"] / total_odds * (rows - average)
        return Forecast(average[0], average[1:])

    def format_label(self, structure: Structure) -> str:
        return " + ".join(
            str(EtsForm.from_structure(member)) for member in (structure, *structure.get("others", ()))
        )

    def list_candidates(self, history: History) -> list[tuple[str, str, float]]:
        from foreproof.models.ets_fit import score_forms

        forms = self._list_forms(history)
        scored_forms = zip(forms, score_forms(history, forms), strict=True)
        return [(str(form), "aicc", score) for form, score in scored_forms if math.isfinite(score)]

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        """Return the diagnostics of the best form only."""
        from foreproof.models.ets_forecast import compute_ets_diagnostics

        return compute_ets_diagnostics(history, EtsForm.from_structure(structure), parameters)

    def _list_forms(self, history: History) -> tuple[EtsForm, ...]:
        """Return the forms that the settings and the data allow, the simplest first."""
        from foreproof.models.ets_fit import check_history

        is_positive = bool(not history.rescaled and len(history.y) and get_minimum(history.y) > 0)
        period = self.period or history.period
        components = self.error, self.trend, self.damped, self.season
        forms = _generate_forms(*components, period, is_positive, len(history.y))
        check_history(history, forms[0])
        return forms


@lru_cache(maxsize=1024)
def _generate_forms(
    error: ComponentType | None,
    trend: ComponentType | None,
    damped: bool | None,
    season: ComponentType | None,
    period: int,
    is_positive: bool,
    length: int,
) -> tuple[EtsForm, ...]:
    """Return the simplest form and the others that `length` allows. A None component may have any type."""
    component_types: list[ComponentType] = ["none", "additive", "multiplicative"]
    component_types = component_types[: 2 + is_positive]
    errors = [error] if error else component_types[1:]
    trends = [trend] if trend else component_types[:2]
    dampings = [False, True] if damped is None else [damped]
    seasons = component_types[:1] if period == 1 else [season] if season else component_types
    forms = [
        EtsForm(
            error_type, trend_type, is_damped, season_type, 1 if season_type == "none" else period, not trend
        )
        for season_type, trend_type, is_damped, error_type in product(seasons, trends, dampings, errors)
        if not (is_damped and trend_type == "none")
    ]
    # An additive error with a multiplicative season is numerically unstable, so it must be requested.
    stable_forms = [form for form in forms if (form.error, form.season) != ("additive", "multiplicative")]
    simplest_form, *other_forms = stable_forms or forms
    return simplest_form, *(form for form in other_forms if form.min_length <= length)
