"""Revised data: the latest report of each value, and the history of each step's value by `as_of`.

A *cell* is one series, source time and component. A *report* is the rows of a cell with one `as_of`.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.ingest.alignment.aggregation import aggregate_rows, drop_total_rows
from foreproof.ingest.alignment.calendar_alignment import align_rows
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.integer_codes import combine_codes, encode_integers
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, find_run_ends, find_run_starts
from foreproof.ingest.settings import DatasetSettings


def sort_reports(rows: PanelRows) -> PanelRows:
    """Sort by series, time, component and `as_of`."""
    assert rows.as_of is not None
    return rows.take(np.lexsort((rows.as_of, *_get_cell_keys(rows)[::-1])))


def select_latest_reports(rows: PanelRows) -> PanelRows:
    """Return the rows of each cell's latest report. `rows` come from `sort_reports`."""
    assert rows.as_of is not None
    cell_starts = find_run_starts(*_get_cell_keys(rows))
    return rows.take(
        rows.as_of == broadcast_runs(np.maximum.reduceat(rows.as_of, cell_starts), cell_starts, len(rows))
    )


def build_vintages(
    rows: PanelRows, steps: PanelRows, frequency: Frequency, settings: DatasetSettings
) -> PanelRows:
    """Return a row for each change in the value of one of `steps`, by series, time and `as_of`."""
    reports = align_reports(rows, frequency, settings)
    if settings.aggregate:
        reports = _aggregate_reports(reports, settings.aggregate)
    step_indices = _find_step_indices(reports, steps)
    keep_mask = step_indices >= 0
    if settings.aggregate:
        # The last vintage is set to the step's value, which accounts for partial periods and blank cells.
        last_rows = find_run_ends(reports.series_indices, reports.times)
        reports.y[last_rows] = steps.y[step_indices[last_rows]]
        keep_mask &= ~np.isnan(steps.y[step_indices])
    reports = reports.take(keep_mask)
    return reports.take(find_changed_reports(reports.y, reports.series_indices, reports.times))


def align_reports(rows: PanelRows, frequency: Frequency, settings: DatasetSettings) -> PanelRows:
    """Return a row for each report, with its target and its step's time. `rows` come from `sort_reports`."""
    assert rows.as_of is not None
    report_starts = find_run_starts(*_get_cell_keys(rows), rows.as_of)
    rows = replace(rows, values=[rows.y], source_times=rows.times)
    reports = aggregate_rows(rows, report_starts, settings.aggregate or "mean")
    return drop_total_rows(align_rows(reports, frequency, True, []))


def find_changed_reports(y: Floats, *step_keys: Ints) -> Bools:
    """Return the mask of the values that differ from the previous one of their step, which starts as NaN."""
    previous_y = np.roll(y, 1)
    previous_y[find_run_starts(*step_keys)] = np.nan
    return (y != previous_y) & ~(np.isnan(y) & np.isnan(previous_y))


def _get_cell_keys(rows: PanelRows) -> list[Ints]:
    times = rows.times if rows.source_times is None else rows.source_times
    return [key for key in (rows.series_indices, times, rows.component_indices) if key is not None]


def _aggregate_reports(reports: PanelRows, function: str) -> PanelRows:
    """Aggregate, for each step and each `as_of` of its reports, the report of each cell that was current."""
    assert reports.as_of is not None and reports.source_times is not None
    step_starts = find_run_starts(reports.series_indices, reports.times)
    step_indices = broadcast_runs(np.arange(len(step_starts)), step_starts, len(reports))
    # A version is a step at one `as_of`. Each report is current for a range of its step's versions.
    first_versions = combine_codes(step_indices, encode_integers(reports.as_of)[0])
    cell_ends = find_run_ends(*_get_cell_keys(reports))
    stop_versions = np.roll(first_versions, -1)
    stop_versions[cell_ends] = (np.maximum.reduceat(first_versions, step_starts) + 1)[step_indices[cell_ends]]
    version_counts = stop_versions - first_versions
    report_indices = np.repeat(np.arange(len(reports)), version_counts)
    version_codes = np.arange(len(report_indices)) + np.repeat(
        stop_versions - np.cumsum(version_counts), version_counts
    )
    order = np.argsort(version_codes, kind="stable")
    report_indices, version_starts = report_indices[order], find_run_starts(version_codes[order])
    aggregated_rows = aggregate_rows(reports.take(report_indices), version_starts, function)
    if function == "sum":  # a sum is unknown until its period's last time has been reported
        reported_times = np.where(np.isnan(reports.y), np.iinfo(np.int64).min, reports.source_times)
        last_times = np.maximum.reduceat(reported_times, step_starts)[
            step_indices[report_indices[version_starts]]
        ]
        aggregated_rows.y[
            np.maximum.reduceat(reported_times[report_indices], version_starts) < last_times
        ] = np.nan
    return replace(aggregated_rows, as_of=np.maximum.reduceat(reports.as_of[report_indices], version_starts))


def _find_step_indices(reports: PanelRows, steps: PanelRows) -> Ints:
    """Return the index in `steps` of each report's series and time, or -1."""
    time_codes, times = encode_integers(np.concatenate([reports.times, steps.times]))
    keys = (
        np.concatenate([reports.series_indices, steps.series_indices]).astype(np.int64) * len(times)
        + time_codes
    )
    return pc.index_in(keys[: len(reports)], pa.array(keys[len(reports) :])).fill_null(-1).to_numpy()
