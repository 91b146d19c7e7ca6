"""Alignment of each row's time to the steps of the calendar."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import Calendar
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.frequency import Frequency
from foreproof.ingest.integer_codes import map_unique_times
from foreproof.ingest.rows import PanelRows


def align_times(frequency: Frequency, times: Ints, keep_phase: bool = False) -> Ints:
    """Return the calendar step that each of `times` belongs to."""
    calendar = frequency.calendar
    if calendar.unit == "business":  # a row in a closed slot keeps that slot
        calendar = replace(
            calendar, unit="microsecond", step=calendar.slot_length, phase=calendar.time_of_day
        )
    unit_counts = calendar.count_units(times)
    shifts = (
        0
        if keep_phase
        else frequency.max_forward_shift
        - (unit_counts + frequency.max_forward_shift - calendar.phase) % calendar.step
    )
    return (
        times + shifts
        if calendar.has_fixed_step
        else calendar.from_local_datetimes(calendar.get_unit_datetimes(unit_counts + shifts))
    )


def align_rows(
    rows: PanelRows, frequency: Frequency, is_resampling: bool, notices: list[Notice]
) -> PanelRows:
    """Shift each off-calendar time to its step, with a notice unless `is_resampling`."""
    calendar = frequency.calendar
    if not calendar.is_dated:
        return rows
    keep_phase = frequency.allows_series_phase
    if calendar.has_fixed_step:
        times = align_times(frequency, rows.times, keep_phase)
    else:
        times = map_unique_times(
            lambda unique_times: align_times(frequency, unique_times, keep_phase), rows.times
        )
    shifted_rows = np.flatnonzero(times != rows.times)
    if not len(shifted_rows):
        return rows
    if not is_resampling:
        example = (
            f"{rows.format_row(shifted_rows[0], calendar)} to {calendar.format_time(times[shifted_rows[0]])}"
        )
        message = (
            f"{len(shifted_rows):,} times are aligned to the calendar ({calendar.freq}), such as {example}."
        )
        notices.append(Notice("moved", message))
    return replace(rows, times=times).sort_by_time()


def convert_to_calendar_units(times: Ints, calendar: Calendar) -> Ints:
    """Return unit counts whose differences measure the steps between `times`."""
    return times if calendar.has_fixed_step else map_unique_times(calendar.count_units, times)
