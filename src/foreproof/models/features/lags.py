"""Features of each series' own past, for a direct forecast from any origin and for any step.

Transformed values are measured from the origin's level in units of its scale, and compressed by asinh, so
that one model serves all origins.
"""

from functools import lru_cache

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.models.features.arrays import (
    compress_values,
    expand_values,
    get_seasonal_lag_indices,
    smooth_values,
)
from foreproof.models.features.transformed_panel import TransformedPanel, transform_panel

# The constants of this module were chosen on the development panels of docs/accuracy.md.
_MAX_PERIOD = 800  # calendar features represent longer seasons


@lru_cache(maxsize=8)
def get_lag_periods(calendar: Calendar) -> tuple[int, ...]:
    """Return the calendar's seasons as whole multiples of the shortest, such as 7 and 364."""
    shortest_period = max(round(min(calendar.seasons, default=1)), 1)
    periods = {
        round(season / shortest_period) * shortest_period
        for season in calendar.seasons
        if season <= _MAX_PERIOD
    }
    return tuple(sorted(periods - {1}))


def get_smoothing_unit(calendar: Calendar) -> int:
    """Return the ticks that the moving averages' spans are multiples of: a day's hours or a week's days."""
    period = min(get_lag_periods(calendar), default=4)
    if calendar.unit == "month":
        return min(period, 6) if calendar.seasons else 2
    return period if calendar.is_daily_or_finer or not calendar.is_dated else 4


def build_panel(series_values: list[Floats], calendar: Calendar) -> TransformedPanel:
    return transform_panel(series_values, max(get_smoothing_unit(calendar), 4))


