"""The regular time grid of a panel.

A *time* is an int64: microseconds since 1970 (in UTC if there is a time zone), or the row number where
there are no dates. A *tick* counts steps of the local calendar from a fixed origin, so it is the same for
every series and does not change when rows are added. Two rows may share a tick (a weekend row in business-day
data, the hour that daylight saving repeats), and a tick may have no row (the hour that it skips).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foreproof.core.arrays import Bools, Days, Ints
from foreproof.core.public_holidays import is_holiday

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
WORKING_WEEK = "1111100"
_MONDAY_OFFSET = -3 * DAY  # the origin is a Thursday


@dataclass(frozen=True)
class Calendar:
    freq: str = "row"  # the pandas frequency alias, for display
    unit: Literal["row", "microsecond", "business", "month"] = "row"
    step: int = 1  # units in a tick
    phase: int = 0  # units from the origin to tick 0
    day: int = 1  # day of the month, for month units; 31 is the last
    timezone: str | None = None
    seasons: tuple[float, ...] = ()  # candidate seasonal periods, shortest first
    seasons_given: bool = False  # `seasons` are from the settings, so they are not tested
    season: int = 1  # the seasonal lag of the MASE scale
    time_of_day: int = 0  # microseconds after midnight, for business and month units
    roll: Literal["forward", "backward"] | None = None  # the roll convention for a weekend date
    week: str = WORKING_WEEK  # for business units: equal slots from Monday, with 1 for an open slot
    closure_country: str | None = None  # the country or market whose holidays forecast dates skip
    closure_names: tuple[str, ...] | None = None  # the holidays to skip; None means all

    def __post_init__(self) -> None:
        if self.closure_names is not None:  # JSON stores a list, which is not hashable
            object.__setattr__(self, "closure_names", tuple(self.closure_names))

    @property
    def is_dated(self) -> bool:
        return self.unit != "row"

    @property
    def is_daily_or_finer(self) -> bool:
        return self.unit == "business" or (self.unit == "microsecond" and self.step <= DAY)

    @property
    def is_subdaily(self) -> bool:
        unit_length = self.slot_length if self.unit == "business" else 1
        return self.is_daily_or_finer and self.step * unit_length < DAY

    @property
    def has_fixed_step(self) -> bool:
        """Whether a step has a fixed duration. With a time zone, steps over an hour follow local time."""
        if self.unit == "microsecond":
            return self.timezone is None or self.step <= HOUR
        return self.unit == "row"

    @property
    def time_type(self) -> pa.DataType:
        return pa.timestamp("us", self.timezone) if self.is_dated else pa.int64()

    @property
    def slot_length(self) -> int:
        """The duration of a business unit in microseconds: a day, or less with business hours."""
        return WEEK // len(self.week)

    @property
    def open_slots_by_day(self) -> Bools:
        """A mask of open slots, by weekday (Monday first) and slot."""
        return (np.array(list(self.week)) == "1").reshape(7, -1)

    @cached_property
    def _open_slots(self) -> Ints:
        return np.flatnonzero(self.open_slots_by_day)

    def count_slots(self, times: Ints) -> Ints:
        """Count the slots, open or closed, from the Monday before the origin to each time."""
        return (self.to_local_datetimes(times).astype(np.int64) - _MONDAY_OFFSET) // self.slot_length

    def is_open(self, times: Ints) -> Bools:
        return self.open_slots_by_day.ravel()[self.count_slots(times) % len(self.week)]

    def to_ticks(self, times: Ints) -> Ints:
        """Convert one series' ascending times to nondecreasing ticks."""
        return np.maximum.accumulate(self.compute_ticks(times))

    def compute_ticks(self, times: Ints) -> Ints:
        """Convert `times`, in any order, to ticks."""
        return (self.count_units(times) - self.phase) // self.step

    def compute_seasonal_naive_ticks(self, times: Ints, cutoffs: Ints) -> Ints:
        """Return the latest tick at or before each cutoff that is whole seasons before its time."""
        ticks = self.compute_ticks(times)
        season_counts = np.maximum(-((self.compute_ticks(cutoffs) - ticks) // self.season), 1)
        return ticks - self.season * season_counts

    def get_tick_datetimes(self, ticks: Ints) -> NDArray[np.datetime64]:
        """Return the local datetime of each tick."""
        return self.get_unit_datetimes(ticks * self.step + self.phase)

    def get_tick_days(self, ticks: Ints) -> Days:
        """Return the local date of each tick."""
        return self.get_tick_datetimes(ticks).astype("datetime64[D]")

    def get_following_times(self, time: int, time_count: int) -> Ints:
        """Return the `time_count` times that follow `time`, excluding those on holiday closures."""
        step_count = time_count
        while True:
            times = self.shift_times(np.array([time], dtype=np.int64), np.arange(1, step_count + 1))
            if self.closure_country and time_count:
                times = times[
                    ~is_holiday(self.closure_country, self.to_local_days(times), self.closure_names)
                ]
            if len(times) >= time_count:
                return times[:time_count]
            step_count *= 2

    def shift_times(self, times: Ints, steps: Ints) -> Ints:
        """Advance `times` by `steps`, preserving each time's phase (its weekday, or month of the year)."""
        if self.has_fixed_step:
            return times + steps * self.step
        return self.from_local_datetimes(self.get_unit_datetimes(self.count_units(times) + steps * self.step))

    def count_units(self, times: Ints) -> Ints:
        """Count the units from the origin to each local time. A closed slot maps to the last open slot."""
        if not self.is_dated:
            return times
        if self.unit == "business":
            weeks, slots = np.divmod(self.count_slots(times), len(self.week))
            return len(self._open_slots) * weeks + np.searchsorted(self._open_slots, slots, "right") - 4
        datetimes = self.to_local_datetimes(times)
        return (datetimes.astype("datetime64[M]") if self.unit == "month" else datetimes).astype(np.int64)

    def get_unit_datetimes(self, unit_counts: Ints) -> NDArray[np.datetime64]:
        """Return the local datetime of each unit count. This inverts `count_units`."""
        if self.unit == "business":
            weeks, slot_indices = np.divmod(unit_counts + 3, len(self._open_slots))
            offsets = weeks * WEEK + self._open_slots[slot_indices] * self.slot_length
            days = (_MONDAY_OFFSET + offsets).astype("datetime64[us]")
        elif self.unit == "month":
            days = unit_counts.astype("datetime64[M]") + np.timedelta64(self.day - 1, "D")
            if self.day > 28:
                days = np.minimum(days, (unit_counts + 1).astype("datetime64[M]") - np.timedelta64(1, "D"))
            if self.roll:
                days = np.busday_offset(days, 0, roll=self.roll)
        else:
            return unit_counts.astype("datetime64[us]")
        return days + np.timedelta64(self.time_of_day, "us")

    def to_local_datetimes(self, times: Ints) -> NDArray[np.datetime64]:
        """Convert times to naive local datetimes."""
        if self.timezone is None:
            return times.astype("datetime64[us]")
        return pc.local_timestamp(pa.array(times, self.time_type)).to_numpy()

    def to_local_days(self, times: Ints) -> Days:
        return self.to_local_datetimes(times).astype("datetime64[D]")

    def from_local_datetimes(self, datetimes: NDArray[np.datetime64]) -> Ints:
        """Convert local datetimes to times: the earlier if ambiguous, the next valid one if nonexistent."""
        if self.timezone is None:
            return datetimes.astype(np.int64)
        timestamps = pc.assume_timezone(
            pa.array(datetimes), self.timezone, ambiguous="earliest", nonexistent="latest"
        )
        return np.array(timestamps.cast(pa.int64()))

    def format_time(self, time: int) -> str:
        """Format a time as local ISO 8601 text, without trailing zero fields."""
        if not self.is_dated:
            return str(time)
        text = str(self.to_local_datetimes(np.array([time], dtype=np.int64))[0]).replace("T", " ")
        return text.removesuffix(".000000").removesuffix(":00").removesuffix(" 00:00")
