"""Frequency inference from the intervals between consecutive times."""

from dataclasses import dataclass, replace

import numpy as np

from foreproof.core.arrays import Ints
from foreproof.core.calendar import DAY, HOUR, MINUTE, SECOND, WEEK, Calendar

_STANDARD_STEPS = (
    WEEK,
    DAY,
    HOUR,
    *(minute_count * MINUTE for minute_count in (30, 15, 10, 5, 1)),
    10 * SECOND,
    SECOND,
)
_MIN_MATCH_FRACTION = 0.9  # of the intervals between rows must be multiples of a step
SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Frequency:
    """A calendar, with the rule that aligns off-calendar times to it."""

    calendar: Calendar
    max_forward_shift: int = 0  # in calendar units; a time further before a step aligns backward
    allows_series_phase: bool = False  # each series may keep its own weekday, or month of the year


def infer_frequency(earlier_times: Ints, later_times: Ints) -> Frequency | None:
    """Return the coarsest frequency that fits most pairs of consecutive local times."""
    if len(earlier_times) > SAMPLE_SIZE:
        sample_indices = np.random.default_rng(0).integers(len(earlier_times), size=SAMPLE_SIZE)
        earlier_times, later_times = earlier_times[sample_indices], later_times[sample_indices]
    return (
        (
            _infer_monthly_frequency(earlier_times, later_times)
            or _infer_fixed_frequency(earlier_times, later_times)
        )
        if len(earlier_times)
        else None
    )


def compute_mode(values: Ints) -> tuple[int, float]:
    """Return the most frequent value and its relative frequency."""
    unique_values, value_counts = np.unique(values, return_counts=True)
    return int(unique_values[value_counts.argmax()]), value_counts.max() / len(values)


def _infer_monthly_frequency(earlier_times: Ints, later_times: Ints) -> Frequency | None:
    calendar = Calendar(unit="month")
    month_intervals, day_intervals = (
        calendar.count_units(later_times) - calendar.count_units(earlier_times),
        np.rint((later_times - earlier_times) / DAY),
    )
    if (
        np.mean((month_intervals > 0) & (np.abs(day_intervals - 30.44 * month_intervals) < 5))
        < _MIN_MATCH_FRACTION
    ):
        return None
    times = np.concatenate([earlier_times, later_times])
    months = calendar.count_units(times)
    day = compute_mode(
        (times - calendar.from_local_datetimes(calendar.get_unit_datetimes(months))) // DAY + 1
    )[0]
    time_of_day, modal_fraction = compute_mode(times % DAY)
    modal_interval = compute_mode(month_intervals[month_intervals > 0])[0]
    candidate_steps = [step for step in (modal_interval, 12, 6, 3) if step <= modal_interval]
    step = next(
        (step for step in candidate_steps if np.mean(month_intervals % step == 0) >= _MIN_MATCH_FRACTION), 1
    )
    calendar = replace(
        calendar,
        step=step,
        phase=compute_mode(months % step)[0],
        time_of_day=int(time_of_day * (modal_fraction > 0.5)),
    )
    anchored_calendars = [
        replace(calendar, day=31),
        replace(calendar, day=day),
        replace(calendar, day=31, roll="backward"),
        replace(calendar, day=1, roll="forward"),
    ]
    match_fractions = [
        np.mean(anchored_calendar.get_unit_datetimes(months).astype(np.int64) // DAY == times // DAY)
        for anchored_calendar in anchored_calendars
    ]
    modal_days = max(compute_mode(day_intervals.astype(np.int64))[0], 1)
    if (
        max(match_fractions) < _MIN_MATCH_FRACTION
        and modal_days % 7 == 0
        and np.mean(day_intervals % modal_days == 0) >= _MIN_MATCH_FRACTION
    ):
        return None  # four or thirteen weeks
    return Frequency(anchored_calendars[int(np.argmax(match_fractions))], step // 2, allows_series_phase=True)


def _infer_fixed_frequency(earlier_times: Ints, later_times: Ints) -> Frequency | None:
    intervals = later_times - earlier_times
    modal_interval, modal_fraction = compute_mode(intervals)
    candidate_steps = {*_STANDARD_STEPS, modal_interval} if modal_fraction >= 0.4 else set(_STANDARD_STEPS)
    for step in sorted(candidate_steps, reverse=True):
        step_counts = np.rint(intervals / step)
        interval_errors = np.abs(intervals - step_counts * step)
        is_retail_calendar = step == WEEK and step_counts.min() == 4 and step_counts.max() in (5, 6)
        is_sparse = step in (WEEK, DAY, HOUR) and step_counts.min() <= 4 and not is_retail_calendar
        is_exact = np.mean(interval_errors == 0) >= _MIN_MATCH_FRACTION and (
            is_sparse or np.mean(step_counts == 1) >= 0.2
        )
        is_approximate = (
            np.mean((step_counts > 0) & (interval_errors <= 0.15 * step)) >= _MIN_MATCH_FRACTION
            and np.mean(step_counts == 1) >= 0.7
        )
        if is_exact or (is_approximate and (step in _STANDARD_STEPS or step % WEEK == 0)):
            return _build_fixed_frequency(step, np.concatenate([earlier_times, later_times]))
    # One row per day, at a varying time of day.
    if np.mean(later_times // DAY > earlier_times // DAY) == 1 and np.median(intervals) < 2 * DAY:
        return _build_fixed_frequency(DAY, np.concatenate([earlier_times, later_times]))
    return None


def _build_fixed_frequency(step: int, times: Ints) -> Frequency:
    phase, modal_fraction = compute_mode(times % step)
    max_forward_shift = HOUR if step == DAY and phase == 0 else step // 2
    if modal_fraction < 0.3:
        phase, max_forward_shift = (
            compute_mode(times % step // DAY)[0] * DAY,
            0 if step == DAY else max_forward_shift,
        )
    if step == DAY:
        days = times // DAY
        date_range = np.array([days.min(), days.max() + 1], "datetime64[D]")
        spans_weekend = np.busday_count(date_range[0], date_range[1], weekmask="Sat Sun") >= 2
        if spans_weekend and np.mean(~np.is_busday(days.astype("datetime64[D]"))) < 0.07:
            return Frequency(Calendar(unit="business", time_of_day=phase), max_forward_shift)
    return Frequency(
        Calendar(unit="microsecond", step=step, phase=phase),
        max_forward_shift,
        allows_series_phase=step > DAY,
    )