class LagFeatures:
    """The moving averages of a panel. No feature of one series depends on another.

    Methods take `origins` (rows of the panel) and `steps` that have as many axes and broadcast together.
    """

    def __init__(self, panel: TransformedPanel, calendar: Calendar, max_period: int = _MAX_PERIOD) -> None:
        self.panel, self.lengths = panel, panel.bounds[1:] - panel.bounds[:-1]
        self.unit = unit = get_smoothing_unit(calendar)
        self.periods = [period for period in get_lag_periods(calendar) if period <= max_period]
        self.level_span = max(unit / 2, 2.5)
        # By series, the first position whose moving averages cover enough values to train on.
        self.first_origins = np.minimum(max([2 * unit, *self.periods[:1]]), self.lengths // 3)
        values, starts = panel.values, panel.bounds[:-1]
        self._first_rows = starts.repeat(self.lengths)
        self._positions = np.arange(len(values)) - self._first_rows
        self._levels = self._smooth_values(
            values, self.level_span, max(unit / 6, 1.5), 1.5 * unit, 4 * unit, 16 * unit
        )
        self.level = self._levels[0]
        errors = np.abs(values - self._shift_rows(self.level, 1, self.level))
        errors[starts] = errors[starts + (self.lengths > 1)]
        self._errors = errors
        recent_deviations, self._overall_deviations = self._smooth_values(errors, max(8 * unit, 24), 1e4)
        # After a run of zeros the deviations vanish, but the next count is at least one.
        floors = 0.02 * np.add.reduceat(errors, starts) / self.lengths + 0.1 * panel.resolutions + 1e-9
        floors, overall_deviations = floors.repeat(self.lengths), self._overall_deviations
        self.scale = np.sqrt(
            (recent_deviations + 0.1 * overall_deviations + floors) * (overall_deviations + floors)
        )
        self._profiles: list[Floats] = []  # by period: averages of the values in the same phase
        self._residuals: list[Floats] = []  # by period: the profile's errors, and averages of them
        for period in self.periods:
            profiles = self._smooth_values(values, 2.5, 8, lag=period)
            detrended_values = values - self._smooth_values(values, period / 2 + 0.5)
            residuals = values - self._shift_rows(profiles[0], period, values)
            self._profiles.append(
                np.vstack([values, profiles, self._smooth_values(detrended_values, 12, lag=period)])
            )
            self._residuals.append(
                np.vstack([residuals, self._smooth_values(residuals, max(unit / 4, 2), max(unit, 5))])
            )

    def limit_horizon(self, horizon: int) -> Ints:
        """Return, by series, the longest step up to `horizon` that enough origins can be trained on."""
        return np.maximum(np.minimum((self.lengths - self.first_origins) // 2, horizon), 1)

    def normalise_rows(self, rows: Ints, origins: Ints) -> Floats:
        return compress_values((self.panel.values[rows] - self.level[origins]) / self.scale[origins])

    def restore_units(self, normalised_values: Floats, offsets: Floats | float = 0.0) -> Floats:
        """Invert `normalise_rows` at each series' last row. The last two axes are the series and the step."""
        origins = self.panel.bounds[1:, None] - 1
        values = offsets + self.level[origins] + self.scale[origins] * expand_values(normalised_values)
        return self.panel.transform.select_series(np.arange(len(origins))[:, None]).invert_values(values)

    def get_distances_to_zero(self, origins: Ints) -> Floats:
        """Return how many scales the level is above zero, or 1,000 for a series with negative values."""
        transform, indices = self.panel.transform, self._get_series_indices(origins)
        distances = (
            np.maximum(self.level[origins] - transform.transform_values(0)[indices], 0) / self.scale[origins]
        )
        return np.where((transform.is_root | transform.is_log)[indices], distances, 1e3)

    def get_unit_sizes(self, origins: Ints) -> Floats:
        """Return the size of one scale at each origin, in the user's units."""
        transform = self.panel.transform.select_series(self._get_series_indices(origins))
        level, half_scale = self.level[origins], self.scale[origins] / 2
        return transform.invert_values(level + half_scale) - transform.invert_values(level - half_scale)

    def build_linear_features(self, origins: Ints, steps: Ints) -> list[Floats]:
        values, level, first_rows = self.panel.values, self.level[origins], self._first_rows[origins]
        recent_rows = np.maximum(np.add.outer(-np.arange(3), origins), first_rows)
        origin_blocks = [
            values[recent_rows] - level,
            self._levels[1:].take(origins, axis=1) - level,
            self.level[np.maximum(origins - self.unit, first_rows)][None] - level,
        ]
        target_blocks = []
        for period, profiles, residuals in zip(self.periods, self._profiles, self._residuals, strict=True):
            rows = np.maximum(origins - period, first_rows)
            seasonal_features = np.array([values[origins] - values[rows], profiles[3, rows]])
            origin_residuals = residuals.take(origins, axis=1)
            origin_blocks += [origin_residuals, seasonal_features * (origins - period >= first_rows)]
            rows = get_seasonal_lag_indices(origins, steps, period)
            target = profiles.take(np.maximum(rows, first_rows), axis=1)
            target[:3] -= level
            target *= rows >= first_rows
            target_blocks += [target, target[1:2] + origin_residuals[2]]
        inverse_scale = 1 / self.scale[origins]
        return [
            compress_values(np.concatenate(blocks) * inverse_scale)
            for blocks in (origin_blocks, target_blocks)
            if blocks
        ]

    def build_state_features(self, origins: Ints) -> list[Floats]:
        """Return the volatility, the share of zeros and the size, which only a nonlinear model can use."""
        deviations = [
            self._overall_deviations[None],
            self._smooth_values(self._errors, self.level_span, 2 * self.unit),
        ]
        for residuals in self._residuals[:1]:
            deviations.append(self._smooth_values(np.abs(residuals[0]), max(self.unit, 3), 6 * self.unit))
        origin_deviations = np.concatenate([block.take(origins, axis=1) for block in deviations])
        unscaled_level = self.panel.transform.select_series(self._get_series_indices(origins)).invert_values(
            self.level[origins]
        )
        return [
            np.log(origin_deviations / self.scale[origins] + 0.02),
            self._smooth_values(self.panel.is_zero, self.unit, 8 * self.unit).take(origins, axis=1),  # type: ignore[arg-type]
            np.arcsinh([unscaled_level, self.get_distances_to_zero(origins)]),
        ]

    def _get_series_indices(self, rows: Ints) -> Ints:
        return self.panel.bounds[1:].searchsorted(rows, "right")

    def _smooth_values(self, values: Floats, *spans: float, lag: int = 1) -> Floats:
        return smooth_values(values, *spans, lag=lag, bounds=self.panel.bounds)

    def _shift_rows(self, values: Floats, lag: int, initial_values: Floats) -> Floats:
        """Shift `values` by `lag` rows within each series, whose first rows come from `initial_values`."""
        shifted_values = initial_values.copy()
        np.copyto(shifted_values[lag:], values[:-lag], where=self._positions[lag:] >= lag)
        return shifted_values
