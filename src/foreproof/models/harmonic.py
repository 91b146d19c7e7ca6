"""Regression on sines and cosines of the seasons (Fourier terms), with independent errors."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import FitError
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
from foreproof.preprocessing.periods import Period, get_day_of_year, is_within_periods
from foreproof.preprocessing.regression import build_harmonic_columns, solve_least_squares


def build_seasonal_terms(ticks: Ints, calendar: Calendar, orders: list[list[float]]) -> dict[str, Floats]:
    """Return the Fourier terms of each (period, count), omitting frequencies that an earlier period has."""
    columns: dict[str, Floats] = {}
    used_frequencies: set[float] = set()
    for period, harmonic_count in orders:
        new_orders = [
            order
            for order in range(1, int(harmonic_count) + 1)
            if round(order / period, 12) not in used_frequencies
        ]
        used_frequencies |= {round(order / period, 12) for order in new_orders}
        # A period of 365 days follows the day of the year, so that leap years do not shift it.
        is_day_of_year = period == 365 and calendar.freq == "D"
        columns |= build_harmonic_columns(
            get_day_of_year(calendar.get_tick_datetimes(ticks)) if is_day_of_year else ticks,
            period,
            new_orders,
        )
    return columns


class Harmonic(Model):
    reads_regressors = True

    periods: Periods | None = None  # null means the detected seasons
    harmonics: tuple[NonNegativeInt | None, ...] | None = None  # a count for each period; null selects it
    max_harmonics: PositiveInt = 12
    criterion: Literal["aic", "validation"] = "aic"
    validation: float = Field(default=0.25, gt=0, lt=1)  # the fraction of the training rows held out
    intercept: bool = True
    trend: bool | None = None  # linear; null means true if the data span the longest period twice
    holidays: dict[str, tuple[Period, ...]] = {}  # excluded from the fit, then corrected for
    correction: Literal["residual", "level"] = "residual"  # a holiday adds its mean residual, or mean value

    def identify(self, history: History) -> Structure:
        return self._search_orders(history)[0]

    def list_candidates(self, history: History) -> list[tuple[str, str, float]]:
        return self._search_orders(history)[1]

    def fit(self, history: History, structure: Structure) -> Parameters:
        columns = self._build_columns(history.ticks, history.calendar, structure, history.regressors)
        holiday_masks, non_holiday_mask = self._build_holiday_masks(history.ticks, history.calendar)
        if non_holiday_mask.sum() <= len(columns):
            raise FitError(f"too short: {non_holiday_mask.sum()} values for {len(columns)} coefficients")
        design = _stack_columns(columns, len(history.y))
        coefficients = solve_least_squares(design[non_holiday_mask], history.y[non_holiday_mask])
        residuals = history.y - design @ coefficients
        parameters = dict(zip(columns, coefficients.tolist(), strict=True))
        correction_values = residuals if self.correction == "residual" else history.y
        parameters |= {
            name: float(correction_values[mask].mean()) for name, mask in holiday_masks.items() if mask.any()
        }
        degrees_of_freedom = non_holiday_mask.sum() - len(columns)
        return parameters | {
            "variance": float(residuals[non_holiday_mask] @ residuals[non_holiday_mask] / degrees_of_freedom)
        }

    def forecast(
        self, history: History, structure: Structure, parameters: Parameters, future: Future
    ) -> Forecast:
        mean = self._compute_predictions(
            future.ticks, history.calendar, structure, parameters, future.regressors
        )
        # Estimating k coefficients from n rows adds about k / n of the variance.
        variance = parameters["variance"] * (1 + len(parameters) / len(history.y))
        return Forecast.normal(mean, np.full(future.horizon, variance), future)

    def format_label(self, structure: Structure) -> str:
        terms = ", ".join(f"{harmonic_count} of {period:g}" for period, harmonic_count in structure["orders"])
        return f"Harmonic ({terms or 'no season'})"

    def compute_diagnostics(
        self, history: History, structure: Structure, parameters: Parameters
    ) -> FitDiagnostics:
        columns = self._build_columns(history.ticks, history.calendar, structure, history.regressors)
        non_holiday_mask = self._build_holiday_masks(history.ticks, history.calendar)[1]
        design = _stack_columns(columns, len(history.y))[non_holiday_mask]
        row_count = int(non_holiday_mask.sum())
        standard_errors = np.sqrt(parameters["variance"] * np.diag(np.linalg.pinv(design.T @ design)))
        mle_variance = parameters["variance"] * (row_count - len(columns)) / row_count
        return FitDiagnostics(
            self._compute_predictions(
                history.ticks, history.calendar, structure, parameters, history.regressors
            ),
            -row_count / 2 * (np.log(2 * np.pi * mle_variance) + 1),
            len(columns) + 1,
            row_count,
            dict(zip(columns, standard_errors.tolist(), strict=True)),
        )

    def _search_orders(self, history: History) -> tuple[Structure, list[tuple[str, str, float]]]:
        """Select the harmonic counts by one pass of coordinate descent, the shortest period first."""
        periods = history.seasons if self.periods is None else self.periods
        fixed_counts = (None,) * len(periods) if self.harmonics is None else self.harmonics
        if len(fixed_counts) != len(periods):
            raise FitError(f"`harmonics` has {len(fixed_counts)} counts for {len(periods)} periods")
        has_trend = len(history.y) >= 2 * max(periods, default=5) if self.trend is None else self.trend
        max_counts = [
            min(self.max_harmonics, int(period // 2)) if harmonic_count is None else harmonic_count
            for period, harmonic_count in zip(periods, fixed_counts, strict=True)
        ]

        def build_structure(harmonic_counts: list[int]) -> Structure:
            orders = [
                [period, harmonic_count]
                for period, harmonic_count in zip(periods, harmonic_counts, strict=True)
            ]
            return {"orders": orders, "trend_from": history.start if has_trend else None}

        harmonic_counts = [
            min(max_count, 3) if harmonic_count is None else harmonic_count
            for max_count, harmonic_count in zip(max_counts, fixed_counts, strict=True)
        ]
        scored_candidates = []
        for index in (
            i for i, harmonic_count in enumerate(fixed_counts) if harmonic_count is None and max_counts[i]
        ):
            candidates = [
                build_structure([*harmonic_counts[:index], k, *harmonic_counts[index + 1 :]])
                for k in range(1, max_counts[index] + 1)
            ]
            scores = self._score_structures(history, candidates)
            harmonic_counts[index] = 1 + int(np.argmin(scores[self.criterion]))
            for name, values in scores.items():
                scored_candidates += [
                    (self.format_label(candidate), name, float(score))
                    for candidate, score in zip(candidates, values, strict=True)
                ]
        return build_structure(harmonic_counts), scored_candidates

    def _score_structures(self, history: History, candidates: list[Structure]) -> dict[str, Floats]:
        """Return each candidate's AIC, and its mean squared error on the held-out validation rows."""
        non_holiday_mask = self._build_holiday_masks(history.ticks, history.calendar)[1]
        y = history.y[non_holiday_mask]
        split_index = len(y) - max(round(self.validation * len(y)), 1)
        scores = np.full((2, len(candidates)), np.inf)
        for index, structure in enumerate(candidates):
            columns = self._build_columns(history.ticks, history.calendar, structure, history.regressors)
            design = _stack_columns(columns, len(non_holiday_mask))[non_holiday_mask]
            if len(y) > len(columns) + 1:
                mse = np.mean((y - design @ solve_least_squares(design, y)) ** 2) + 1e-18 * np.mean(y**2)
                scores[0, index] = len(y) * (np.log(2 * np.pi * mse) + 1) + 2 * (len(columns) + 1)
            if split_index > len(columns):
                scores[1, index] = np.mean(
                    (
                        y[split_index:]
                        - design[split_index:] @ solve_least_squares(design[:split_index], y[:split_index])
                    )
                    ** 2
                )
        return {"aic": scores[0], "validation": scores[1]}

    def _build_columns(
        self, ticks: Ints, calendar: Calendar, structure: Structure, regressors: dict[str, Floats]
    ) -> dict[str, Floats]:
        columns = {"intercept": np.ones(len(ticks))} if self.intercept else {}
        if structure["trend_from"] is not None:
            columns["slope"] = (ticks - structure["trend_from"]).astype(np.float64)
        columns |= build_seasonal_terms(ticks, calendar, structure["orders"])
        return columns | {f"effect of {name}": values for name, values in regressors.items()}

    def _build_holiday_masks(self, ticks: Ints, calendar: Calendar) -> tuple[dict[str, Bools], Bools]:
        """Return the row mask of each holiday, and the mask of rows that are in no holiday."""
        if not self.holidays:
            return {}, np.ones(len(ticks), dtype=bool)
        if not calendar.is_dated:
            raise FitError("`holidays` needs dates")
        days = calendar.get_tick_days(ticks)
        masks = {
            f"holiday {name}": is_within_periods(days, periods) for name, periods in self.holidays.items()
        }
        return masks, ~np.any(list(masks.values()), axis=0)

    def _compute_predictions(
        self,
        ticks: Ints,
        calendar: Calendar,
        structure: Structure,
        parameters: Parameters,
        regressors: dict[str, Floats],
    ) -> Floats:
        terms = (
            self._build_columns(ticks, calendar, structure, regressors)
            | self._build_holiday_masks(ticks, calendar)[0]
        )
        return _stack_columns(terms, len(ticks)) @ np.array([parameters.get(name, 0.0) for name in terms])


def _stack_columns(columns: dict[str, Any], length: int) -> Floats:
    return np.array(list(columns.values())).reshape(len(columns), length).T
