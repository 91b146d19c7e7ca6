"""Detect the holidays on which a panel has no observations, so that forecast dates can skip them."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Days, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.notices import Notice
from foreproof.core.public_holidays import describe_unsupported_years, get_holiday_table, is_holiday

_SIGNIFICANCE_LEVEL = 0.05  # the probability that randomly missing days would cover as many holidays


def detect_holiday_closures(
    calendar: Calendar, observed_times: Ints, country: str | None, notices: list[Notice]
) -> Calendar:
    """Return `calendar` with `closure_country` set if `observed_times` omit holidays of `country`."""
    if country is None or not calendar.is_dated:
        return calendar
    observed_days = np.unique(calendar.to_local_days(np.unique(observed_times)))
    if message := describe_unsupported_years(country, observed_days):
        notices.append(Notice("holiday-years", message))
    if not calendar.is_daily_or_finer:
        return calendar
    days = np.arange(observed_days[0], observed_days[-1] + np.timedelta64(1, "D"))
    if calendar.unit == "business":
        days = days[np.is_busday(days, weekmask=calendar.open_slots_by_day.any(axis=1))]
    if not len(days):
        return calendar
    holiday_mask, absent_mask = is_holiday(country, days), ~np.isin(days, observed_days)
    absence_rate = (absent_mask[~holiday_mask].sum() + 0.5) / ((~holiday_mask).sum() + 1)

    def is_closure(dates: Days, min_count: int) -> bool:
        is_absent = absent_mask[np.isin(days, dates)]
        is_significant = absence_rate ** len(is_absent) < _SIGNIFICANCE_LEVEL
        return bool(len(is_absent) >= min_count and is_absent.all() and is_significant)

    if is_closure(days[holiday_mask], 1):
        closure_names, description = None, f"the holidays of {country}"
    else:
        # A single absence may be random, unless most holidays are absent.
        min_count = 1 if 2 * absent_mask[holiday_mask].sum() > holiday_mask.sum() else 2
        dates_by_name = get_holiday_table(country, days).dates_by_name
        closure_names = tuple(name for name, dates in dates_by_name.items() if is_closure(dates, min_count))
        if not closure_names:
            return calendar
        description = ", ".join(closure_names)
    message = f"The data have no observation on {description}, so forecast dates skip those days."
    notices.append(Notice("holidays-skipped", message))
    return replace(calendar, closure_country=country, closure_names=closure_names)
