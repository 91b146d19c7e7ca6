"""Detection of daylight saving transitions in local times that have no time zone."""

import numpy as np

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import DAY, HOUR, Calendar
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import broadcast_runs, find_run_starts

# Ranges of 100 * month + day that contain a transition Sunday in North America, Europe or Australasia.
_START_DATE_RANGES = ((308, 314), (325, 407), (924, 1007))
_END_DATE_RANGES = ((401, 407), (924, 930), (1025, 1107))


def match_repeated_hour(rows: PanelRows, has_conflict: Bools, calendar: Calendar) -> Bools:
    """Return a mask of the conflicts that last at most an hour, on a night when daylight saving ends."""
    is_repeated_hour = np.zeros(len(rows), dtype=bool)
    if _has_naive_hourly_times(calendar):
        conflict_rows = np.flatnonzero(has_conflict)
        times = rows.times[conflict_rows]
        day_starts = find_run_starts(times // DAY, rows.series_indices[conflict_rows])
        is_first_hour = times - broadcast_runs(times[day_starts], day_starts, len(times)) < HOUR
        is_repeated_hour[conflict_rows] = is_first_hour & _match_transition_nights(times, _END_DATE_RANGES)
    return is_repeated_hour


def find_skipped_hours(rows: PanelRows, absent_counts: Ints, calendar: Calendar) -> Ints:
    """Return the rows that precede a gap of one hour, on a night when daylight saving starts."""
    if not _has_naive_hourly_times(calendar) or HOUR % calendar.step:
        return np.zeros(0, dtype=np.int64)
    gap_rows = np.flatnonzero((absent_counts[:-1] == HOUR // calendar.step) & rows.is_same_series)
    gap_starts = rows.times[gap_rows] + calendar.step
    return gap_rows[_match_transition_nights(gap_starts, _START_DATE_RANGES) & (gap_starts % DAY >= HOUR)]


def _has_naive_hourly_times(calendar: Calendar) -> bool:
    return not calendar.timezone and calendar.unit == "microsecond" and calendar.step <= HOUR


def _match_transition_nights(times: Ints, date_ranges: tuple[tuple[int, int], ...]) -> Bools:
    days = (times // DAY).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    month_days = 100 * (months.astype(np.int64) % 12 + 1) + (days - months).astype(np.int64) + 1
    is_in_range = np.any(
        [(month_days >= first_date) & (month_days <= last_date) for first_date, last_date in date_ranges],
        axis=0,
    )
    return is_in_range & np.is_busday(days, weekmask="Sun") & (times % DAY <= 4 * HOUR)
