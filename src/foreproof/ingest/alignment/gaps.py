"""Insertion of rows for absent steps."""

from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.calendar_alignment import convert_to_calendar_units
from foreproof.ingest.alignment.daylight_saving import find_skipped_hours
from foreproof.ingest.limits import get_absent_row_limit
from foreproof.ingest.messages import format_count
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.runs import find_run_ends
from foreproof.ingest.settings import DatasetSettings


@dataclass
class GapCounts:
    """The panel's row count, and the rows that gap filling has added to its partitions so far."""

    row_count: int
    added_count: float = 0


def fill_gaps(
    rows: PanelRows,
    calendar: Calendar,
    last_observed_time: int,
    gap_counts: GapCounts,
    settings: DatasetSettings,
    notices: list[Notice],
) -> PanelRows:
    """Add a row for each absent step. Zeros extend to the panel's last observation."""
    fills_zeros = settings.absent_are_zeros
    absent_counts = _count_absent_steps(rows, calendar, last_observed_time if fills_zeros else None, notices)
    if len(skipped_rows := find_skipped_hours(rows, absent_counts, calendar)):
        absent_counts[skipped_rows] = 0
        time = calendar.format_time(rows.times[skipped_rows[0]])
        message = f"The hour after {time} is skipped by daylight saving, so it is not absent."
        notices.append(
            Notice("daylight_saving", f"{message} To apply daylight saving, set dataset.timezone.")
        )
    gap_indices = np.flatnonzero(absent_counts)
    if not len(gap_indices):
        return rows
    gap_lengths = absent_counts[gap_indices]
    absent_row_count, longest_gap_row = gap_lengths.sum(dtype=np.float64), gap_indices[gap_lengths.argmax()]
    gap_end = calendar.shift_times(rows.times[[longest_gap_row]], absent_counts[[longest_gap_row]] + 1)[0]
    gap_description = (
        f"The longest gap follows {rows.format_row(longest_gap_row, calendar)}, and ends at "
        f"{calendar.format_time(gap_end)}."
    )
    gap_counts.added_count += float(absent_row_count)
    if gap_counts.added_count > (
        absent_row_limit := get_absent_row_limit(gap_counts.row_count, fills_zeros, settings)
    ):
        raise InputError(
            f"The calendar ({calendar.freq}) would add {gap_counts.added_count:,.0f} absent rows to "
            f"{gap_counts.row_count:,}, above the limit of {absent_row_limit:,}. {gap_description} "
            "Correct a mistyped date, or set dataset.start, dataset.end, dataset.freq or dataset.max_absent."
        )
    step_offsets = (
        np.arange(gap_lengths.sum()) - np.repeat(np.cumsum(gap_lengths) - gap_lengths, gap_lengths) + 1
    )
    added_rows = np.repeat(gap_indices, gap_lengths) + np.arange(len(step_offsets)) + 1
    times = np.repeat(rows.times, absent_counts + 1)
    times[added_rows] = calendar.shift_times(times[added_rows], step_offsets)
    values = [np.repeat(column, absent_counts + 1) for column in rows.values]
    for column in values:
        column[added_rows] = np.nan
    if fills_zeros:
        values[0][added_rows[times[added_rows] <= last_observed_time]] = 0
    fill_description, alternative_setting = ("zeros", "missing") if fills_zeros else ("missing", "zero")
    message = (
        f"The calendar ({calendar.freq}) has {format_count(len(added_rows), 'absent row')}, treated as "
        f"{fill_description}."
    )
    notices.append(
        Notice(
            "absent", f"{message} {gap_description} The alternative is dataset.absent={alternative_setting}."
        )
    )
    return replace(
        rows, series_indices=np.repeat(rows.series_indices, absent_counts + 1), times=times, values=values
    )


def _count_absent_steps(
    rows: PanelRows, calendar: Calendar, end_time: int | None, notices: list[Notice]
) -> Ints:
    """Return the number of absent steps after each row. If `end_time` is set, each series extends to it."""
    unit_counts = convert_to_calendar_units(rows.times, calendar)
    last_rows = find_run_ends(rows.series_indices)
    absent_counts = np.diff(unit_counts, append=unit_counts[-1])
    if calendar.unit == "business":
        closed_rows = np.flatnonzero(~calendar.is_open(rows.times))
        absent_counts[closed_rows - 1] += 1  # a Saturday counts as its Friday, which may itself be absent
        if len(closed_rows):
            message = f"Rows at weekends or other closed times are kept: {len(closed_rows):,}, the first on"
            notices.append(Notice("weekend_rows", f"{message} {rows.format_row(closed_rows[0], calendar)}."))
    absent_counts += calendar.step // 2 - calendar.step
    absent_counts //= calendar.step
    absent_counts[last_rows] = 0
    if end_time is not None:
        absent_counts[last_rows] = (
            convert_to_calendar_units(np.array([end_time]), calendar) - unit_counts[last_rows]
        ) // calendar.step
    return np.maximum(absent_counts, 0, out=absent_counts)
