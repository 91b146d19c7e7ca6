"""Detection of business hours and working weeks from the times of the week that have no rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import DAY, MINUTE, WEEK, Calendar
from foreproof.ingest.integer_codes import collect_unique_times

_RECENT_SLOT_COUNT = 200_000  # twenty weeks of minutes
_DAY_NAMES = np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])


def detect_business_hours(calendar: Calendar, time_arrays: Iterable[Ints]) -> Calendar:
    """Return `calendar` without its closed slots, or unchanged if the times show no weekly schedule."""
    if calendar.unit == "microsecond" and calendar.step >= MINUTE and DAY % calendar.step == 0:
        week_mask = "1" * (WEEK // calendar.step)
        continuous_calendar = replace(
            calendar, unit="business", step=1, phase=0, time_of_day=calendar.phase, week=week_mask
        )
    elif calendar.unit == "business":
        continuous_calendar = replace(calendar, week="1" * 7)
    else:
        return calendar
    recent_length = _RECENT_SLOT_COUNT * continuous_calendar.slot_length
    times = collect_unique_times(times[times > times.max() - recent_length] for times in time_arrays)
    times = times[times > times[-1] - recent_length]
    slots = np.unique(continuous_calendar.count_slots(times))
    is_open = _infer_open_slots(slots, len(continuous_calendar.week))
    business_calendar = replace(continuous_calendar, week="".join(np.where(is_open, "1", "0")))
    if is_open.mean() > 0.95 or is_open.sum() < 2:
        return calendar
    ticks = business_calendar.to_ticks(times)
    open_row_count = np.count_nonzero(is_open[slots % len(is_open)])
    is_consistent = open_row_count >= 0.85 * (ticks[-1] - ticks[0] + 1) and open_row_count >= 0.97 * len(
        slots
    )
    # A business calendar cannot have open slots during a daylight saving transition.
    return (
        business_calendar
        if is_consistent
        and np.diff(
            business_calendar.get_following_times(times[-1], 53 * business_calendar.week.count("1"))
        ).all()
        else calendar
    )


def _infer_open_slots(slots: Ints, slots_per_week: int) -> Bools:
    """Return a mask of the week's open slots. With under four weeks of rows, open days share their hours."""

    slots_per_day = slots_per_week // 7
    days = np.unique(slots // slots_per_day)
    if np.ptp(days) >= 25:
        recent_counts = np.bincount(
            slots[slots > slots[-1] - 4 * slots_per_week] % slots_per_week, minlength=slots_per_week
        )
        return _match_frequent_slots(slots, slots_per_week) | (recent_counts >= 3)
    if slots_per_day == 1 or len(days) < 3:
        return np.ones(slots_per_week, dtype=bool)
    is_open_hour = _match_frequent_slots(slots, slots_per_day)
    is_open_hour |= is_open_hour.mean() > 0.8  # in a short sample, a few slots can be absent by chance
    excludes_weekends = (days % 7 < 5).all() and (np.ptp(days) > 7 or not is_open_hour.all())
    return np.outer(np.arange(7) < (5 if excludes_weekends else 7), is_open_hour).ravel()


def _match_frequent_slots(slots: Ints, cycle_length: int) -> Bools:
    slot_counts = np.bincount(slots % cycle_length, minlength=cycle_length)
    return 4 * slot_counts >= slot_counts.max()


def format_business_hours(calendar: Calendar) -> str:
    is_open = calendar.open_slots_by_day
    days, slots = ", ".join(_DAY_NAMES[is_open.any(axis=1)]), np.flatnonzero(is_open.any(axis=0))
    if is_open.shape[1] == 1:
        return days
    minutes = (slots[[0, -1]] * calendar.slot_length + calendar.time_of_day) // MINUTE
    hours = " to ".join(f"{minute // 60:02}:{minute % 60:02}" for minute in minutes)
    return f"{days}, from {hours} ({is_open.sum():,} times a week)"
