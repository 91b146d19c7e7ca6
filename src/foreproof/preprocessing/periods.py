"""The dates and date ranges that settings name as periods."""

import re
from datetime import date
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from foreproof.core.arrays import Bools, Days, Ints


def _validate_period(period: str) -> str:
    endpoints = period.split("/")
    is_yearly = all(re.fullmatch(r"\d\d-\d\d", endpoint) for endpoint in endpoints)
    try:
        dates = [date.fromisoformat(f"2000-{endpoint}" if is_yearly else endpoint) for endpoint in endpoints]
    except ValueError:
        dates = []
    if len(dates) not in (1, 2) or not (is_yearly or dates[0] <= dates[-1]):
        raise ValueError(
            f"{period!r} is not a period. Write 2020-03-15 or 2020-03-15/2020-05-31, "
            "or 12-24 or 12-24/01-06 for every year."
        )
    return period if is_yearly else "/".join(map(str, dates))


Period = Annotated[str, AfterValidator(_validate_period)]


def is_within_periods(days: Days, periods: tuple[str, ...]) -> Bools:
    """Return whether each day is in any of `periods`. Both endpoints are inclusive."""
    mask = np.zeros(len(days), dtype=bool)
    month_days = (days.astype("datetime64[M]").astype(np.int64) % 12 + 1) * 100 + get_day_of_month(days)
    for period in periods:
        start, end = period.split("/")[0], period.split("/")[-1]
        if len(start) > len("12-31"):
            mask |= (days >= np.datetime64(start)) & (days <= np.datetime64(end))
        else:
            lower, upper = int(start.replace("-", "")), int(end.replace("-", ""))
            operator = np.logical_and if lower <= upper else np.logical_or
            mask |= operator(month_days >= lower, month_days <= upper)
    return mask


def get_day_of_year(days: Days) -> Ints:
    return (days.astype("datetime64[D]") - days.astype("datetime64[Y]")).astype(np.int64) + 1


def get_day_of_month(days: Days) -> Ints:
    return (days.astype("datetime64[D]") - days.astype("datetime64[M]")).astype(np.int64) + 1


def get_weekday(days: Days) -> Ints:
    """Return the day of the week, with Monday as 0."""
    return (days.astype("datetime64[D]").astype(np.int64) + 3) % 7
