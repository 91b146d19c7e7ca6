"""A completed run's stored tables, with the labels and time conversions that the report needs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foreproof.core.arrays import Bools, Ints
from foreproof.core.calendar import DAY, HOUR, MINUTE, WEEK, Calendar
from foreproof.core.columns import convert_to_integers
from foreproof.core.hierarchy_levels import LEVEL_COLUMN, TOTAL_LEVEL
from foreproof.core.id_index import IdIndex
from foreproof.core.series import PanelMetadata
from foreproof.report.settings import ReportSettings
from foreproof.storage.parquet import TableReader, read_table
from foreproof.storage.series_table import read_panel_metadata, read_series_keys
from foreproof.storage.workspace import Workspace

AxisTimes = NDArray[Any]  # local datetimes, or row numbers
_STEP_NAMES = {
    "month": {1: "month", 3: "quarter", 12: "year"},
    "business": {1: "business day"},
    "microsecond": {MINUTE: "minute", 30 * MINUTE: "half-hour", HOUR: "hour", DAY: "day", WEEK: "week"},
}


@dataclass(frozen=True)
class StoredRun:
    workspace: Workspace
    settings: ReportSettings = field(default_factory=ReportSettings)

    @cached_property
    def panel(self) -> PanelMetadata:
        return read_panel_metadata(self.workspace.series)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.workspace.summary.read_bytes())

    @property
    def calendar(self) -> Calendar:
        return self.panel.calendar

    @property
    def backtest_summary(self) -> dict[str, Any]:
        """The chosen forecast's scores in the first scheme. Empty if there are no test rows."""
        scores = self.summary.get("backtest", {})
        return scores if scores.get("rows") else {}

    @property
    def is_panel(self) -> bool:
        return self.panel.series_count > 1

    @property
    def is_full_detail(self) -> bool:
        return self.settings.detail == "full"

    @property
    def target_label(self) -> str:
        return self.panel.target + (f" ({self.settings.unit})" if self.settings.unit else "")

    @property
    def short_target_label(self) -> str:
        return self.settings.unit or self.panel.target

    @property
    def unit_suffix(self) -> str:
        """The text that follows a value in a sentence."""
        return f" {self.settings.unit}" if self.settings.unit else ""

    @property
    def step_name(self) -> str:
        if self.calendar.slot_length < DAY:
            return _STEP_NAMES["microsecond"].get(self.calendar.slot_length, "step")
        return _STEP_NAMES.get(self.calendar.unit, {}).get(self.calendar.step, "step")

    @cached_property
    def series_ids(self) -> IdIndex:
        """In the order of the series table."""
        return IdIndex.from_chunks(
            ids.dictionary for ids, _ in iter_encoded_batches(self.workspace.series, [])
        )

    @cached_property
    def total_ids(self) -> IdIndex:
        """The series that are totals of others. All other series are summable."""
        return IdIndex(self.panel.total_ids)

    def match_summable_ids(self, ids: pa.Array | list[str]) -> Bools:
        return self.total_ids.find_indices(ids) < 0

    @cached_property
    def grand_total_id(self) -> str | None:
        """The sum of all series, if a hierarchy has that level."""
        if () not in self.panel.hierarchy_levels:
            return None
        keys = read_series_keys(self.workspace)
        return keys["id"][keys[LEVEL_COLUMN].index(TOTAL_LEVEL).as_py()].as_py()

    @cached_property
    def diagnostic_series_ids(self) -> list[str]:
        """The series that have diagnostics."""
        table_keys = (("identify", "tests"), ("fit", "statistics"))
        columns = (
            read_table(self.workspace.get_interim_path(*table_key), ["id"])["id"] for table_key in table_keys
        )
        return list(dict.fromkeys(series_id for column in columns for series_id in column.to_pylist()))

    @cached_property
    def first_forecast_id(self) -> str:
        return next(iter_nonempty_batches(self.workspace.forecast, ["id"]))["id"][0].as_py()

    def read_interim_rows(self, stage: str, table_name: str, series_id: str) -> pa.Table:
        return _read_series_rows(self.workspace.get_interim_path(stage, table_name), series_id)

    def read_history(self, series_id: str) -> pa.Table:
        return _read_series_rows(self.workspace.series, series_id)

    def read_forecast(self, series_id: str) -> pa.Table:
        return _read_series_rows(self.workspace.forecast, series_id)

    def read_notices(self, stage: str) -> pa.Table:
        return read_table(self.workspace.get_interim_path(stage, "notices"))

    def convert_times_to_axis(self, times: Ints) -> AxisTimes:
        return self.calendar.to_local_datetimes(times) if self.calendar.is_dated else times

    def convert_ticks_to_axis(self, ticks: Ints) -> AxisTimes:
        return self.calendar.get_tick_datetimes(ticks) if self.calendar.is_dated else ticks

    def convert_column_to_axis(self, column: pa.ChunkedArray) -> AxisTimes:
        """A column with no time zone is in local time already."""
        has_time_zone = getattr(column.type, "tz", None)
        return (
            self.convert_times_to_axis(convert_to_integers(column)) if has_time_zone else np.asarray(column)
        )

    def format_time(self, time: int) -> str:
        label = self.calendar.format_time(int(time))
        if not self.calendar.is_dated:
            return f"row {label}"
        return f"{label} 00:00" if self.calendar.is_subdaily and " " not in label else label


def iter_nonempty_batches(path: Path, columns: list[str]) -> Iterator[pa.Table]:
    """Yield the batches that have rows."""
    with TableReader(path) as reader:
        yield from reader.iter_batches(columns)


def iter_encoded_batches(path: Path, columns: list[str]) -> Iterator[tuple[pa.DictionaryArray, pa.Table]]:
    """Yield each nonempty batch's dictionary-encoded ids, and its `columns`."""
    with TableReader(path, dictionary_columns=["id"]) as reader:
        for table in reader.iter_batches(["id", *columns]):
            yield table["id"].combine_chunks(), table.select(columns)


def _read_series_rows(path: Path, series_id: str) -> pa.Table:
    with TableReader(path) as reader:
        return reader.read_series([series_id])
