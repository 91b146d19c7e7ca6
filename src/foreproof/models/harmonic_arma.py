"""Harmonic regression with ARIMA errors, for seasons that are long, fractional or several."""

from dataclasses import replace

import numpy as np
from pydantic import PositiveInt

from foreproof.models.arima import Arima
from foreproof.models.base import (
    FitDiagnostics,
    Forecast,
    Future,
    History,
    Model,
    Parameters,
    Periods,
    Structure,
)
from foreproof.models.harmonic import Harmonic, build_seasonal_terms
from foreproof.preprocessing.regression import (
    build_piecewise_linear_basis,
    estimate_ar1_coefficient,
    solve_least_squares,
)

_ERROR_MODEL = Arima(period=1, max_p=3, max_q=3, max_d=1)


class HarmonicArma(Model):
    reads_regressors = True

    periods: Periods | None = None  # null means the detected seasons
    max_harmonics: PositiveInt = 12

    def is_applicable(self, history: History) -> bool:
        """Require regressors or a period that STL cannot take. STL fits sharp seasonal shapes better."""
        non_stl_periods = [
            period for period in history.long_seasons if period % 1 or len(history.y) < 2 * period
        ]
        return bool(non_stl_periods or history.regressors)

    def identify(self, history: History) -> Structure:
        structure = {"orders": self._select_orders(history)}
        return structure | {"errors": _ERROR_MODEL.identify(_add_seasonal_terms(history, structure))}

    def fit(self, history: History, structure: Structure) -> Parameters:
        return _ERROR_MODEL.fit(_add_seasonal_terms(history, structure), structure["errors"])

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        terms = build_seasonal_terms(future.ticks, history.calendar, structure["orders"])
        future_with_terms = replace(future, regressors=future.regressors | terms)
        return _ERROR_MODEL.forecast(
            _add_seasonal_terms(history, structure), structure["errors"], parameters, future_with_terms
        )

    def format_label(self, structure: Structure) -> str:
        return f"{Harmonic().format_label(structure)} with {_ERROR_MODEL.format_label(structure['errors'])}"

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        diagnostics = _ERROR_MODEL.compute_diagnostics(
            _add_seasonal_terms(history, structure), structure["errors"], parameters
        )
        return replace(
            diagnostics,
            fitted=np.append(np.full(len(history.y) - len(diagnostics.fitted), np.nan), diagnostics.fitted),
        )

    def _select_orders(self, history: History) -> list[list[float]]:
        """Select each period's harmonic count by AIC.

        The terms are nearly orthogonal, so one regression with AR(1) errors scores every count.
        """
        periods = history.seasons if self.periods is None else self.periods
        count_limit = max(len(history.y) // (6 * len(periods) or 1), 1)
        max_orders = [[period, min(self.max_harmonics, int(period // 2), count_limit)] for period in periods]
        recent_history = _add_seasonal_terms(history, {"orders": max_orders})
        design = np.column_stack(
            [
                *recent_history.regressors.values(),
                *build_piecewise_linear_basis(len(recent_history.y), 0),
                recent_history.y,
            ]
        )
        rho = estimate_ar1_coefficient(
            recent_history.y - design[:, :-1] @ solve_least_squares(design[:, :-1], recent_history.y)
        )
        whitened_design = design[1:] - rho * design[:-1]
        slopes = solve_least_squares(whitened_design[:, :-1], whitened_design[:, -1])
        residual_variance = np.mean(
            (whitened_design[:, -1] - whitened_design[:, :-1] @ slopes) ** 2
        ) + 1e-20 * np.mean(recent_history.y**2)
        aic_gains = dict(
            zip(
                recent_history.regressors,
                slopes**2 * (whitened_design[:, :-1] ** 2).sum(axis=0) - 2 * residual_variance,
                strict=False,
            )
        )
        orders = []
        for period, max_count in max_orders:
            harmonic_gains = [
                sum(aic_gains.get(f"{function}_{period:g}_{k}", 0) for function in ("sin", "cos"))
                for k in range(1, int(max_count) + 1)
            ]
            orders.append([period, int(np.argmax(np.cumsum([0, *harmonic_gains])))])
        return orders


def _add_seasonal_terms(history: History, structure: Structure) -> History:
    """Return the latest rows of `history`, with the Fourier terms added to its regressors."""
    length = int(max([1000, *(4 * period for period, _ in structure["orders"])]))
    recent_rows, ticks = slice(-length, None), history.ticks[-length:]
    regressors = {name: values[recent_rows] for name, values in history.regressors.items()}
    terms = build_seasonal_terms(ticks, history.calendar, structure["orders"])
    truncated_fields = {
        "y": history.y[recent_rows],
        "observed": history.observed[recent_rows],
        "start": int(ticks[0]),
    }
    return replace(history, **truncated_fields, regressors=regressors | terms)  # type: ignore[arg-type]
