"""Detection of series whose frequency is coarser than the rest of the panel's."""

import numpy as np
import pyarrow as pa

from foreproof.core.calendar import DAY, HOUR, WEEK, Calendar
from foreproof.core.errors import InputError
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.messages import format_labels
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import count_in_runs, find_run_starts
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spill import PartitionedRows

# The frequency, its description, and its shortest and longest interval. A monthly series that is stored
# on weekly dates has intervals of four or five weeks.
_INTERVAL_RANGES = (
    ("h", "hourly", HOUR, HOUR),
    ("D", "daily", DAY - HOUR, DAY + HOUR),
    ("W", "weekly", WEEK - HOUR, WEEK + HOUR),
    ("MS", "monthly", 27 * DAY, 35 * DAY + HOUR),
    ("QS", "quarterly", 88 * DAY, 95 * DAY),
    ("YS", "yearly", 362 * DAY, 371 * DAY),
)
_MIN_MATCH_FRACTION = 0.8
_MIN_INTERVAL_RATIO = 1.9


def check_uniform_frequency(
    partitions: PartitionedRows, frequency: Frequency | None, settings: DatasetSettings
) -> None:
    """Raise InputError if a series is regular at a coarser frequency than other series of the panel."""
    if settings.absent == "zero" or (len(partitions) == 1 and len(partitions[0].ids) == 1):
        return
    step_length = _get_step_length(frequency.calendar) if frequency else 0
    interval_summary = pa.concat_tables(_summarize_intervals(rows, step_length) for rows in partitions)
    if not len(interval_summary):
        return
    min_intervals, range_indices = (
        interval_summary["min_interval"].to_numpy(),
        interval_summary["range_index"].to_numpy(),
    )
    panel_interval = max(min_intervals.min(), step_length)
    if settings.absent_are_zeros and panel_interval <= DAY:
        return  # in transaction data, a series may have one row per week or per month by chance
    # In a larger panel, more sparse series have equal intervals by chance.
    is_coarser = (range_indices >= 0) & (
        interval_summary["interval_count"].to_numpy() >= 2 + 2 * np.log10(len(interval_summary))
    )
    is_coarser &= min_intervals >= _MIN_INTERVAL_RATIO * panel_interval
    if is_coarser.any():
        range_index = range_indices[is_coarser].max()
        freq, description, _, _ = _INTERVAL_RANGES[range_index]
        coarser_ids = interval_summary["id"].filter(is_coarser & (range_indices == range_index)).to_pylist()
        finest_id = interval_summary["id"][int(min_intervals.argmin())].as_py()
        raise InputError(
            f"The series have different frequencies: {format_labels(coarser_ids)} "
            f"{'is' if len(coarser_ids) == 1 else 'are'} {description}, but {finest_id!r} has a shorter "
            f"step. Forecast them from separate files, or resample all with dataset.freq={freq} and "
            "dataset.aggregate=sum, mean or last. To keep the shorter step, set dataset.freq to it."
        )


def _summarize_intervals(rows: PanelRows, step_length: int) -> pa.Table:
    """Return each series' shortest interval, interval count, and index into _INTERVAL_RANGES or -1."""
    is_observed = ~np.isnan(rows.y)
    series_indices, times = rows.series_indices, rows.times
    if not is_observed.all():
        series_indices, times = series_indices[is_observed], times[is_observed]
    intervals = np.diff(times)
    is_interval = (series_indices[1:] == series_indices[:-1]) & (intervals > 0)
    intervals, series_indices = intervals[is_interval], series_indices[1:][is_interval]
    series_starts = find_run_starts(series_indices)
    min_intervals = np.minimum.reduceat(intervals, series_starts)
    interval_counts, range_indices = (
        np.diff(series_starts, append=len(intervals)),
        np.full(len(series_starts), -1),
    )
    for index, (_, _, min_length, max_length) in enumerate(_INTERVAL_RANGES):
        is_candidate = (min_intervals >= max(min_length, _MIN_INTERVAL_RATIO * step_length)) & (
            min_intervals <= max_length
        )
        if is_candidate.any():
            range_indices[
                is_candidate
                & (
                    count_in_runs(intervals <= max_length, series_starts)
                    >= _MIN_MATCH_FRACTION * interval_counts
                )
            ] = index
    ids = rows.ids.take(series_indices[series_starts])
    return pa.table(
        {
            "id": ids,
            "min_interval": min_intervals,
            "interval_count": interval_counts,
            "range_index": range_indices,
        }
    )


def _get_step_length(calendar: Calendar) -> int:
    """Return the shortest step of `calendar`, in microseconds."""
    return calendar.step * {"month": 28 * DAY, "business": calendar.slot_length}.get(calendar.unit, 1)
