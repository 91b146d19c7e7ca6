"""Detection of first and last periods with incomplete coverage, whose sums are biased low."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.calendar_alignment import align_times, convert_to_calendar_units
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.integer_codes import collect_unique_times
from foreproof.ingest.messages import build_series_notices
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, count_in_runs, find_run_starts
from foreproof.ingest.streaming.spill import PartitionedRows

_MIN_ABSENT_FRACTION = 0.05  # of a period's times; with fewer absent, the bias of its sum is negligible
_MIN_PERIODS_FOR_VARIANCE = 8
_MIN_DENSE_ROW_COUNT = 5
_KEEP_PARTIAL_HINT = "To keep it, set dataset.keep_partial=true."


@dataclass(frozen=True)
class PanelCoverage:
    """The source times at which any series has a value, without those of partial first and last periods."""

    times: Ints
    periods: Ints  # by time
    first_time: int  # observations outside [first_time, last_time] are in a partial period
    last_time: int
    has_several_series: bool


def measure_panel_coverage(
    partitions: PartitionedRows, frequency: Frequency, notices: list[Notice]
) -> PanelCoverage:
    """Detect a partial first and last period of the panel. `partitions` must not be aligned yet."""
    calendar = frequency.calendar
    times = collect_unique_times(rows.times[_match_reported_rows(rows)] for rows in partitions)
    periods = align_times(frequency, times, frequency.allows_series_phase)
    period_starts = find_run_starts(periods)
    time_bounds = [np.iinfo(np.int64).min, np.iinfo(np.int64).max]
    if 3 <= len(period_starts) < len(times):
        inner_bounds = times[period_starts[1]], times[period_starts[-1] - 1]
        for edge_index, distances in zip(
            (0, -1), _measure_edge_distances(times, periods, calendar), strict=True
        ):
            edge_row_counts = count_in_runs(distances < distances[edge_index], period_starts)[1:-1]
            is_regular = 2 * len(np.unique(distances)) <= len(distances)
            if _is_significant(
                edge_row_counts.mean(), edge_row_counts.var(), is_regular, len(times) / len(period_starts)
            ):
                time_bounds[edge_index] = inner_bounds[edge_index]
                message = (
                    f"The file {('starts', 'ends')[edge_index]} at "
                    f"{calendar.format_time(times[edge_index])}, inside the "
                    f"period {calendar.format_time(periods[edge_index])}. That period is incomplete, so it "
                    "is excluded. "
                    f"{_KEEP_PARTIAL_HINT}"
                )
                notices.append(Notice("partial_period", message))
    keep_mask = (times >= time_bounds[0]) & (times <= time_bounds[1])
    has_several_series = len(partitions) > 1 or len(partitions[0].ids) > 1
    return PanelCoverage(
        times[keep_mask], periods[keep_mask], time_bounds[0], time_bounds[1], has_several_series
    )


def drop_partial_panel_periods(rows: PanelRows, coverage: PanelCoverage, notices: list[Notice]) -> PanelRows:
    """Drop the observations in the panel's partial first and last period. `rows` are unaligned."""
    keep_mask = np.isnan(rows.y) | ((rows.times >= coverage.first_time) & (rows.times <= coverage.last_time))
    if keep_mask.all():
        return rows
    dropped_ids = rows.ids.take(np.setdiff1d(rows.series_indices[~keep_mask], rows.series_indices[keep_mask]))
    message = "The series is skipped: all its rows are in a partial period."
    notices += build_series_notices(
        "skipped", dropped_ids, lambda _: message, "are entirely in a partial period"
    )
    return rows.take(keep_mask)


def mask_partial_series_periods(
    rows: PanelRows, coverage: PanelCoverage, calendar: Calendar, notices: list[Notice]
) -> PanelRows:
    """Set the target to NaN in each series' first or last period if it is partial. `rows` are aligned."""
    assert rows.source_times is not None
    if not coverage.has_several_series or len(find_run_starts(coverage.periods)) == len(coverage.times):
        return rows
    is_covered = (rows.source_times >= coverage.first_time) & (rows.source_times <= coverage.last_time)
    reported_rows = np.flatnonzero(_match_reported_rows(rows) & is_covered)
    reported_rows = reported_rows[
        find_run_starts(rows.series_indices[reported_rows], rows.source_times[reported_rows])
    ]
    if not len(reported_rows):
        return rows
    series_indices, times, periods = (
        rows.series_indices[reported_rows],
        rows.source_times[reported_rows],
        rows.times[reported_rows],
    )
    series_starts = find_run_starts(series_indices)
    series_ends = np.append(series_starts[1:], len(times)) - 1
    y = rows.y.copy()
    for verb, edge_rows, is_partial in zip(
        ("starts", "ends"),
        (series_starts, series_ends),
        _detect_partial_edges(series_indices, times, coverage, calendar),
        strict=True,
    ):
        partial_rows = edge_rows[is_partial]
        partial_periods = np.full(len(rows.ids), np.iinfo(np.int64).min)
        partial_periods[series_indices[partial_rows]] = periods[partial_rows]
        y[rows.times == partial_periods[rows.series_indices]] = np.nan
        format_message = partial(
            _format_series_message, verb, times[partial_rows], periods[partial_rows], calendar
        )
        ids = rows.ids.take(series_indices[partial_rows])
        notices += build_series_notices("partial_period", ids, format_message, "have a partial period")
    return rows.replace_target(y)


