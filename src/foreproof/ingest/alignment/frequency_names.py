"""Conversion between calendars and pandas-style frequency names, and each calendar's seasonal periods."""

import re
from dataclasses import replace

from foreproof.core.calendar import DAY, HOUR, MINUTE, SECOND, WEEK, WORKING_WEEK, Calendar
from foreproof.core.errors import InputError
from foreproof.ingest.alignment.frequency import Frequency

_WEEKDAYS = ("THU", "FRI", "SAT", "SUN", "MON", "TUE", "WED")  # from the origin
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_MICROSECONDS_BY_UNIT = {"W": WEEK, "D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
_UNIT_ALIASES = {
    "minute": "min", "minutely": "min", "t": "min", "hour": "h", "hourly": "h", "day": "d", "daily": "d",
    "business": "b", "week": "w", "weekly": "w", "month": "m", "monthly": "m", "quarter": "q",
    "quarterly": "q", "year": "y", "yearly": "y", "annual": "y", "a": "y", "as": "ys",
}  # fmt: skip


def parse_frequency(freq: str) -> tuple[Frequency, bool]:
    """Parse a name such as "15min", "W-SAT" or "QE". Also return whether the name anchors the dates."""
    match = re.fullmatch(r"([1-9]\d{0,3})? ?([a-z]+)(?:-([a-z]{3}))?", freq.strip().lower())
    multiplier, unit, anchor = (
        (int(match[1] or 1), match[2], (match[3] or "").upper()) if match else (1, "", "")
    )
    unit = _UNIT_ALIASES.get(unit) or _UNIT_ALIASES.get(unit.removesuffix("s")) or unit
    if unit == "b" and multiplier == 1 and not anchor:
        return Frequency(Calendar(unit="business")), False
    if unit == "w" and anchor in ("", *_WEEKDAYS):
        # As in pandas, a week is labelled by its last day.
        calendar = Calendar(
            unit="microsecond", step=multiplier * WEEK, phase=_WEEKDAYS.index(anchor or "SUN") * DAY
        )
        return Frequency(calendar, calendar.step - DAY), bool(anchor)
    if unit in ("d", "h", "min", "s") and not anchor:
        return Frequency(
            Calendar(unit="microsecond", step=multiplier * _MICROSECONDS_BY_UNIT[unit.replace("d", "D")])
        ), False
    if (month_match := re.fullmatch(r"(b?)([mqy])([se]?)", unit)) and anchor in ("", *_MONTHS):
        step, is_period_end = multiplier * {"m": 1, "q": 3, "y": 12}[month_match[2]], month_match[3] == "e"
        phase = (_MONTHS.index(anchor) if anchor else -is_period_end) % step
        calendar = Calendar(unit="month", step=step, phase=phase, day=31 if is_period_end else 1)
        if month_match[1]:
            calendar = replace(calendar, roll="backward" if is_period_end else "forward")
        return Frequency(calendar, (step - 1) * is_period_end), bool(month_match[3] or anchor)
    raise InputError(
        f"dataset.freq: {freq!r} is unknown. Use an alias such as 15min, h, D, B, W-SUN, MS, ME, QS or YS."
    )


def annotate_calendar(calendar: Calendar, seasons: tuple[float, ...]) -> Calendar:
    """Return `calendar` with its frequency name and seasonal periods set."""
    candidate_periods, default_period = _get_seasonal_periods(calendar)
    if seasons and not calendar.is_dated:
        default_period = round(min(seasons))
    periods = tuple(sorted(set(seasons))) or candidate_periods
    return replace(
        calendar,
        freq=_format_frequency(calendar),
        seasons=periods,
        seasons_given=bool(seasons),
        season=default_period,
    )


def _get_seasonal_periods(calendar: Calendar) -> tuple[tuple[float, ...], int]:
    step = calendar.step
    if calendar.unit == "row":
        return (), 1
    if calendar.unit == "business":
        slot_counts = calendar.open_slots_by_day.sum(axis=1)
        slots_per_day, slots_per_week = int(slot_counts.max()), int(slot_counts.sum())
        if slots_per_day == 1:
            return (float(slots_per_week), float(round(slots_per_week * 365.25 / 7))), slots_per_week
        if slots_per_week % slots_per_day or slots_per_week == slots_per_day:
            return (float(slots_per_week),), slots_per_week
        return (float(slots_per_day), float(slots_per_week)), slots_per_day
    if calendar.unit == "month":
        cycle_lengths = [12.0]
    elif step < MINUTE:
        cycle_lengths = [MINUTE, HOUR, DAY]
    elif step < 10 * MINUTE:
        cycle_lengths = [HOUR, DAY, WEEK]
    else:
        cycle_lengths = [cycle_length for cycle_length in (DAY, WEEK) if cycle_length % step == 0] + [
            365.25 * DAY
        ]
    periods = tuple(
        round(cycle_length / step, 2) for cycle_length in cycle_lengths if cycle_length >= 2 * step
    )
    if calendar.unit == "microsecond" and MINUTE <= step < DAY and DAY % step == 0:
        return periods, DAY // step
    return periods, round(periods[0]) if periods else 1


def _format_frequency(calendar: Calendar) -> str:
    step = calendar.step
    if calendar.unit == "business" and calendar.week != WORKING_WEEK:
        return _format_frequency(Calendar(unit="microsecond", step=calendar.slot_length)) + " when open"
    if calendar.unit in ("row", "business"):
        return "B" if calendar.is_dated else "row"
    if calendar.unit == "microsecond":
        unit, unit_length = next(item for item in _MICROSECONDS_BY_UNIT.items() if step % item[1] == 0)
        name = unit + (f"-{_WEEKDAYS[calendar.phase // DAY % 7]}" if unit == "W" else "")
    else:
        unit, unit_length = next(item for item in (("Y", 12), ("Q", 3), ("M", 1)) if step % item[1] == 0)
        name = "B" * bool(calendar.roll) + unit + {1: "S", 31: "E"}.get(calendar.day, "")
        if calendar.phase % unit_length != (unit_length - 1 if calendar.day == 31 else 0):
            name += f"-{_MONTHS[calendar.phase % 12]}"
        if calendar.day not in (1, 31):
            name += f" (day {calendar.day})"
    return name if step == unit_length else f"{step // unit_length}{name}"
