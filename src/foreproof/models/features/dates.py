"""Features that depend only on the date: the clock, holidays, and fixed days of the month."""

from functools import lru_cache

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import HOUR, Calendar
from foreproof.core.series import ImputedSeries
from foreproof.models.forecaster import PanelBatch
from foreproof.preprocessing.holidays import build_holiday_columns
from foreproof.preprocessing.periods import get_weekday

_DAILY_HOLIDAY_COLUMNS = ("holiday on a working day", "bridge day", "eve of a holiday", "day after a holiday")
MONTH_DAY_COUNT = 34  # the 1st to the 31st, the last day, and the first and the last working day
_MIN_MONTH_DAY_OCCURRENCES, _MIN_MONTH_DAY_SCORE = 4, 4.5  # the score is a t statistic


def build_clock_features(calendar: Calendar, ticks: Ints) -> Floats:
    """Return the day of the year and, for daily or finer data, the position in the day, week and month."""
    if not calendar.is_dated:
        return ticks % np.array(calendar.seasons)[:, None]
    datetimes = calendar.get_tick_datetimes(ticks)
    days = datetimes.astype("datetime64[D]")
    columns = [days - days.astype("datetime64[Y]")]
    if calendar.is_daily_or_finer:
        hours = (datetimes - days).astype(np.int64) / HOUR
        columns += [hours, get_weekday(days), days - days.astype("datetime64[M]")]
    return np.array([column.astype(np.float64) for column in columns])


def build_event_columns(batch: PanelBatch, start: int, length: int, month_days: Ints) -> Floats:
    """Return, by column and row, the holidays and periods, and an indicator for each of `month_days`."""
    columns: list[Floats | Bools] = [np.empty((0, length))]
    if batch.country or batch.periods:
        periods = tuple((name, tuple(dates)) for name, dates in batch.periods.items())
        columns.append(_build_holiday_matrix(batch.calendar, batch.country, periods, start, length))
    if len(month_days):
        columns.append(_build_month_day_masks(batch.calendar, start, length)[:, month_days].T)
    return np.concatenate(columns)


def find_month_days(series: ImputedSeries, calendar: Calendar) -> Bools:
    """Return which of the MONTH_DAY_COUNT days differ from the same weekday in the adjacent weeks."""
    is_daily = calendar.is_daily_or_finer and not calendar.is_subdaily
    week = calendar.season
    if not is_daily or len(series.y) < 15 * week:
        return np.zeros(MONTH_DAY_COUNT, dtype=bool)
    y, rows = series.y, slice(week, -week)
    previous_week, centre, next_week = y[: -2 * week], y[rows], y[2 * week :]
    # A value between its neighbours has no excess, so a spike affects no score a week before or after it.
    excess = centre - np.clip(
        centre, np.minimum(previous_week, next_week), np.maximum(previous_week, next_week)
    )
    ranks = np.argsort(np.argsort(np.abs(excess), kind="stable")) / len(excess)
    scores = np.sign(excess) * ranks**3
    masks = _build_month_day_masks(calendar, series.start, len(y))[rows] & series.observed[rows, None]
    occurrence_counts = masks.sum(axis=0)
    statistics = (
        (scores - scores.mean()) @ masks / np.sqrt(np.maximum(occurrence_counts, 1) * (scores.var() + 1e-12))
    )
    return (np.abs(statistics) > _MIN_MONTH_DAY_SCORE) & (occurrence_counts >= _MIN_MONTH_DAY_OCCURRENCES)


@lru_cache(maxsize=8)  # the series of a panel often share their dates
def _build_month_day_masks(calendar: Calendar, start: int, length: int) -> Bools:
    days = calendar.get_tick_days(np.arange(start, start + length))
    months = days.astype("datetime64[M]")
    first_days = months.astype("datetime64[D]")
    last_days = (months + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    special_days = (
        last_days,
        np.busday_offset(first_days, 0, "forward"),
        np.busday_offset(last_days, 0, "backward"),
    )
    day_indices = (days - first_days).astype(np.int64)
    return np.column_stack([day_indices[:, None] == np.arange(31), *(days == day for day in special_days)])


@lru_cache(maxsize=8)
def _build_holiday_matrix(
    calendar: Calendar,
    country: str | None,
    periods: tuple[tuple[str, tuple[str, ...]], ...],
    start: int,
    length: int,
) -> Floats:
    """The columns are the same in every window, so they name no single holiday."""
    ticks = np.arange(start, start + length)
    columns = list(build_holiday_columns(ticks, calendar, None, dict(periods)).values()) if periods else []
    if country:
        holidays = build_holiday_columns(ticks, calendar, country, {})
        if calendar.is_daily_or_finer:
            columns += [holidays.get(name, np.zeros(length)) for name in _DAILY_HOLIDAY_COLUMNS]
        else:  # each holiday has two columns: for a row's date as its start, and as its end
            columns += [sum(list(holidays.values())[side::2], np.zeros(length)) for side in (0, 1)]
    return np.array(columns)
