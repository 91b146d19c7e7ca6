"""All effects that depend only on dates: holidays, named periods, holiday spans and days of the month."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Bools, Days, Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.diagnostics.seasons import compute_moving_average
from foreproof.preprocessing.effects import EffectSettings
from foreproof.preprocessing.holiday_spans import build_holiday_span_column, screen_holiday_spans
from foreproof.preprocessing.holidays import build_holiday_columns
from foreproof.preprocessing.month_days import build_month_day_columns, screen_month_day_terms
from foreproof.preprocessing.periods import get_weekday

_MONTH_TREND_DAYS, _HOLIDAY_TREND_DAYS = 28, 91  # moving averages that are longer than the effects


@dataclass(frozen=True)
class CalendarEffects:
    calendar: Calendar
    country: str | None
    settings: EffectSettings

    def build_candidates(self, y: Floats, observed: Bools, ticks: Ints) -> dict[str, Floats]:
        """Return every holiday column, and the spans and days of the month that pass a test on `y`."""
        names: list[str] = []
        if self.calendar.is_daily_or_finer and observed.any():
            days, means = _compute_daily_means(self.calendar.get_tick_days(ticks)[observed], y[observed])
            if self.settings.day_of_month:
                names += screen_month_day_terms(days, _compute_residuals(days, means, _MONTH_TREND_DAYS))
            if self.country:
                names += screen_holiday_spans(
                    days, _compute_residuals(days, means, _HOLIDAY_TREND_DAYS), self.country
                )
        return self._build_holiday_columns(ticks, ()) | self._build_screened_columns(names, ticks)

    def build_columns(self, names: Collection[str], ticks: Ints) -> dict[str, Floats]:
        """Return the columns of fitted effects. A holiday that does not occur near `ticks` is all zeros."""
        if not names:
            return {}
        columns = self._build_holiday_columns(ticks, names)
        columns |= self._build_screened_columns([name for name in names if name not in columns], ticks)
        return {name: columns.get(name, np.zeros(len(ticks))) for name in names}

    def _build_holiday_columns(self, ticks: Ints, names: Collection[str]) -> dict[str, Floats]:
        if not (self.country or self.settings.periods):
            return {}
        return build_holiday_columns(ticks, self.calendar, self.country, self.settings.periods, names)

    def _build_screened_columns(self, names: list[str], ticks: Ints) -> dict[str, Floats]:
        if not (names and self.calendar.is_daily_or_finer):
            return {}
        days = self.calendar.get_tick_days(ticks)
        columns = build_month_day_columns(names, days)
        for name in names:
            if self.country and (column := build_holiday_span_column(name, days, self.country)) is not None:
                columns[name] = column
        return columns


def _compute_daily_means(days: Days, y: Floats) -> tuple[Days, Floats]:
    starts = np.flatnonzero(np.append(True, days[1:] != days[:-1]))
    return days[starts], np.add.reduceat(y, starts) / np.diff(starts, append=len(y))


def _compute_residuals(days: Days, means: Floats, trend_length: int) -> Floats:
    """Remove a moving average and the mean of each weekday."""
    residuals, weekdays = means - compute_moving_average(means, trend_length), get_weekday(days)
    return residuals - (np.bincount(weekdays, residuals) / np.maximum(np.bincount(weekdays), 1))[weekdays]
