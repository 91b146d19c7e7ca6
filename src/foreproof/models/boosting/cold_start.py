"""Forecast a series that has few or no values from similar series.

On a log-like scale, a value is its series' level plus effects of the regressors and the season that the panel
shares, so the effects multiply. A level is a ridge regression on the attributes, updated by the series' own
values as in a random effects model.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.quantiles import get_normal_scores
from foreproof.core.series import ImputedSeries
from foreproof.models.boosting.array_files import decode_arrays, encode_arrays
from foreproof.models.forecaster import PanelBatch
from foreproof.models.ridge import solve_ridge
from foreproof.preprocessing.periods import get_weekday

COLD_START_LENGTH = 14  # series with fewer values use this model
_MIN_SERIES_COUNT, _MAX_CATEGORY_COUNT, _MAX_LENGTH, _LEVEL_LENGTH = 3, 300, 400, 28
_CATEGORY_PENALTY = 0.1  # in series
Attributes = Mapping[str, str | None]


@dataclass(frozen=True)
class ColdStartModel:
    offset: float  # the scale is asinh(y / offset)
    regressor_columns: Ints
    regressor_means: Floats
    effects: Floats  # of the regressors, and then of the seasonal columns
    categories: Sequence[str]  # as NAME=VALUE
    level_coefficients: Floats  # of the categories and the regressors' means, and then the intercept
    level_variance: float  # between series with the same attributes
    noise_variance: float

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> ColdStartModel | None:
        return cls(**arrays) if (arrays := decode_arrays("cold_start", files)) else None

    @classmethod
    def fit_files(cls, batches: Sequence[PanelBatch], regressor_columns: Ints) -> dict[str, bytes]:
        """Return no file if the panel is too small, or has neither attributes nor known regressors."""
        panel = [
            (series.truncate(_MAX_LENGTH), attributes)
            for batch in batches
            for series, attributes in zip(batch.series, batch.attributes, strict=True)
            if len(series.y) >= COLD_START_LENGTH and series.y[-_MAX_LENGTH:].any()
        ]
        category_counts = Counter(
            category for _, attributes in panel for category in _list_categories(attributes)
        )
        if len(panel) < _MIN_SERIES_COUNT or not (category_counts or len(regressor_columns)):
            return {}
        categories = sorted(category_counts, key=lambda category: (-category_counts[category], category))[
            :_MAX_CATEGORY_COUNT
        ]
        offset = np.quantile([np.abs(series.y[series.y != 0]).mean() for series, _ in panel], 0.1) / 4
        past_regressors = np.vstack(
            [series.regressors[: len(series.y), regressor_columns] for series, _ in panel]
        )
        means = np.nansum(past_regressors, axis=0) / np.maximum(np.isfinite(past_regressors).sum(axis=0), 1)
        calendar = batches[0].calendar
        designs = [
            _build_design(series, calendar, regressor_columns, means, len(series.y)) for series, _ in panel
        ]
        values = [np.arcsinh(series.y / offset) for series, _ in panel]
        centred_design = np.vstack([design - design.mean(axis=0) for design in designs])
        norms, targets = (
            centred_design.std(axis=0) + 1e-12,
            np.concatenate([series_values - series_values.mean() for series_values in values]),
        )
        weights = np.concatenate([series.observed for series, _ in panel]).astype(np.float64)
        effects = solve_ridge((centred_design / norms * (norms > 1e-9)).T, targets, weights, 5.0) / norms
        residuals = [
            (series_values - design @ effects)[-_LEVEL_LENGTH:]
            for series_values, design in zip(values, designs, strict=True)
        ]
        levels = np.array([series_values.mean() for series_values in residuals])
        # A regressor's effect within a series, such as a price cut's, need not hold between series.
        level_design = np.array(
            [
                _build_level_row(attributes, categories, design[:, : len(means)])
                for (_, attributes), design in zip(panel, designs, strict=True)
            ]
        )
        penalties = [
            *[_CATEGORY_PENALTY] * len(categories),
            *(np.nanvar(np.vstack([past_regressors, means]), axis=0) + 1e-9),
            1e-9,
        ]
        ridge_matrix = np.linalg.solve(level_design.T @ level_design + np.diag(penalties), level_design.T)
        leverages = np.minimum(np.einsum("ij,ji->i", level_design, ridge_matrix), 0.999)
        level_errors = (levels - level_design @ (coefficients := ridge_matrix @ levels)) / (1 - leverages)
        variances = (
            np.mean(level_errors**2) + 1e-12,
            np.mean([series_values.var() for series_values in residuals]) + 1e-12,
        )
        model = cls(offset, regressor_columns, means, effects, categories, coefficients, *variances)
        return encode_arrays("cold_start", asdict(model) | {"categories": np.array(categories, dtype=str)})

    def predict_quantiles(
        self, series: ImputedSeries, attributes: Attributes, calendar: Calendar, horizon: int
    ) -> Floats:
        length = len(series.y)
        design = _build_design(
            series, calendar, self.regressor_columns, self.regressor_means, length + horizon
        )
        effects = design @ self.effects
        level_row = _build_level_row(attributes, self.categories, design[:, : len(self.regressor_means)])
        prior_level = level_row @ self.level_coefficients
        errors = (np.arcsinh(series.y / self.offset) - effects[:length] - prior_level)[series.observed]
        variance = 1 / (1 / self.level_variance + len(errors) / self.noise_variance)
        centres = prior_level + variance * errors.sum() / self.noise_variance + effects[length:]
        deviations = get_normal_scores()[:, None] * np.sqrt(variance + self.noise_variance)
        return self.offset * np.sinh(centres + deviations)


def _list_categories(attributes: Attributes) -> list[str]:
    return [f"{name}={value}" for name, value in attributes.items() if value is not None]


def _build_level_row(attributes: Attributes, categories: Sequence[str], regressors: Floats) -> Floats:
    return np.concatenate([np.isin(categories, _list_categories(attributes)), regressors.mean(axis=0), [1.0]])


def _build_design(
    series: ImputedSeries, calendar: Calendar, columns: Ints, means: Floats, length: int
) -> Floats:
    """Return `length` rows of centred regressors, zero where unknown, and of seasonal columns."""
    regressors = np.zeros((length, len(columns)))
    regressors[: len(series.regressors)] = np.nan_to_num(series.regressors[:length, columns] - means)
    ticks = np.arange(series.start, series.start + length)
    frequencies = [k / period for period in calendar.seasons for k in (1, 2, 3) if period <= _MAX_LENGTH]
    angles = 2 * np.pi * np.outer(ticks, frequencies)
    blocks = [regressors, np.sin(angles), np.cos(angles)]
    if calendar.is_daily_or_finer:
        blocks.append(np.eye(7)[get_weekday(calendar.get_tick_days(ticks))] - 1 / 7)
    return np.hstack(blocks)