def _format_series_message(verb: str, times: Ints, periods: Ints, calendar: Calendar, index: int) -> str:
    return (
        f"The series {verb} at {calendar.format_time(times[index])}, inside the period "
        f"{calendar.format_time(periods[index])}. That period is incomplete, so its sum is missing. "
        f"{_KEEP_PARTIAL_HINT}"
    )


def _detect_partial_edges(
    series_indices: Ints, times: Ints, coverage: PanelCoverage, calendar: Calendar
) -> Iterator[Bools]:
    """Yield, for the first and then the last period, a mask of the series in which it is partial."""
    panel_times, panel_periods = coverage.times, coverage.periods
    time_codes = np.searchsorted(panel_times, times)
    periods = panel_periods[time_codes]
    series_starts, period_starts = find_run_starts(series_indices), find_run_starts(series_indices, periods)
    row_counts = np.diff(series_starts, append=len(times))
    series_ends = series_starts + row_counts - 1
    # A dense series has a row at almost every time of the panel, so those times identify its absent rows.
    time_spans = time_codes[series_ends] - time_codes[series_starts] + 1
    is_dense = (row_counts >= _MIN_DENSE_ROW_COUNT) & (row_counts >= 0.9 * time_spans)
    unit_counts = convert_to_calendar_units(periods, calendar)
    inner_period_counts = np.rint((unit_counts[series_ends] - unit_counts[series_starts]) / calendar.step) - 1
    is_inner = periods > broadcast_runs(periods[series_starts], series_starts, len(times))
    is_inner &= periods < broadcast_runs(periods[series_ends], series_starts, len(times))
    first_periods = np.searchsorted(period_starts, series_starts)
    period_count_divisors = np.maximum(inner_period_counts, 1)
    edge_distances = _measure_edge_distances(panel_times, panel_periods, calendar)
    for distances, edge_rows in zip(edge_distances, (series_starts, series_ends), strict=True):
        series_edge_distances = broadcast_runs(distances[time_codes[edge_rows]], series_starts, len(times))
        edge_row_counts = count_in_runs(
            is_inner & (distances[time_codes] < series_edge_distances), period_starts
        )
        count_means = np.add.reduceat(edge_row_counts, first_periods) / period_count_divisors
        count_variances = np.maximum(
            np.add.reduceat(edge_row_counts**2, first_periods) / period_count_divisors - count_means**2, 0
        )
        has_variance = inner_period_counts >= _MIN_PERIODS_FOR_VARIANCE
        is_partial = _is_significant(
            count_means, count_variances, has_variance, row_counts / (period_count_divisors + 2)
        )
        first_codes = np.searchsorted(panel_periods, periods[edge_rows])
        last_codes = np.searchsorted(panel_periods, periods[edge_rows], "right") - 1
        absent_counts = np.abs(
            (first_codes if edge_rows is series_starts else last_codes) - time_codes[edge_rows]
        )
        yield is_partial | (
            is_dense & (absent_counts > _MIN_ABSENT_FRACTION * (last_codes - first_codes + 1))
        )


def _match_reported_rows(rows: PanelRows) -> Bools:
    is_observed = ~np.isnan(rows.y)
    return is_observed if rows.is_censored is None else is_observed | rows.is_censored


def _measure_edge_distances(times: Ints, periods: Ints, calendar: Calendar) -> tuple[Ints, Ints]:
    """Return each time's distance from the start and from the end of its period, whose length may vary."""
    is_labelled_by_end = bool((times < periods).any())
    start_offsets = np.full(len(times), -int(is_labelled_by_end))
    return times - calendar.shift_times(periods, start_offsets), calendar.shift_times(
        periods, start_offsets + 1
    ) - times


def _is_significant(mean: Any, variance: Any, is_variance_reliable: Any, times_per_period: Any) -> Bools:
    """Return whether the inner periods reliably have rows in the interval that an edge period lacks.

    `mean` and `variance` describe their row counts there. Unless `is_variance_reliable`, the variance is at
    least a Poisson count's, as for irregular transaction times.
    """
    standard_deviation = np.sqrt(np.where(is_variance_reliable, variance, np.maximum(variance, mean)))
    return mean > np.maximum(3 * standard_deviation, _MIN_ABSENT_FRACTION * times_per_period)
