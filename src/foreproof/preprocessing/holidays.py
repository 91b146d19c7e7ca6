"""Candidate regressors from a country's holidays and the user's named periods."""

from collections.abc import Collection, Mapping

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.errors import InputError
from foreproof.core.public_holidays import OCCURRENCE_LABEL_PATTERN, get_holiday_table
from foreproof.preprocessing.periods import get_weekday, is_within_periods

_PADDING = np.timedelta64(45, "D")  # before the first row and after the last; exceeds every offset


def build_holiday_columns(
    ticks: Ints,
    calendar: Calendar,
    country: str | None,
    periods: Mapping[str, tuple[str, ...]],
    effect_names: Collection[str] = (),
) -> dict[str, Floats]:
    """Return, for each candidate effect, the number of its days in each row. Columns depend only on dates.

    `effect_names` are the keys of fitted effects. Format 1 keyed them by labelled holiday names, such as
    "Eid al-Fitr (estimated)"; if any has such a label, the columns are split by label in the same way.
    """
    if not calendar.is_dated:
        raise InputError("Holidays and periods need dates. Name the time column, or set dataset.start.")
    edges = calendar.get_tick_datetimes(np.arange(ticks[0] - 1, ticks[-1] + 2))
    if calendar.unit == "month":
        edges = edges.astype("datetime64[M]")
    edges = edges.astype("datetime64[D]")
    days = np.arange(edges[0] - _PADDING, edges[-1] + _PADDING)
    edge_indices = (edges - days[0]).astype(np.int64)
    period_masks = {name: is_within_periods(days, dates) for name, dates in periods.items()}
    holiday_masks, working_mask = {}, get_weekday(days) < 5
    if country:
        table = get_holiday_table(country, days, any(map(OCCURRENCE_LABEL_PATTERN.search, effect_names)))
        holiday_masks = {name: np.isin(days, dates) for name, dates in table.dates_by_name.items()}
        working_mask = ~np.isin(days, table.weekend_dates)
    if not calendar.is_daily_or_finer:
        return _count_days_per_row(holiday_masks | period_masks, edge_indices, calendar)
    masks = _build_daily_masks(holiday_masks, working_mask) if holiday_masks else {}
    for name, mask in period_masks.items():
        masks |= {name: mask, f"{name}, working days": mask & working_mask}
    return {name: mask[edge_indices[1:-1]].astype(np.float64) for name, mask in masks.items()}


def _count_days_per_row(masks: dict[str, Bools], edge_indices: Ints, calendar: Calendar) -> dict[str, Floats]:
    """A row's date may be the start or the end of its interval, so each mask gives a column for both."""
    columns = {}
    end_indices = edge_indices + int(calendar.unit != "month")
    for name, mask in masks.items():
        cumulative_counts = np.concatenate(([0.0], np.cumsum(mask)))
        columns[name] = np.diff(cumulative_counts[edge_indices[1:]])
        columns[f"{name}, up to the row's date"] = np.diff(cumulative_counts[end_indices[:-1]])
    return columns


def _build_daily_masks(holiday_masks: dict[str, Bools], working_mask: Bools) -> dict[str, Bools]:
    any_holiday = np.any(list(holiday_masks.values()), axis=0)
    regular_workday = working_mask & ~any_holiday
    before_holiday, after_holiday = np.roll(any_holiday, -1), np.roll(any_holiday, 1)
    before_workday, after_workday = np.roll(working_mask, -1), np.roll(working_mask, 1)
    masks = {
        "holiday on a working day": any_holiday & working_mask,
        "holiday on the weekend's first day": any_holiday & ~working_mask & after_workday,
        "holiday on the weekend's last day": any_holiday & ~working_mask & before_workday,
        "bridge day": regular_workday & (before_holiday & ~after_workday | after_holiday & ~before_workday),
        "eve of a holiday": before_holiday & ~any_holiday,
        "day after a holiday": after_holiday & ~any_holiday,
    }
    for name, mask in holiday_masks.items():
        masks[name] = mask
        masks[f"eve of {name}"] = np.roll(mask, -1)
        masks[f"day after {name}"] = np.roll(mask, 1)
        # Shutdowns and shopping peaks extend over the days around a holiday.
        for label, offsets in (("before", range(-7, 0)), ("around", range(-4, 5)), ("after", range(1, 8))):
            window_mask = np.any([np.roll(mask, offset) for offset in offsets], axis=0)
            masks[f"days {label} {name}"] = window_mask
            masks[f"working days {label} {name}"] = window_mask & regular_workday
    return masks
