"""The public holidays and weekends of a country, subdivision or market, from the `holidays` package."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from foreproof.core.arrays import Bools, Days, Ints
from foreproof.core.errors import InputError

if TYPE_CHECKING:
    from holidays import HolidayBase

# Labels that describe one occurrence of a holiday, so that they differ between its past and future dates.
OCCURRENCE_LABEL_PATTERN = re.compile(r" \(estimated\)|, estimated(?=\))| \(substituted from [^)]*\)")
_REFERENCE_YEAR_COUNT = 3  # no movable holiday has the same date twice in three consecutive years


@dataclass(frozen=True)
class HolidayTable:
    dates_by_name: Mapping[str, Days]  # sorted by name, then by date
    weekend_dates: Days  # excludes weekend days that were declared working days


def get_holiday_table(country: str, days: Days, keep_labels: bool = False) -> HolidayTable:
    """Return the holidays and weekends of all years that `days` spans.

    OCCURRENCE_LABEL_PATTERN is removed from names unless `keep_labels`. Years outside `get_supported_years`
    use the fixed-date holidays and the weekend of the nearest supported years.
    """
    years = get_years(days)
    return _build_holiday_table(country, int(years.min()), int(years.max()), keep_labels)


def is_holiday(country: str, days: Days, names: Iterable[str] | None = None) -> Bools:
    """Return whether each day is one of the holidays in `names`, or any holiday if `names` is None."""
    dates_by_name = get_holiday_table(country, days).dates_by_name
    selected_names = dates_by_name.keys() if names is None else dates_by_name.keys() & set(names)
    return np.isin(days, np.concatenate([days[:0], *(dates_by_name[name] for name in selected_names)]))


@lru_cache(maxsize=64)
def get_supported_years(country: str) -> range:
    holiday_calendar = _load_holiday_calendar(country, ())
    return range(holiday_calendar.start_year, holiday_calendar.end_year + 1)


def describe_unsupported_years(country: str, days: Days) -> str | None:
    """Return a message if `days` extends outside the years that the holiday calendar supports."""
    supported_years, years = get_supported_years(country), get_years(days)
    if int(years.min()) in supported_years and int(years.max()) in supported_years:
        return None
    return (
        f"The holiday calendar of dataset.country={country} covers {supported_years[0]} to "
        f"{supported_years[-1]}. Other years use only its fixed-date holidays. List the dates of movable "
        "holidays in effects.periods."
    )


def get_years(days: Days) -> Ints:
    return days.astype("datetime64[Y]").astype(np.int64) + 1970


@lru_cache(maxsize=64)
def _build_holiday_table(country: str, first_year: int, last_year: int, keep_labels: bool) -> HolidayTable:
    supported_years = get_supported_years(country)
    days = np.arange(str(first_year).zfill(4), str(last_year + 1).zfill(4), dtype="datetime64[D]")
    years = get_years(days)
    holiday_calendar = _load_holiday_calendar(country, sorted(set(years.tolist()) & set(supported_years)))
    dates_by_name = defaultdict(list)
    for date in holiday_calendar:
        for name in holiday_calendar.get_list(date):
            dates_by_name[name if keep_labels else OCCURRENCE_LABEL_PATTERN.sub("", name)].append(date)
    for unsupported_mask, reference_years in (
        (years < supported_years[0], supported_years[:_REFERENCE_YEAR_COUNT]),
        (years > supported_years[-1], supported_years[-_REFERENCE_YEAR_COUNT:]),
    ):
        if unsupported_mask.any():
            year_starts = np.unique(days[unsupported_mask].astype("datetime64[Y]"))
            for name, month, day in _find_fixed_date_holidays(country, reference_years):
                dates_by_name[name] += list(
                    year_starts + np.timedelta64(month - 1, "M") + np.timedelta64(day - 1, "D")
                )
    return HolidayTable(
        {name: np.unique(np.array(dates_by_name[name], "datetime64[D]")) for name in sorted(dates_by_name)},
        days[_find_weekends(holiday_calendar, days)],
    )


def _find_fixed_date_holidays(country: str, years: range) -> list[tuple[str, int, int]]:
    """Return the name, month and day of each holiday that has the same date in two of `years`."""
    holiday_calendar = _load_holiday_calendar(country, years)
    year_counts = Counter(
        (name, date.month, date.day) for date in holiday_calendar for name in holiday_calendar.get_list(date)
    )
    return [holiday for holiday, year_count in year_counts.items() if year_count > 1]


def _find_weekends(holiday_calendar: HolidayBase, days: Days) -> Bools:
    """A day outside the supported years is mapped to the same weekday in the nearest supported week."""
    supported_date_range = np.array(
        [f"{holiday_calendar.start_year:04}-01-07", f"{holiday_calendar.end_year}-12-24"], "datetime64[D]"
    )
    nearest_days = np.clip(days, *supported_date_range)
    dates = (nearest_days + (days - nearest_days) % np.timedelta64(7, "D")).tolist()
    working_dates = np.array(list(holiday_calendar.weekend_workdays), "datetime64[D]")
    return np.array([holiday_calendar.is_weekend(date) for date in dates]) & ~np.isin(days, working_dates)


def _load_holiday_calendar(country: str, years: Iterable[int]) -> HolidayBase:
    import holidays

    country_code, _, subdivision = country.partition("-")
    try:
        holiday_calendar = holidays.country_holidays(country_code.upper())
    except NotImplementedError, TypeError:  # TypeError: `code` names a constant of the package, such as MON
        raise InputError(
            f"dataset.country={country} is unknown. Use an ISO code such as IT, US or DE-BY, or a market "
            "such as NYSE."
        ) from None
    subdivisions = {
        name.casefold(): name
        for name in (*holiday_calendar.subdivisions_aliases, *holiday_calendar.subdivisions)
    }
    if subdivision and subdivision.casefold() not in subdivisions:
        raise InputError(
            f"dataset.country={country} is unknown. The subdivisions of {country_code.upper()} are: "
            f"{', '.join(holiday_calendar.subdivisions) or 'none'}."
        )
    # A fixed language keeps the names, which are the keys of stored effects, the same on every machine.
    return holidays.country_holidays(
        country_code.upper(), subdivisions.get(subdivision.casefold()), years, expand=False, language="en_US"
    )
