"""The values of a revised series as they were known at a cutoff."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.series import Series

LATEST_AS_OF = np.iinfo(np.int64).max


@dataclass(frozen=True)
class ReleaseSchedule:
    """The releases that extend a panel: each is the first vintage that reports a later tick."""

    as_of: Ints  # ascending
    last_ticks: Ints  # ascending; the latest tick that each release reports, in any series

    @classmethod
    def from_batches(cls, batches: Iterable[pa.Table], calendar: Calendar) -> ReleaseSchedule:
        """`batches` are those of the vintages table."""
        pairs = np.zeros((0, 2), dtype=np.int64)
        for table in batches:
            table = table.filter(~np.isnan(convert_to_floats(table["y"])))
            table = table.group_by("as_of", use_threads=False).aggregate([("time", "max")])
            batch_pairs = np.column_stack(
                [convert_to_integers(table["as_of"]), -convert_to_integers(table["time_max"])]
            )
            pairs = np.unique(np.concatenate([pairs, batch_pairs]), axis=0)  # latest time first in a vintage
        ticks = calendar.to_ticks(np.maximum.accumulate(-pairs[:, 1]))
        last_ticks, release_indices = np.unique(ticks, return_index=True)
        return cls(pairs[release_indices, 0], last_ticks)

    def find_vintage(self, cutoff: int) -> tuple[int, int] | None:
        """Return the `as_of` that a window at `cutoff` may read and its latest tick, or None before any.

        That is the release that first reports `cutoff`, however long after the period it came. If that
        release also reports later ticks, it is the last vintage before it.
        """
        index = int(np.searchsorted(self.last_ticks, cutoff, "right")) - 1
        if index < 0:
            return None
        if self.last_ticks[index] == cutoff:
            return int(self.as_of[index]), cutoff
        as_of = self.as_of[index + 1] - 1 if index + 1 < len(self.as_of) else LATEST_AS_OF
        return int(as_of), int(self.last_ticks[index])


class RevisionHistory:
    """Lookup of one series' values by row and `as_of`. A row with no vintage always has its stored value."""

    def __init__(self, series: Series) -> None:
        assert series.vintages is not None
        self._stored_y, self._y = series.y, series.vintages.y
        self._rows = np.searchsorted(series.time, series.vintages.time)
        self._as_of, as_of_ranks = np.unique(series.vintages.as_of, return_inverse=True)
        self._keys = self._rows * len(self._as_of) + as_of_ranks
        self._has_vintages = np.bincount(self._rows, minlength=len(series.y)) > 0

    def get_values(self, rows: Ints, as_of: Ints | int) -> Floats:
        """Return the value of each of `rows` at `as_of`, or NaN if it had not been reported."""
        as_of_ranks = np.searchsorted(self._as_of, as_of, "right") - 1
        indices = np.searchsorted(self._keys, rows * len(self._as_of) + as_of_ranks, "right") - 1
        values = np.where((indices >= 0) & (self._rows[indices] == rows), self._y[indices], np.nan)
        return np.where(self._has_vintages[rows], values, self._stored_y[rows])

    def get_values_at_age(
        self, ticks: Ints, releases: ReleaseSchedule, release_indices: Ints, age: Ints | int
    ) -> tuple[Floats, Ints]:
        """Return each release's value for the row `age` ticks before its latest tick, and those rows."""
        sample_ticks = releases.last_ticks[release_indices] - age
        rows = np.minimum(np.searchsorted(ticks, sample_ticks), len(ticks) - 1)
        values = self.get_values(rows, releases.as_of[release_indices])
        return np.where(ticks[rows] == sample_ticks, values, np.nan), rows
