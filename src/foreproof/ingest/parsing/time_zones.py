"""Time zone validation, inference from UTC offsets, and localization."""

import zoneinfo
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Ints
from foreproof.core.calendar import MINUTE, Calendar
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice

# Many zones share their rules, so the most common zone of each rule set is tried first.
_PREFERRED_ZONES = (
    "Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago",
    "America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland",
)  # fmt: skip


def create_timezone_calendar(timezone: str | None) -> Calendar:
    """Return a calendar that only converts to and from the local time of `timezone`."""
    calendar = Calendar(unit="microsecond", timezone=timezone)
    try:
        calendar.to_local_datetimes(np.zeros(1, dtype=np.int64))
    except pa.ArrowException:
        raise InputError(
            f"dataset.timezone: {timezone!r} is unknown. Use a name such as Europe/Berlin."
        ) from None
    return calendar


def infer_timezone(times: Ints, offsets: Ints, notices: list[Notice]) -> str:
    """Return a time zone that has `offsets` at `times`."""
    if not offsets.any():
        return "UTC"
    if (offsets == offsets[0]).all() and abs(offsets[0]) < 24 * 60 * MINUTE:
        hours, minutes = divmod(abs(int(offsets[0])) // MINUTE, 60)
        timezone_name = f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"
        message = (
            f"The times keep their offset of {timezone_name}. To apply daylight saving, set dataset.timezone."
        )
    else:
        timezone_name = _find_matching_zone(times, offsets)
        description = (
            "match no time zone, so UTC is used"
            if timezone_name == "UTC"
            else f"match {timezone_name}, so that time zone is used"
        )
        message = f"The offsets from UTC {description}. For another zone, set dataset.timezone."
    notices.append(Notice("timezone", message))
    return timezone_name


def _find_matching_zone(times: Ints, offsets: Ints) -> str:
    first_instant = datetime.fromtimestamp(0, UTC) + timedelta(
        microseconds=int(np.clip(times[0], -5e16, 2e17))
    )

    def matches_offsets(timezone_name: str) -> bool:
        if first_instant.astimezone(zoneinfo.ZoneInfo(timezone_name)).utcoffset() != timedelta(
            microseconds=int(offsets[0])
        ):
            return False
        return np.array_equal(
            create_timezone_calendar(timezone_name).to_local_datetimes(times).astype(np.int64),
            times + offsets,
        )

    return next(filter(matches_offsets, _PREFERRED_ZONES), None) or next(
        filter(matches_offsets, sorted(zoneinfo.available_timezones())), "UTC"
    )


def localize_times(local_times: Ints, series_indices: Ints, timezone: str) -> Ints:
    """Convert `local_times` to UTC. In the repeated hour, a series' second row maps to the later instant."""
    timezone_calendar = create_timezone_calendar(timezone)
    naive_times = local_times.astype("datetime64[us]")
    times = timezone_calendar.from_local_datetimes(naive_times)
    nonexistent_rows = np.flatnonzero(
        (timezone_calendar.to_local_datetimes(times) != naive_times)
        & (naive_times != naive_times.astype("datetime64[D]"))
    )
    if len(nonexistent_rows):
        raise InputError(
            f"{create_timezone_calendar(None).format_time(local_times[nonexistent_rows[0]])} does not exist "
            "in "
            f"{timezone}: daylight saving skips it. Check dataset.timezone, or remove it to use the times "
            "as written."
        )
    later_times = pc.assume_timezone(
        pa.array(naive_times), timezone, ambiguous="latest", nonexistent="latest"
    )
    later_times = later_times.cast(pa.int64()).to_numpy()
    ambiguous_rows = np.flatnonzero(later_times != times)
    ambiguous_rows = (
        ambiguous_rows[::-1] if local_times[0] > local_times[-1] else ambiguous_rows
    )  # a file with the newest row first
    _, first_occurrences = np.unique(
        np.column_stack([series_indices[ambiguous_rows], local_times[ambiguous_rows]]),
        axis=0,
        return_index=True,
    )
    second_occurrences = np.delete(ambiguous_rows, first_occurrences)
    times[second_occurrences] = later_times[second_occurrences]
    return times
