"""One series indexed by its calendar's ticks, so that equal index offsets are equal steps of local time."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.series import Series


@dataclass(slots=True)
class RegularSeries:
    """A value for each tick from `start`, NaN where there is none."""

    start: int
    y: Floats
    regressors: Floats

    @classmethod
    def from_series(cls, series: Series, ticks: Ints) -> RegularSeries:
        """Rows that share a tick are averaged."""
        tick_offsets = ticks - ticks[0]
        if np.array_equal(tick_offsets, np.arange(len(ticks))):
            return cls(int(ticks[0]), series.y, series.regressors)
        values = np.column_stack([series.y, series.regressors])
        tick_sums, observation_counts = np.zeros((2, tick_offsets[-1] + 1, values.shape[1]))
        np.add.at(tick_sums, tick_offsets, np.nan_to_num(values))
        np.add.at(observation_counts, tick_offsets, ~np.isnan(values))
        tick_means = tick_sums / np.where(observation_counts > 0, observation_counts, np.nan)
        return cls(int(ticks[0]), tick_means[:, 0].copy(), tick_means[:, 1:])

    @property
    def length(self) -> int:
        """The number of ticks up to the last observation. Later ticks contain future regressor values."""
        return count_through_last_observation(self.y)


def count_through_last_observation(y: Floats) -> int:
    if len(y) and not math.isnan(y[-1]):
        return len(y)
    observed_indices = np.flatnonzero(~np.isnan(y))
    return int(observed_indices[-1]) + 1 if len(observed_indices) else 0


def compute_mase_scale(y: Floats, season: int) -> float:
    """Return the mean absolute change at lag `season`, or at lag 1 if no pair is a season apart."""
    for lag in (season, 1):
        absolute_changes = np.abs(y[lag:] - y[:-lag])
        if math.isnan(change_sum := np.add.reduce(absolute_changes)):
            absolute_changes = absolute_changes[absolute_changes == absolute_changes]
            change_sum = np.add.reduce(absolute_changes)
        if len(absolute_changes):
            return float(change_sum) / len(absolute_changes)
    return np.nan


def get_tick_times(calendar: Calendar, ticks: Ints) -> pa.Array:
    """Return `ticks` as local dates and times, or as row numbers if the calendar has no dates."""
    return pa.array(calendar.get_tick_datetimes(ticks) if calendar.is_dated else ticks)


def get_tick_type(calendar: Calendar) -> pa.DataType:
    return pa.timestamp("us") if calendar.is_dated else pa.int64()
