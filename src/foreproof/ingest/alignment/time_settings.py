"""The `dataset.start`, `dataset.end` and `dataset.timezone` settings, and elapsed times."""

from dataclasses import replace

import numpy as np

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import DAY, HOUR, MINUTE, SECOND
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.alignment.calendar_alignment import align_times
from foreproof.ingest.alignment.frequency_names import parse_frequency
from foreproof.ingest.integer_codes import combine_codes, encode_integers
from foreproof.ingest.layout.records import Records
from foreproof.ingest.parsing.time_zones import create_timezone_calendar, localize_times
from foreproof.ingest.rows import PanelRows
from foreproof.ingest.settings import DatasetSettings


class NoRowsError(InputError):
    """No row has a time within the date range. This is fatal only if it occurs in every partition."""


def apply_time_settings(records: Records, settings: DatasetSettings) -> Records:
    """Assign dates to undated rows from `dataset.start`, apply the time zone, and select the date range."""
    rows = records.rows
    if not len(rows):
        raise NoRowsError("The table has no row with a time.")
    if not records.is_dated and not settings.start:
        if unusable_settings := [name for name in ("end", "timezone") if getattr(settings, name)]:
            raise InputError(
                f"dataset.{unusable_settings[0]} requires dates, but the rows are undated. Set dataset.start."
            )
        return records
    timezone = create_timezone_calendar(settings.timezone or records.timezone).timezone
    if records.is_elapsed:
        origin = create_timezone_calendar(timezone).from_local_datetimes(
            np.array([_parse_date_bound(str(settings.start), "start")], "datetime64[us]")
        )
        rows = replace(rows, times=origin + rows.times)
    elif not records.is_dated:
        rows = replace(rows, times=_generate_dates(rows.times, str(settings.start), settings.freq or "D"))
    if not records.is_dated:
        settings = settings.model_copy(update={"start": None})
    if timezone and not records.timezone and not records.is_elapsed:
        # The repeated hour occurs once in each vintage of each series.
        group_codes = (
            rows.series_indices
            if rows.as_of is None
            else combine_codes(rows.series_indices, encode_integers(rows.as_of)[0])
        )
        rows = replace(rows, times=localize_times(rows.times, group_codes, timezone))
    if settings.start or settings.end:
        rows = rows.take(_match_date_range(rows.times, timezone, settings))
    return replace(records, rows=rows, is_dated=True, is_elapsed=False, timezone=timezone)


def rescale_elapsed_times(rows: PanelRows, notices: list[Notice]) -> tuple[PanelRows, int]:
    """Count elapsed times in the largest unit that divides them all, and return its microseconds too."""
    microseconds_by_unit = {
        "days": DAY,
        "hours": HOUR,
        "minutes": MINUTE,
        "seconds": SECOND,
        "milliseconds": 1000,
        "microseconds": 1,
    }
    unit_name, unit_length = next(
        (unit_name, unit_length)
        for unit_name, unit_length in microseconds_by_unit.items()
        if not (rows.times % unit_length).any()
    )
    message = (
        f"The times are durations, so they are counted in {unit_name}. To assign dates, set dataset.start."
    )
    notices.append(Notice("undated", message))
    return replace(rows, times=rows.times // unit_length), unit_length


def _parse_date_bound(text: str, setting: str, next_period: bool = False) -> int:
    """Return the start of a period such as 2024, 2024-03 or 2024-03-31; or of the next period."""
    try:
        date = np.datetime64(text) if text[:4].isdigit() and text[4:5] in ("", "-") else None
    except ValueError:
        date = None
    if date is None:
        raise InputError(f"dataset.{setting}: {text!r} is not a date. Use ISO 8601, such as 2024-01-31.")
    unit, _ = np.datetime_data(date.dtype)
    return int(
        (date + np.array(next_period, f"timedelta64[{unit}]")).astype("datetime64[us]").astype(np.int64)
    )


def _generate_dates(step_indices: Ints, start_date: str, freq: str) -> Ints:
    """Return local times for undated rows, from `start_date` at frequency `freq`."""
    start_time = _parse_date_bound(start_date, "start")
    frequency, is_anchored = parse_frequency(freq)
    calendar, origin = frequency.calendar, np.array([start_time])
    if calendar.unit == "business":
        origin = calendar.shift_times(origin - DAY, np.ones(1, dtype=np.int64))
    elif is_anchored:
        origin = align_times(frequency, origin)
    elif calendar.unit == "month":
        day = (start_time - int(calendar.shift_times(origin, origin * 0)[0])) // DAY + 1
        is_month_end = calendar.count_units(origin + DAY) > calendar.count_units(origin)
        calendar = replace(calendar, day=31 if is_month_end else day)
    if (
        float(np.ptp(step_indices))
        * calendar.step
        * {"month": 31 * DAY, "business": 2 * DAY}.get(calendar.unit, 1)
        > 4e18
    ):
        raise InputError(f"At dataset.freq={freq}, the generated dates exceed the maximum timestamp.")
    return calendar.shift_times(origin, step_indices - step_indices.min())


def _match_date_range(times: Ints, timezone: str | None, settings: DatasetSettings) -> Bools:
    timezone_calendar = create_timezone_calendar(timezone)
    local_times = timezone_calendar.to_local_datetimes(times).astype(np.int64)
    keep_mask = np.ones(len(times), dtype=bool)
    if settings.start:
        keep_mask &= local_times >= _parse_date_bound(settings.start, "start")
    if settings.end:
        keep_mask &= local_times < _parse_date_bound(settings.end, "end", next_period=True)
    if not keep_mask.any():
        date_range = (
            f"{timezone_calendar.format_time(int(times.min()))} to "
            f"{timezone_calendar.format_time(int(times.max()))}"
        )
        raise NoRowsError(f"dataset.start and dataset.end select no row: the dates range from {date_range}.")
    return keep_mask
