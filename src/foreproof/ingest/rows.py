"""The rows of a panel as parallel arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from foreproof.core.arrays import Bools, Floats, Ints
from foreproof.core.calendar import Calendar
from foreproof.ingest.integer_codes import argsort_codes, encode_integers


@dataclass(frozen=True)
class PanelRows:
    ids: pa.Array  # sorted
    series_indices: Ints  # into `ids`
    times: Ints
    values: list[Floats]  # the target, then the regressors
    # Optional annotations, which are dropped once there is one row for each series and time.
    part_indices: Ints | None = None  # into the labels of `dataset.parts`
    component_indices: Ints | None = None  # identifies the combination of labels that aggregation removes
    is_total: Bools | None = None  # the row is a total of other rows of its series
    is_censored: Bools | None = None  # `dataset.available` is false
    as_of: Ints | None = None  # when the row became known
    source_times: Ints | None = None  # `times` before calendar alignment

    def __len__(self) -> int:
        return len(self.times)

    @property
    def y(self) -> Floats:
        return self.values[0]

    @property
    def is_same_series(self) -> Bools:
        """For each row but the first, whether it belongs to the previous row's series."""
        return self.series_indices[1:] == self.series_indices[:-1]

    def take(self, selection: Ints | Bools) -> PanelRows:
        arrays: dict[str, Any] = {
            name: array[selection] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, values=[column[selection] for column in self.values], **arrays)

    def replace_target(self, y: Floats) -> PanelRows:
        return replace(self, values=[y, *self.values[1:]])

    def drop_annotations(self) -> PanelRows:
        return PanelRows(self.ids, self.series_indices, self.times, self.values)

    def sort_by_time(self) -> PanelRows:
        """Sort by series and time. The sort is stable."""
        rows = self
        if (rows.series_indices[1:] < rows.series_indices[:-1]).any():
            rows = rows.take(argsort_codes(rows.series_indices))
        if (rows.is_same_series & (rows.times[1:] < rows.times[:-1])).any():
            time_order = argsort_codes(encode_integers(rows.times)[0])
            rows = rows.take(time_order[argsort_codes(rows.series_indices[time_order])])
        return rows

    def format_row(self, index: int, calendar: Calendar) -> str:
        """Return the row's time, with its id if the panel has several series."""
        suffix = f" of {self.ids[self.series_indices[index]].as_py()!r}" if len(self.ids) > 1 else ""
        return calendar.format_time(self.times[index]) + suffix
