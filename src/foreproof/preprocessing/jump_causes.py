"""Test whether seasonality, a holiday or a regressor explains a jump, so that it must not be repaired."""

from collections.abc import Iterator, Mapping

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.public_holidays import get_holiday_table
from foreproof.core.quantiles import MAD_TO_STANDARD_DEVIATION
from foreproof.core.series import ImputedSeries
from foreproof.preprocessing.innovations import Innovations
from foreproof.preprocessing.jumps import Jump
from foreproof.preprocessing.periods import is_within_periods

_RECURRENCE_RATIO = 0.45  # of a jump's size; another jump at least this large is a recurrence
_REGRESSOR_THRESHOLD = 2.0  # in robust standard deviations
_REGRESSOR_ROW_COUNT = 500  # on each side of a jump
_HOLIDAY_DISTANCE = np.timedelta64(7, "D")
_DAYS_PER_MONTH, _DAYS_PER_YEAR = 30.44, 365.25


def is_explained_by_regressors(jump: Jump, series: ImputedSeries) -> bool:
    """Return whether a regressor has an outlier during a shock, or an outlying difference at a shift."""
    first_index = max(jump.start - _REGRESSOR_ROW_COUNT, 0)
    rows = slice(jump.start - 1 - first_index, jump.stop + (jump.kind == "level_shift") - first_index)
    for values in series.regressors[first_index : min(jump.stop + _REGRESSOR_ROW_COUNT, len(series.y))].T:
        if jump.kind == "level_shift":
            values = np.diff(values, prepend=np.nan)
        if np.isnan(values).all():
            continue
        distances = np.abs(values - np.nanmedian(values))
        if (
            distances[rows] > _REGRESSOR_THRESHOLD * MAD_TO_STANDARD_DEVIATION * np.nanmedian(distances)
        ).any():
            return True
    return False


def is_within_named_periods(
    jump: Jump, series: ImputedSeries, calendar: Calendar, periods: Mapping[str, tuple[str, ...]]
) -> bool:
    if not (periods and calendar.is_dated):
        return False
    first_day, last_day = calendar.get_tick_days(series.start + np.array([jump.start - 1, jump.stop]))
    days = np.arange(first_day, last_day + np.timedelta64(1, "D"))
    return any(is_within_periods(days, dates).any() for dates in periods.values())


def is_recurring(
    jump: Jump, series: ImputedSeries, innovations: Innovations, calendar: Calendar, country: str | None
) -> bool:
    """Return whether a similar jump occurs one cycle earlier or later, or at the same holiday."""
    adjusted_values = np.cumsum(innovations.values)
    for period in calendar.seasons:
        if period == int(period) and _has_similar_jump(jump, series.y, np.array([-period, period]), 0):
            return True
        if calendar.seasons_given and period > max(jump.start - 1, len(series.y) - jump.stop - 1):
            return True  # the user asserts this season, and no other cycle contradicts it
    if country and calendar.is_daily_or_finer and _is_at_unrepeated_holiday(jump, series, calendar, country):
        return True
    return any(
        _has_similar_jump(jump, adjusted_values, lags, tolerance)
        for lags, tolerance in _iter_calendar_lags(jump, series, calendar, country)
    )


def _is_at_unrepeated_holiday(jump: Jump, series: ImputedSeries, calendar: Calendar, country: str) -> bool:
    """Return whether `jump` covers a holiday that has no other occurrence to contradict its effect."""
    days = calendar.get_tick_days(series.start + np.arange(len(series.y)))
    first_day, last_day = days[jump.start], days[max(jump.stop - 1, jump.start)]
    for dates in get_holiday_table(country, days).dates_by_name.values():
        distances = np.maximum(first_day - dates, dates - last_day)[(dates >= days[0]) & (dates <= days[-1])]
        if (distances <= np.timedelta64(0, "D")).any() and (distances <= _HOLIDAY_DISTANCE).all():
            return True
    return False


def _iter_calendar_lags(
    jump: Jump, series: ImputedSeries, calendar: Calendar, country: str | None
) -> Iterator[tuple[Floats | Ints, int]]:
    """Yield the lags at which a calendar event would recur, with their tolerance, both in rows."""
    for period in calendar.seasons:
        if period != int(period):
            yield np.array([-period, period]), 1
    if not calendar.is_dated:
        return
    days = calendar.get_tick_days(series.start + np.arange(len(series.y)))
    rows_per_day = (len(days) - 1) / max((days[-1] - days[0]).astype(np.int64), 1)
    if calendar.is_daily_or_finer:
        lags = np.array([_DAYS_PER_MONTH, 3 * _DAYS_PER_MONTH, _DAYS_PER_YEAR]) * rows_per_day
        yield np.concatenate([-lags, lags]), round(3 * rows_per_day)
    if country is None:
        return
    for dates in get_holiday_table(country, days).dates_by_name.values():
        is_near = (dates >= days[jump.start - 1] - _HOLIDAY_DISTANCE) & (
            dates <= days[min(jump.stop, len(days) - 1)] + _HOLIDAY_DISTANCE
        )
        if is_near.any():
            indices = np.searchsorted(days, dates, "right")
            yield indices[~is_near & (indices > 0) & (indices < len(days))] - indices[is_near][0], 1


def _has_similar_jump(jump: Jump, values: Floats, lags: Floats | Ints, tolerance: int) -> bool:
    """Return whether `values` move as `jump` does, within `tolerance` rows of any of `lags` from it."""
    offsets = (np.round(lags).astype(np.int64)[:, None] + np.arange(-tolerance, tolerance + 1)).ravel()
    lagged_jump_sizes = _measure_jump(jump, values, offsets[np.abs(offsets) > jump.stop - jump.start])
    jump_size = _measure_jump(jump, values, np.zeros(1, np.int64)).max(initial=abs(jump.size))
    return bool((lagged_jump_sizes >= _RECURRENCE_RATIO * jump_size).any())


def _measure_jump(jump: Jump, values: Floats, offsets: Ints) -> Floats:
    """Return the movement of `values` in the direction of `jump`, at each of `offsets` that is in range."""
    length, starts = jump.stop - jump.start, jump.start + offsets
    starts = starts[(starts >= 1) & (starts + length < len(values))]
    signed_values = values * np.sign(jump.size)
    if jump.kind == "level_shift":
        return signed_values[starts + length] - signed_values[starts - 1]
    peaks = signed_values[starts[:, None] + np.arange(length)].max(axis=1)
    return peaks - (signed_values[starts - 1] + signed_values[starts + length]) / 2
