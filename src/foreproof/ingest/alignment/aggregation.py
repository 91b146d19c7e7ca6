"""Reduction of the rows to one for each series and calendar step."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.blank_cells import estimate_blank_cells
from foreproof.ingest.alignment.calendar_alignment import align_rows
from foreproof.ingest.alignment.duplicates import check_unique_steps, drop_duplicates
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.alignment.partial_periods import (
    PanelCoverage,
    drop_partial_panel_periods,
    mask_partial_series_periods,
)
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, count_in_runs, find_run_starts, reduce_runs
from foreproof.ingest.settings import DatasetSettings


def reduce_to_steps(
    rows: PanelRows,
    frequency: Frequency,
    coverage: PanelCoverage | None,
    settings: DatasetSettings,
    notices: list[Notice],
) -> PanelRows:
    """Align `rows`, then aggregate them if `dataset.aggregate` is set, or else drop duplicates."""
    calendar = frequency.calendar
    if not settings.aggregate:
        rows = align_rows(
            drop_duplicates(rows.drop_annotations(), calendar, notices), frequency, False, notices
        )
        check_unique_steps(rows, calendar)
        return rows
    if coverage:
        rows = drop_partial_panel_periods(rows, coverage, notices)
    rows = align_rows(replace(rows, source_times=rows.times), frequency, bool(settings.freq), notices)
    rows = drop_total_rows(rows)
    if coverage:
        rows = mask_partial_series_periods(rows, coverage, calendar, notices)
    if settings.sums_complete_periods:
        rows = estimate_blank_cells(rows, calendar, notices)
    aggregated_rows = aggregate_rows(
        rows, find_run_starts(rows.series_indices, rows.times), settings.aggregate
    )
    if len(aggregated_rows) < len(rows):
        message = (
            f"{len(rows):,} rows are aggregated into {len(aggregated_rows):,}, by their {settings.aggregate}."
        )
        notices.append(Notice("aggregated", message))
    return aggregated_rows.drop_annotations()


def drop_total_rows(rows: PanelRows) -> PanelRows:
    """Drop the total rows. In a step with no observed component, keep the largest total of each time."""
    if rows.is_total is None or not rows.is_total.any():
        return rows
    step_starts = find_run_starts(rows.series_indices, rows.times)
    has_components = count_in_runs(~rows.is_total & ~np.isnan(rows.y), step_starts) > 0
    has_totals = count_in_runs(rows.is_total, step_starts) > 0
    uses_totals = broadcast_runs(has_totals & ~has_components, step_starts, len(rows))
    total_rows = np.flatnonzero(uses_totals & rows.is_total)
    times = rows.times if rows.source_times is None else rows.source_times
    sort_keys = times[total_rows], rows.series_indices[total_rows]
    order = np.lexsort((-np.abs(rows.y[total_rows]), *sort_keys))
    keep_mask = ~uses_totals & ~rows.is_total
    keep_mask[total_rows[order[find_run_starts(*(key[order] for key in sort_keys))]]] = True
    return rows.take(keep_mask)


def aggregate_rows(rows: PanelRows, run_starts: Ints, function: str) -> PanelRows:
    """Apply `function` to the target of each run. Regressors are averaged, unless `function` is "last"."""
    y = reduce_runs(rows.y, run_starts, function)
    if function == "sum" and rows.is_censored is not None:
        y[count_in_runs(rows.is_censored, run_starts) > 0] = np.nan
    regressors = [
        reduce_runs(column, run_starts, "last" if function == "last" else "mean")
        for column in rows.values[1:]
    ]
    return replace(rows.take(run_starts), values=[y, *regressors])
