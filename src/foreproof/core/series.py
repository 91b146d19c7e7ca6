"""A panel's metadata, and its series as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foreproof.core.arrays import Bools, Floats, Ints, expand_ranges
from foreproof.core.calendar import Calendar


@dataclass(frozen=True)
class PanelMetadata:
    """The metadata that all series of a panel share."""

    calendar: Calendar
    target: str  # the user's name for `y`
    regressors: tuple[str, ...]
    series_count: int
    id_columns: tuple[str, ...] = ()  # the columns that `id` joins, if there are several
    attributes: tuple[str, ...] = ()  # columns that are constant within a series
    source_id_columns: tuple[str, ...] = ()  # the file's id columns, for reading an update of it
    total_ids: tuple[str, ...] = ()  # series that are totals of other series; excluded from sums
    is_percentage: bool = False  # the target's cells have a % sign
    has_vintages: bool = False  # `dataset.as_of` is set
    corrects_revisions: bool = False  # windows correct recent values for systematic revisions
    hierarchy_levels: tuple[tuple[str, ...], ...] = ()  # the key columns of each level of sums


@dataclass(frozen=True)
class Vintages:
    """Each change in one series' values, sorted by `time` and `as_of`. NaN withdraws a value."""

    time: Ints
    as_of: Ints
    y: Floats


@dataclass(slots=True)
class Series:
    """`y` is NaN where missing. Rows after the last observation contain future regressor values."""

    id: str
    time: Ints
    y: Floats
    regressors: Floats  # by row and regressor
    keys: dict[str, str | None] = field(default_factory=dict)  # by id column and attribute
    vintages: Vintages | None = None


@dataclass(frozen=True)
class SeriesBatch:
    """Several series, with their rows concatenated, so that sending them to a worker is cheap."""

    ids: list[str]
    offsets: Ints  # the first row of each series, and then the row count
    time: Ints
    y: Floats
    regressors: Floats
    keys: dict[str, list[str | None]] = field(default_factory=dict)  # by column, and then by series
    vintages: dict[str, Vintages] = field(default_factory=dict)  # by id

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Series]:
        offsets = self.offsets.tolist()
        for index, series_id in enumerate(self.ids):
            rows = slice(offsets[index], offsets[index + 1])
            keys = {name: values[index] for name, values in self.keys.items()}
            vintages = self.vintages.get(series_id)
            yield Series(series_id, self.time[rows], self.y[rows], self.regressors[rows], keys, vintages)

    def take_series(self, indices: Ints) -> SeriesBatch:
        series_lengths, ids = np.diff(self.offsets)[indices], [self.ids[index] for index in indices]
        series_indices, row_offsets = expand_ranges(series_lengths)
        row_indices = self.offsets[indices][series_indices] + row_offsets
        return SeriesBatch(
            ids,
            np.append(0, series_lengths.cumsum()),
            self.time[row_indices],
            self.y[row_indices],
            self.regressors[row_indices],
            {name: [values[index] for index in indices] for name, values in self.keys.items()},
            {series_id: self.vintages[series_id] for series_id in ids if series_id in self.vintages},
        )

    def split_series(self, max_series_count: int) -> Iterator[SeriesBatch]:
        if len(self) <= max_series_count:
            yield self
            return
        for start_index in range(0, len(self), max_series_count):
            yield self.take_series(np.arange(start_index, min(start_index + max_series_count, len(self))))


@dataclass(frozen=True)
class ImputedSeries:
    """Training values with no gap, one for each tick from `start`.

    `regressors` extends beyond `y`, with NaN for each value that is unknown at the cutoff.
    """

    start: int
    y: Floats
    observed: Bools  # false where `y` was imputed
    regressors: Floats

    @cached_property
    def zero_count(self) -> int:
        return int(np.count_nonzero(self.y == 0))

    def copy(self) -> ImputedSeries:
        return ImputedSeries(self.start, self.y.copy(), self.observed.copy(), self.regressors.copy())

    def resize_regressors(self, horizon: int) -> Floats:
        """Return a copy of the regressors over the training rows and `horizon`, padded with NaN."""
        resized_regressors = np.empty((len(self.y) + horizon, self.regressors.shape[1]))
        if resized_regressors.size:
            resized_regressors.fill(np.nan)
            resized_regressors[: len(self.regressors)] = self.regressors[: len(resized_regressors)]
        return resized_regressors

    def truncate(self, max_length: int | None) -> ImputedSeries:
        """Return the latest `max_length` training rows, or all of them if it is None."""
        if max_length is None or (start_index := len(self.y) - max_length) <= 0:
            return self
        return ImputedSeries(
            self.start + start_index,
            self.y[start_index:],
            self.observed[start_index:],
            self.regressors[start_index:],
        )
