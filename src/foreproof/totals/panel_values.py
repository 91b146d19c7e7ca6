"""The series' values around each cross-section's cutoff, read in one pass over the series table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.regular_series import RegularSeries
from foreproof.forecasting.panel_source import PanelSource
from foreproof.forecasting.window import EvaluationWindow
from foreproof.totals.cross_section import CrossSection

_MIN_LEVEL_LENGTH = 4  # ticks that a series' final level is averaged over, if its season is shorter


@dataclass(frozen=True)
class WindowValues:
    """By tick and series. `actual` starts at the same tick as `known`, and runs through the horizon."""

    known: Floats  # as of the cutoff, with gaps interpolated; NaN before the series starts
    actual: Floats  # NaN where missing
    reported: Floats  # over the horizon only: the values as first known at a later cutoff, for fitting


@dataclass(frozen=True)
class SeriesLifetimes:
    """By series of the series table."""

    first_ticks: Ints  # of the first observation; for a series with none, after its last row
    last_ticks: Ints  # of the last row
    final_levels: Floats  # the mean of the last observations


def read_panel_values(
    source: PanelSource, sections: Sequence[CrossSection], past_lengths: Sequence[int]
) -> tuple[list[WindowValues], SeriesLifetimes]:
    """`past_lengths` has the number of ticks up to each section's cutoff that are needed."""
    values, cells_by_series = [], [list[tuple[int, int]]() for _ in range(source.metadata.series_count)]
    has_vintages = source.metadata.has_vintages
    cutoffs = np.unique([*(section.cutoff for section in sections), source.timeline.end_tick])
    for index, (section, length) in enumerate(zip(sections, past_lengths, strict=True)):
        series_count = len(section.series_indices)
        known, actual = (np.full((rows, series_count), np.nan) for rows in (length, length + section.horizon))
        values.append(
            WindowValues(known, actual, actual[length:].copy() if has_vintages else actual[length:])
        )
        for column, series_index in enumerate(section.series_indices.tolist()):
            cells_by_series[series_index].append((index, column))
    level_length, lifetimes = max(source.metadata.calendar.season, _MIN_LEVEL_LENGTH), []
    for series, cells in zip(source.iter_series_sources(), cells_by_series, strict=True):
        for index, column in cells:
            section, known, actual = sections[index], values[index].known, values[index].actual
            first_tick = section.cutoff + 1 - len(known)
            _copy_values(series.regular, first_tick, actual[:, column])
            if has_vintages:
                later_cutoff = int(cutoffs[np.searchsorted(cutoffs[:-1], section.cutoff + section.horizon)])
                reported_rows = series.get_known_rows(EvaluationWindow(later_cutoff, 0))
                _copy_values(reported_rows, section.cutoff + 1, values[index].reported[:, column])
            if len(known):
                rows = series.get_training_series(EvaluationWindow(section.cutoff, section.horizon)).rows
                known[:, column] = _interpolate_values(rows, first_tick + np.arange(len(known)))
        recent_values = series.regular.y[~np.isnan(series.regular.y)][-level_length:]
        first_tick = series.first_observed_tick if len(recent_values) else int(series.ticks[-1]) + 1
        lifetimes.append((first_tick, series.ticks[-1], recent_values.sum() / max(len(recent_values), 1)))
    first_ticks, last_ticks, final_levels = map(np.array, zip(*lifetimes, strict=True))
    return values, SeriesLifetimes(first_ticks, last_ticks, final_levels)


def _copy_values(series: RegularSeries, first_tick: int, destination: Floats) -> None:
    offset = first_tick - series.start
    values = series.y[max(offset, 0) : max(offset + len(destination), 0)]
    destination[max(-offset, 0) :][: len(values)] = values


def _interpolate_values(series: RegularSeries, ticks: Ints) -> Floats:
    observed_indices = np.flatnonzero(~np.isnan(series.y))
    if not len(observed_indices):
        return np.full(len(ticks), np.nan)
    return np.interp(ticks - series.start, observed_indices, series.y[observed_indices], left=np.nan)
